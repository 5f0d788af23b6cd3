package metric

import (
	"math"
	"slices"

	"github.com/mkgmon/mkgmon/internal/profile"
)

// An Expression is arithmetic over a row's costs. Pages evaluate it too, in metrics.js.
type Expression struct {
	// Op is "number", "event", or one of + - * /.
	Op string `json:"op"`
	// Value is the number, or what the event's weight is multiplied by.
	Value float64 `json:"value"`
	Event int     `json:"event"` // an index in Set.Events
	// Uncounted is as in the event.
	Uncounted bool        `json:"uncounted,omitempty"`
	Left      *Expression `json:"left,omitempty"`
	Right     *Expression `json:"right,omitempty"`
}

const (
	opNumber = "number"
	opEvent  = "event"
)

func (s *Set) operand(event int) *Expression {
	return &Expression{Op: opEvent, Value: s.Events[event].scale, Event: event, Uncounted: s.Events[event].Uncounted}
}

// samplesOf returns a cost's samples or, if those were not counted, the most that it can have.
func samplesOf(cost profile.Cost, uncounted bool) uint64 {
	if uncounted {
		return cost.Weight
	}
	return cost.Samples
}

// evaluate returns the value, or NaN if a divisor has too few samples, and how
// many samples that rests on. A number is as good as infinitely many.
func (e *Expression) evaluate(costOf func(event int) profile.Cost) (value, samples float64) {
	switch e.Op {
	case opNumber:
		return e.Value, math.Inf(1)
	case opEvent:
		cost := costOf(e.Event)
		return e.Value * float64(cost.Weight), float64(samplesOf(cost, e.Uncounted))
	}
	left, ofLeft := e.Left.evaluate(costOf)
	right, ofRight := e.Right.evaluate(costOf)
	samples = min(ofLeft, ofRight)
	switch {
	case e.Op == "+" && !math.IsInf(ofLeft+ofRight, 1):
		return left + right, ofLeft + ofRight
	case e.Op == "+":
		return left + right, samples
	case e.Op == "-":
		return left - right, samples
	case e.Op == "*":
		return left * right, samples
	case ofRight < MinSamples || right == 0:
		return math.NaN(), 0
	}
	return left / right, samples
}

// divisors returns the events that the expression divides by.
func (e *Expression) divisors() []int {
	switch e.Op {
	case opNumber, opEvent:
		return nil
	case "/":
		return append(e.Left.divisors(), e.Right.events()...)
	}
	return append(e.Left.divisors(), e.Right.divisors()...)
}

// events returns those that the expression has, from left to right.
func (e *Expression) events() []int {
	switch e.Op {
	case opNumber:
		return nil
	case opEvent:
		return []int{e.Event}
	}
	return slices.Concat(e.Left.events(), e.Right.events())
}
