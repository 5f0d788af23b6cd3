package metric

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Definition is a metric of the user's own.
type Definition struct{ Name, Expression string }

// maxDefinition bounds the depth of an expression, and the pairs of events in it.
const maxDefinition = 1000

// ParseDefinition parses NAME = EXPRESSION. Only a set's events give the expression a meaning.
func ParseDefinition(text string) (Definition, error) {
	name, expression, _ := strings.Cut(text, "=")
	d := Definition{strings.TrimSpace(name), strings.Join(strings.Fields(expression), " ")}
	switch {
	case d.Name == "" || d.Expression == "":
		return d, errors.New("write NAME = EXPRESSION, such as 'missed = 100 * cache-misses / cache-references'")
	case len(text) > maxDefinition:
		return d, fmt.Errorf("it is longer than %d bytes", maxDefinition)
	}
	return d, nil
}

// A DefinitionError says that a definition is wrong, or does not fit the events.
type DefinitionError struct {
	Name  string
	Cause error
}

func (e *DefinitionError) Error() string { return fmt.Sprintf("metric %s: %v", e.Name, e.Cause) }

var errSyntax = errors.New("write it with events, numbers, + - * / and parentheses")

// define returns the metric, or one for each domain if its names fit several events.
func (s *Set) define(d Definition) ([]Metric, error) {
	source, operands, err := s.scan(d.Expression)
	if err != nil {
		return nil, &DefinitionError{d.Name, err}
	}
	tree, err := parser.ParseExpr(source)
	if err != nil {
		return nil, &DefinitionError{d.Name, errSyntax}
	}
	choices := s.choices(operands)
	if len(choices) == 0 {
		return nil, &DefinitionError{d.Name, fmt.Errorf("its names fit several events; spell them as in: %s", s.names())}
	}
	var metrics []Metric
	for _, c := range choices {
		expression, err := convert(tree, c.operands)
		if err != nil {
			return nil, &DefinitionError{d.Name, err}
		}
		m := Metric{d.Name, expression}
		if len(choices) > 1 {
			m.Name = s.qualified(d.Name, c.event, len(choices))
		}
		metrics = append(metrics, m)
		events := expression.events()
		for _, i := range events {
			if why := s.obstacle(events[0], i); why != "" && i != events[0] {
				s.warnf("%s may mislead, since %s", m.Name, why)
			}
		}
	}
	return metrics, nil
}

// An operand is a number, or the events that a name fits.
type operand struct {
	number float64
	events []int
}

var (
	number      = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?`)
	unknownName = regexp.MustCompile(`^[^\s()*+]+`)
	restOfName  = regexp.MustCompile(`^[\w.:@]`)
)

// scan makes Go of an expression, by putting identifiers in place of its operands.
// Names have dashes and slashes, so the longest that is an event's is taken.
func (s *Set) scan(text string) (source string, operands map[string]operand, err error) {
	operands = make(map[string]operand)
	for ; text != ""; text = strings.TrimSpace(text) {
		var o operand
		var length int
		o.events, length = s.eventsAt(text)
		switch digits := number.FindString(text); {
		case length > 0:
		case digits != "":
			length = len(digits)
			if o.number, err = strconv.ParseFloat(digits, 64); err != nil {
				return "", nil, fmt.Errorf("%s is too large", digits)
			}
		case strings.ContainsAny(text[:1], "+-*/()"):
			source, text = source+text[:1]+" ", text[1:]
			continue
		default:
			return "", nil, fmt.Errorf("there is no event %q; choose from: %s", unknownName.FindString(text), s.names())
		}
		identifier := fmt.Sprintf("x%d", len(operands))
		operands[identifier], source, text = o, source+identifier+" ", text[length:]
	}
	return source, operands, nil
}

// eventsAt returns the events whose name starts a text. Unless an event has just
// that name, it may lack the PMU and the modifiers.
func (s *Set) eventsAt(text string) (events []int, length int) {
	for _, isExact := range []bool{true, false} {
		before := length
		for i := range s.Events {
			name := s.Events[i].base
			if isExact {
				name = s.Events[i].Name
			}
			n := len(name)
			switch {
			case n <= before || n < length || n > len(text) || !strings.EqualFold(text[:n], name) || restOfName.MatchString(text[n:]):
			case n > length:
				events, length = []int{i}, n
			default:
				events = append(events, i)
			}
		}
	}
	return events, length
}

func (s *Set) names() string {
	var names []string
	for _, e := range s.Events {
		names = append(names, e.Name)
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}

// A choice gives each operand one meaning, in the domain of some event.
type choice struct {
	event    int
	operands map[string]*Expression
}

// choices returns one for each domain in which no name is ambiguous.
func (s *Set) choices(operands map[string]operand) (choices []choice) {
	var ambiguous []int
	for _, o := range operands {
		if len(o.events) > 1 {
			ambiguous = append(ambiguous, o.events...)
		}
	}
	if len(ambiguous) == 0 {
		ambiguous = []int{0} // any domain will do
	}
	slices.Sort(ambiguous)
	for _, event := range ambiguous {
		isElsewhere := func(other int) bool { return s.Events[other].domain != s.Events[event].domain }
		c := choice{event, make(map[string]*Expression)}
		for identifier, o := range operands {
			events := o.events
			if len(events) > 1 {
				events = slices.DeleteFunc(slices.Clone(events), isElsewhere)
			}
			if o.events == nil {
				c.operands[identifier] = &Expression{Op: opNumber, Value: o.number}
			} else if len(events) == 1 {
				c.operands[identifier] = s.operand(events[0])
			}
		}
		if len(c.operands) == len(operands) && !slices.ContainsFunc(choices, func(c choice) bool { return !isElsewhere(c.event) }) {
			choices = append(choices, c)
		}
	}
	return choices
}

func convert(tree ast.Expr, operands map[string]*Expression) (*Expression, error) {
	switch node := ast.Unparen(tree).(type) {
	case *ast.Ident:
		return operands[node.Name], nil
	case *ast.UnaryExpr:
		right, err := convert(node.X, operands)
		return &Expression{Op: node.Op.String(), Left: &Expression{Op: opNumber}, Right: right}, err
	case *ast.BinaryExpr:
		left, leftErr := convert(node.X, operands)
		right, rightErr := convert(node.Y, operands)
		return &Expression{Op: node.Op.String(), Left: left, Right: right}, cmp.Or(leftErr, rightErr)
	}
	return nil, errSyntax
}
