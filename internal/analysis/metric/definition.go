package metric

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"slices"
	"strconv"
	"strings"

	"github.com/mkgmon/mkgmon/internal/base/lazy"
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
	var sound, misleading []choice
	for _, c := range s.choices(operands) {
		if c.expression, err = convert(tree, c.operands); err != nil {
			return nil, &DefinitionError{d.Name, err}
		}
		if s.obstacleIn(c.expression) == "" {
			sound = append(sound, c)
		} else {
			misleading = append(misleading, c)
		}
	}
	if len(sound) == 0 { // else a name is not taken for an event of another domain
		sound = misleading
	}
	if len(sound) == 0 {
		return nil, &DefinitionError{d.Name, fmt.Errorf("its names fit several events; spell them as in: %s", s.names())}
	}
	var metrics []Metric
	for _, c := range sound {
		m := Metric{d.Name, c.expression}
		if len(sound) > 1 {
			m.Name = s.qualified(d.Name, c.event, len(sound))
		}
		metrics = append(metrics, m)
		if why := s.obstacleIn(c.expression); why != "" {
			s.warnf("%s may mislead, since %s", m.Name, why)
		}
	}
	return metrics, nil
}

// obstacleIn says why an expression's events do not go together, or is "".
func (s *Set) obstacleIn(e *Expression) (why string) {
	events := e.events()
	for _, i := range events {
		if i != events[0] {
			why = cmp.Or(why, s.obstacle(events[0], i))
		}
	}
	return why
}

// An operand is a number, or the events that a name fits.
type operand struct {
	number float64
	events []int
}

var (
	number      = lazy.Regexp(`^(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?`)
	unknownName = lazy.Regexp(`^[\pL\w][\pL\w.:@-]*(/[^\s/()]+/\w*)?`)
	restOfName  = lazy.Regexp(`^[\w.:@]`)
)

// scan makes Go of an expression, by putting identifiers in place of its operands.
// Names have dashes and slashes, so the longest that is an event's is taken.
func (s *Set) scan(text string) (source string, operands map[string]operand, err error) {
	operands = make(map[string]operand)
	for text != "" {
		var o operand
		var length int
		o.events, length = eventsAt(s.Events, text)
		_, ofUnsampled := eventsAt(s.unsampled, text)
		switch digits := number().FindString(text); {
		case ofUnsampled > length:
			o, length = operand{}, ofUnsampled
			s.warnf("%s has no samples, so it counts as 0", text[:length])
		case length > 0:
		case digits != "" && !restOfName().MatchString(text[len(digits):]):
			length = len(digits)
			if o.number, err = strconv.ParseFloat(digits, 64); err != nil {
				return "", nil, fmt.Errorf("%s is too large", digits)
			}
		case strings.ContainsAny(text[:1], "+-*/()"):
			source, text = source+text[:1]+" ", text[1:]
			continue
		case strings.ContainsAny(text[:1], " \"'`"): // a name needs no quotes, but may have them
			text = text[1:]
			continue
		case unknownName().MatchString(text):
			return "", nil, fmt.Errorf("there is no event %q; choose from: %s", unknownName().FindString(text), s.names())
		default:
			return "", nil, errSyntax
		}
		identifier := fmt.Sprintf("x%d", len(operands))
		operands[identifier], source, text = o, source+identifier+" ", text[length:]
	}
	return source, operands, nil
}

// eventsAt returns the events with the longest name that starts a text. Short
// names count only where no event has just that name.
func eventsAt(events []Event, text string) (found []int, length int) {
	exact, ofExact := longestAt(events, text, func(e Event) []string { return []string{e.Name} })
	if found, length = longestAt(events, text, Event.shortNames); length > ofExact {
		return found, length
	}
	return exact, ofExact
}

func longestAt(events []Event, text string, namesOf func(Event) []string) (found []int, length int) {
	for i, e := range events {
		for _, name := range namesOf(e) {
			switch n := len(name); {
			case n < max(length, 1) || n > len(text) || !strings.EqualFold(text[:n], name) || restOfName().MatchString(text[n:]):
			case n > length:
				found, length = []int{i}, n
			default:
				found = append(found, i)
			}
		}
	}
	return found, length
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
	event      int
	operands   map[string]*Expression
	expression *Expression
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
		c := choice{event: event, operands: make(map[string]*Expression)}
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
