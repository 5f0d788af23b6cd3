package annotate

import (
	"fmt"
	"path"
	"slices"

	"github.com/mkgmon/mkgmon/internal/analysis/funcname"
)

// A version is a function as one build has it, with the costs of one run or more.
type version struct {
	result *Result
	whole  *Half
	lines  []Pair // of which only New is set
	bodies map[bodyKey]*body
	// keys has the body of each line, and byKey the line.
	keys  []lineKey
	byKey map[lineKey]int
	// code has the costs of the runs of that build, whose scales add up to codeScale.
	code             []*Half
	scale, codeScale float64
}

// A bodyKey stands for the listed function or one inlined in it, in any build.
type bodyKey struct{ function, file string }

type lineKey struct {
	bodyKey
	number int
}

// isOwnSource keeps today's source from standing for that of an earlier build.
func (r *Result) isOwnSource(recorded string, later *Result) bool {
	file := r.files.files[recorded]
	switch {
	case file == nil || file.path == "" || r.build != "" && r.build == later.build:
		return true
	case slices.Contains(later.Files, file.path) && (file.modified.IsZero() || r.start != later.start):
		return false
	}
	return file.modified.IsZero() || !file.modified.After(r.files.BuiltBefore)
}

// newVersion pairs by text only in the files that fit. An old version shows no other text.
func newVersion(r *Result, scale float64, fits func(file string) bool, isOld bool) *version {
	l := &r.Listings[0]
	v := &version{result: r, whole: &Half{}, bodies: make(map[bodyKey]*body), byKey: make(map[lineKey]int), scale: scale, codeScale: scale}
	v.whole.add(l.Costs, scale)
	half := func(p Position, c Costs) *Half {
		h := &Half{Position: p}
		if h.add(c, scale); isOld && !fits(p.File) {
			h.Source = ""
		}
		return h
	}
	for _, line := range l.distinctLines() {
		key := lineKey{bodyKey{file: path.Base(line.File)}, int(line.Number)}
		if line.Depth > 0 {
			key.function = funcname.KeyOf(line.Function).Stem
		} else if line.File == l.Lines[0].File {
			key.file = "" // the function may have moved to another
		}
		if line.Depth > 0 && v.bodies[key.bodyKey] != nil && v.bodies[key.bodyKey].start != line.Start {
			key.function = fmt.Sprint(line.Function, line.Start)
		}
		b := v.bodies[key.bodyKey]
		if b == nil {
			b = &body{start: line.Start}
			if fits(line.File) {
				b.text = r.files.lines(line.File)
			}
			v.bodies[key.bodyKey] = b
		}
		if line.Number > 0 && line.IsSampled() {
			b.coded = append(b.coded, key.number)
		}
		if line.IsSampled() || !isOld || fits(line.File) {
			v.byKey[key], v.keys = len(v.lines), append(v.keys, key)
			v.lines = append(v.lines, Pair{New: half(line.Position, line.Costs), Depth: line.Depth, ShortName: line.ShortName})
		}
	}
	for i := range l.Instructions {
		v.code = append(v.code, half(l.Instructions[i].Position, l.Instructions[i].Costs))
		v.code[i].Instruction = &l.Instructions[i]
	}
	return v
}

// counterparts returns the key that each line has in another version. ok is false if that lacks the line.
func (v *version) counterparts(other *version) func(lineKey) (_ lineKey, ok bool) {
	pairings := make(map[bodyKey]func(int) int)
	for key, b := range v.bodies {
		if theirs := other.bodies[key]; theirs != nil {
			pairings[key], _ = pairLines(*b, *theirs)
		}
	}
	return func(key lineKey) (lineKey, bool) {
		pairing := pairings[key.bodyKey]
		if pairing == nil || key.number == 0 {
			return key, pairing != nil
		}
		key.number = pairing(key.number)
		return key, key.number > 0
	}
}

// absorb adds the costs of another run, and reports whether that is of the same build.
func (v *version) absorb(other *version) (isSameBuild bool) {
	add := func(to, from *Half) {
		to.Self, to.Total = to.Self.plus(from.Self), to.Total.plus(from.Total)
	}
	add(v.whole, other.whole)
	v.scale += other.scale
	isSameBuild = v.result.build == other.result.build
	counterpart := other.counterparts(v)
	for i, line := range other.lines {
		key, ok := other.keys[i], true
		if !isSameBuild {
			key, ok = counterpart(key)
		}
		at, isListed := v.byKey[key]
		switch {
		case ok && isListed:
			add(v.lines[at].New, line.New)
		case ok:
			v.insert(key, line, other.bodies[key.bodyKey])
		}
	}
	if isSameBuild && len(v.code) == len(other.code) {
		for i := range v.code {
			add(v.code[i], other.code[i])
		}
		v.codeScale += other.codeScale
	}
	return isSameBuild
}

// insert adds a line that only another run has sampled, after the one before it in its body.
func (v *version) insert(key lineKey, line Pair, from *body) {
	at := len(v.lines)
	if i := slices.IndexFunc(v.keys, func(k lineKey) bool { return k.bodyKey == key.bodyKey && k.number > key.number }); i >= 0 {
		at = i
	}
	if v.bodies[key.bodyKey] == nil {
		v.bodies[key.bodyKey] = from
	}
	if b := v.bodies[key.bodyKey]; key.number > 0 {
		b.coded = append(b.coded, key.number)
	}
	line.New.Number = uint32(key.number)
	v.lines, v.keys = slices.Insert(v.lines, at, line), slices.Insert(v.keys, at, key)
	for i, key := range v.keys[at:] {
		v.byKey[key] = at + i
	}
}

// meanCode lets the runs of the listed build stand for all.
func (v *version) meanCode() []*Half {
	for _, h := range v.code {
		for _, m := range []*Mean{&h.Self, &h.Total} {
			factor := v.scale / v.codeScale
			*m = Mean{factor * m.samples, factor * m.weight, factor * factor * m.variance}
		}
	}
	return v.code
}

// at returns a line, which has no cost if it is not listed.
func (v *version) at(key lineKey, like *Half) *Half {
	if i, ok := v.byKey[key]; ok {
		return v.lines[i].New
	}
	h := &Half{Position: Position{Function: like.Function, File: like.File, Number: uint32(key.number)}}
	if text := v.bodies[key.bodyKey].text; key.number > 0 && key.number <= text.count {
		h.Source = text.line(key.number)
	}
	return h
}
