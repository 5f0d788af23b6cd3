package symbol

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/base/radix"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
)

// A candidate is a symbol that may name some code, and may overlap others.
type candidate struct {
	vaddr, size uint64
	name        string
	file        *string // the source of a local symbol, if that is known
	// unsized reports that the symbol has no size, and size reaches the end of its section.
	unsized, weak, global bool
	// isFunc reports that it has the type of a function, and isLabel that it is local and has none.
	isFunc, isLabel bool
}

// isDottedLabel reports whether c is spelled as NASM's local labels are: "function.label".
func (c *candidate) isDottedLabel() bool { return c.isLabel && strings.Contains(c.name, ".") }

// continues reports whether c is a label within f, the symbol before it, which has no size.
func (c *candidate) continues(f *candidate) bool {
	isNASM := c.file != nil && strings.HasSuffix(*c.file, "asm") // whose other labels are functions
	return c.isLabel && (strings.HasPrefix(c.name, f.name+".") || f.isFunc && !isNASM && (f.global || f.weak || f.file == c.file))
}

type candidates []candidate

func (c *candidate) hasSize() bool { return c.size > 0 && !c.unsized }

// beats follows perf's choice among the names of one address, so that both show the same.
func (c *candidate) beats(other *candidate) bool {
	underscores := func(name string) int { return len(name) - len(strings.TrimLeft(name, "_")) }
	return cmp.Or(
		compareBool(c.hasSize(), other.hasSize()),
		compareBool(!c.isDottedLabel(), !other.isDottedLabel()),
		compareBool(!c.weak, !other.weak),
		compareBool(c.global, other.global),
		underscores(other.name)-underscores(c.name),
		len(c.name)-len(other.name),
	) > 0
}

func compareBool(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

func (list candidates) byAddress() []radix.Item {
	order := make([]radix.Item, len(list))
	for i := range list {
		order[i] = radix.Item{Key: list[i].vaddr, Index: i}
	}
	return radix.Sort(order)
}

// best yields the winner among the names of each address, in order, and the next
// address. It copies a group at a time, so that their cache misses overlap.
func (list candidates) best() iter.Seq2[*candidate, uint64] {
	return func(yield func(*candidate, uint64) bool) {
		var group [64]candidate
		var best candidate
		first := true
		for items := range slices.Chunk(list.byAddress(), len(group)) {
			for i, item := range items {
				group[i] = list[item.Index]
			}
			for i := range items {
				c := &group[i]
				if !first && c.vaddr != best.vaddr && !yield(&best, c.vaddr) {
					return
				}
				if first || c.vaddr != best.vaddr || c.beats(&best) {
					best, first = *c, false
				}
			}
		}
		if !first {
			yield(&best, math.MaxUint64)
		}
	}
}

// An openFunc is a function whose end has not been reached.
type openFunc struct {
	end  uint64
	name string
	file *string
}

// funcs gives each address at most one name. A symbol without a size reaches
// the next one that is not only a label inside a function. A function inside
// another takes its own bytes and no more. The origins are by address.
func (list candidates) funcs() ([]symtab.Func, map[uint64]profile.Origin) {
	funcs, origins := make([]symtab.Func, 0, len(list)), make(map[uint64]profile.Origin)
	var open []openFunc // the functions around the current address, the innermost last
	var done uint64
	finishBelow := func(next uint64) {
		for len(open) > 0 {
			f := &open[len(open)-1]
			if stop := min(f.end, next); stop > done {
				funcs = append(funcs, symtab.Func{Vaddr: done, Size: stop - done, Name: f.name})
				if f.file != nil {
					origins[done] = profile.Origin{File: *f.file}
				}
				done = stop
			}
			if f.end > next {
				return
			}
			open = open[:len(open)-1]
		}
	}
	var unsized candidate // the last function, if it has no size
	for best, next := range list.best() {
		size := min(best.size, math.MaxUint64-best.vaddr)
		if !best.hasSize() {
			n := len(open)
			if n > 0 && best.vaddr < open[n-1].end {
				continue
			}
			size = min(size, next-best.vaddr)
			if best.vaddr-unsized.vaddr < unsized.size && best.continues(&unsized) {
				open[n-1].end = best.vaddr + size
				continue
			}
			unsized = *best
		} else {
			unsized.size = 0
		}
		finishBelow(best.vaddr)
		open, done = append(open, openFunc{best.vaddr + size, best.name, best.file}), best.vaddr
	}
	finishBelow(math.MaxUint64)
	return funcs, origins
}
