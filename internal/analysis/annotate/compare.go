package annotate

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/base/errlist"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// A Run is one of the recordings of an event that Compare takes.
type Run struct {
	// Open returns a view with inlined functions, whose names are alike in all runs.
	Open func() (*view.View, *profile.Event, error)
	// Scale is its part in the mean of its side.
	Scale float64
	// Options has its sources and its code. All runs name one function.
	Options func(*profile.Profile) Options
}

// A Comparison is a function's cost in one event, old against new.
type Comparison struct {
	Function, Image string
	Event           *profile.Event
	// Whole is the function. A side that never sampled it is nil, here and in every row.
	Whole Pair
	// Lines has each source line once, with its cost over all the calls at which it is inlined.
	Lines        []Pair
	Instructions []Pair
	// IsByText reports that a text diff paired the function's own lines.
	IsByText bool
	// Files are the source files that were read.
	Files    []string
	Warnings []error
}

// A Pair is a line or an instruction on both sides. One that lacks it is nil.
type Pair struct {
	Old, New *Half
	// Depth and ShortName are as in Line.
	Depth     int
	ShortName string
	// Rose marks a significant rise that is a fair part of the function's.
	Rose bool
}

// Either returns the new side, or else the old.
func (p Pair) Either() *Half { return cmp.Or(p.New, p.Old) }

// A Half is a line or an instruction on one side, with the mean cost of that side's runs.
type Half struct {
	Position
	Instruction *Instruction // nil for a line
	Self, Total Mean
}

// A Mean is a cost that is averaged over runs.
type Mean struct {
	samples, weight float64
	variance        float64 // of weight, by sampling alone
}

func (m *Mean) add(c profile.Cost, scale float64) {
	weight := scale * float64(c.Weight)
	m.samples, m.weight = m.samples+scale*float64(c.Samples), m.weight+weight
	m.variance += weight * weight / float64(max(c.Samples, 1))
}

func (m Mean) plus(other Mean) Mean {
	return Mean{m.samples + other.samples, m.weight + other.weight, m.variance + other.variance}
}

// Cost returns m, rounded.
func (m Mean) Cost() profile.Cost {
	return profile.Cost{Samples: uint64(math.Round(m.samples)), Weight: uint64(math.Round(m.weight))}
}

func (h *Half) add(c Costs, scale float64) {
	h.Self.add(c.Self, scale)
	h.Total.add(c.Total, scale)
}

var sideNames = [2]string{"old", "new"}

// Compare lists a function in the old runs and the new.
func Compare(runs [2][]Run) (*Comparison, error) {
	c := &Comparison{}
	var sides [2]*version
	var notFound error
	for _, side := range []int{1, 0} { // the new side decides which function is meant
		for _, run := range slices.Backward(runs[side]) {
			next, err := c.open(run, side == 0, sides[1])
			switch {
			case IsAbsent(err):
				notFound = cmp.Or(notFound, err)
			case err != nil:
				return nil, err
			case sides[side] == nil:
				sides[side] = next
			default:
				if !sides[side].absorb(next) {
					c.warn(fmt.Errorf("the %s runs of %s are from several builds; the latest is shown, with the costs of the lines that it shares with the others",
						sideNames[side], c.Function))
				}
			}
		}
	}
	if c.Event == nil {
		return nil, notFound
	}
	for side, name := range sideNames {
		if sides[side] == nil {
			sides[side] = &version{}
			c.warn(fmt.Errorf("the %s side has no samples of %s in or below %s", name, c.Event.Name, c.Function))
		}
	}
	c.Whole = Pair{Old: sides[0].whole, New: sides[1].whole}
	c.mergeLines(sides[0], sides[1])
	c.pairInstructions(sides[0].meanCode(), sides[1].meanCode())
	for _, rows := range [][]Pair{c.Lines, c.Instructions} {
		for i := range rows {
			rows[i].Rose = rose(rows[i], c.Whole, func(h *Half) Mean { return h.Self }) || rose(rows[i], c.Whole, func(h *Half) Mean { return h.Total })
		}
	}
	return c, nil
}

// IsAbsent reports an error which says that no sample is in or below the function.
func IsAbsent(err error) bool {
	_, isUnknown := errors.AsType[*NotFoundError](err)
	_, isUnsampled := errors.AsType[*UnsampledError](err)
	return isUnknown || isUnsampled
}

func (c *Comparison) warn(warning error) { c.Warnings = errlist.AppendNew(c.Warnings, warning) }

func (c *Comparison) open(run Run, isOld bool, newest *version) (*version, error) {
	v, event, err := run.Open()
	if err != nil {
		return nil, err
	}
	o := run.Options(v.Profile)
	if c.Event != nil {
		o.Function, o.Images = c.Function, nil
		o.only = &Candidate{c.Function, c.Image}
	}
	r, err := makeIn(v, []*profile.Event{event}, o)
	if err != nil {
		return nil, err
	}
	if len(r.Listings) == 0 {
		return nil, &UnsampledError{r.Function}
	}
	if c.Event == nil {
		c.Function, c.Image, c.Event = r.Function, r.Image, event
	}
	c.Files = append(c.Files, r.Files...)
	for _, warning := range r.Warnings {
		if _, isChanged := errors.AsType[*ChangedSourceWarning](warning); !isOld {
			c.warn(warning)
		} else if _, isMissing := errors.AsType[*NoSourceWarning](warning); !isChanged && !isMissing { // mergeLines says so
			c.warn(fmt.Errorf("on the old side, %w", warning))
		}
	}
	return newVersion(r, run.Scale, func(file string) bool {
		return r.files.mismatches[file] == "" && (!isOld || newest == nil || r.isOwnSource(file, newest.result))
	}, isOld), nil
}

// mergeLines keeps the new side's order. A line that it does not list follows the one that it did in the old.
func (c *Comparison) mergeLines(old, now *version) {
	toOld, toNew := now.counterparts(old), old.counterparts(now)
	before, next := make(map[int][]Pair), 0 // by the index of a new line
	shown := make(map[lineKey]bool)
	rows := slices.Clone(now.lines)
	for i, key := range now.keys {
		if key, ok := toOld(key); ok {
			rows[i].Old, shown[key] = old.at(key, rows[i].New), true
		}
	}
	for i, line := range old.lines {
		key, ok := toNew(old.keys[i])
		at, isListed := now.byKey[key]
		if ok && isListed {
			next = at + 1
		}
		if shown[old.keys[i]] {
			continue
		}
		if line.Old, line.New = line.New, nil; ok && !isListed {
			line.New = now.at(key, line.Old)
		}
		before[next] = append(before[next], line)
	}
	for i, row := range rows {
		c.Lines = append(append(c.Lines, before[i]...), row)
	}
	c.Lines = append(c.Lines, before[len(rows)]...)
	if from, to := old.bodies[bodyKey{}], now.bodies[bodyKey{}]; from != nil && to != nil && len(from.coded) > 0 && len(to.coded) > 0 {
		if _, c.IsByText = pairLines(*from, *to); !c.IsByText {
			c.warn(&PairedByDistanceWarning{c.Function})
		}
	}
}

// pairInstructions aligns them by operation and source text, since registers and addresses change with any build.
func (c *Comparison) pairInstructions(old, now []*Half) {
	var keys [2][]string
	edited := make(map[string]string)
	for _, p := range c.Lines {
		if p.Old != nil && p.New != nil && p.IsEdited() {
			edited[p.Old.Source] = p.New.Source
		}
	}
	for side, code := range [2][]*Half{old, now} {
		for _, h := range code {
			key, _, _ := strings.Cut(h.Instruction.Text, " ")
			if c.IsByText {
				key += withoutSpaces(cmp.Or(edited[h.Source], h.Source))
			}
			keys[side] = append(keys[side], key)
		}
	}
	for _, row := range align(keys[0], keys[1], func(a, b string) bool { return a == b }) {
		var pair Pair
		if row[0] >= 0 {
			pair.Old = old[row[0]]
		}
		if row[1] >= 0 {
			pair.New = now[row[1]]
		}
		c.Instructions = append(c.Instructions, pair)
	}
}

func rose(row, whole Pair, meanOf func(*Half) Mean) bool {
	const leastShare, deviations = 0.2, 3
	change := func(p Pair) (rise, noise float64) {
		old, now := meanOf(cmp.Or(p.Old, &Half{})), meanOf(cmp.Or(p.New, &Half{}))
		return now.weight - old.weight, math.Sqrt(old.variance + now.variance)
	}
	rise, noise := change(row)
	all, _ := change(whole)
	return all > 0 && rise >= leastShare*all && rise > deviations*noise
}
