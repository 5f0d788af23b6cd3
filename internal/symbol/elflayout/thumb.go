package elflayout

import (
	"cmp"
	"debug/elf"
	"slices"
	"sort"
	"strings"

	"github.com/mkgmon/mkgmon/image"
)

// An InstructionSet says how the bytes in a code section of 32-bit ARM are to be read.
type InstructionSet uint8

// The instruction sets.
const (
	UnknownSet InstructionSet = iota
	ARM
	Thumb
	LiteralPool // data among the instructions
)

// InstructionSets has the addresses at which the instruction set changes, in order.
type InstructionSets []SetChange

// A SetChange is the start of code in one instruction set.
type SetChange struct {
	Vaddr uint64
	Set   InstructionSet
}

// Within returns the changes that bear on some code.
func (sets InstructionSets) Within(vaddr, size uint64) InstructionSets {
	return sets[max(sets.after(vaddr)-1, 0):sets.after(max(vaddr, vaddr+size))]
}

// after returns the index of the first change past an address.
func (sets InstructionSets) after(vaddr uint64) int {
	return sort.Search(len(sets), func(i int) bool { return sets[i].Vaddr > vaddr })
}

var mappingSymbols = map[string]InstructionSet{"$a": ARM, "$t": Thumb, "$d": LiteralPool}

// ReadInstructionSets reads the mapping symbols of an ARM file. In a stripped one
// it takes the lowest bit of each function's address, which is set for Thumb.
func ReadInstructionSets(f *image.File, system string) InstructionSets {
	symbols, _ := ReadSymbols(f, elf.SHT_SYMTAB) // naming the image reports a table that cannot be read
	if symbols.Len() == 0 {
		symbols, _ = ReadSymbols(f, elf.SHT_DYNSYM)
	}
	var mapped, starts, ends InstructionSets
	addrs := SectionAddrs(f.ELF, system)
	for i := range symbols.Len() {
		s := symbols.At(i)
		if int(s.Section) >= len(addrs) || !IsCode(f.ELF.Sections[s.Section]) || addrs[s.Section] == NotLoaded {
			continue
		}
		if f.ELF.Type == elf.ET_REL {
			s.Value += addrs[s.Section]
		}
		name, _, _ := strings.Cut(symbols.Name(s), ".")
		if set, ok := mappingSymbols[name]; ok {
			mapped = append(mapped, SetChange{s.Value, set})
		} else if elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Size > 0 {
			starts = append(starts, SetChange{s.Value &^ 1, ARM + InstructionSet(s.Value&1)})
			ends = append(ends, SetChange{s.Value&^1 + s.Size, UnknownSet})
		}
	}
	if len(mapped) == 0 {
		mapped = slices.Concat(ends, starts) // at one address, a start wins over an end
	}
	slices.SortStableFunc(mapped, func(a, b SetChange) int { return cmp.Compare(a.Vaddr, b.Vaddr) })
	return mapped
}

// At returns the instruction set of code, which starts at vaddr. Where no symbol
// tells, the code does: most ARM instructions start with the condition "always",
// and few words of Thumb code look so.
func (sets InstructionSets) At(vaddr uint64, code []byte) InstructionSet {
	const always, wordsJudged = 0xe, 8
	if i := sets.after(vaddr) - 1; i >= 0 && sets[i].Set != UnknownSet {
		return sets[i].Set
	}
	words, unconditional := min(len(code)/4, wordsJudged), 0
	for word := range words {
		if code[4*word+3]>>4 == always {
			unconditional++
		}
	}
	if vaddr%4 == 0 && words > 0 && 2*unconditional >= words {
		return ARM
	}
	return Thumb
}

// ThumbLength returns the bytes of the Thumb instruction that starts with a halfword.
func ThumbLength(first uint16) int {
	if first >= 0xe800 {
		return 4
	}
	return 2
}

// ThumbBranchDistance returns how far from its own address a bl, blx or b.w goes.
// The instruction's first halfword is the upper one.
func ThumbBranchDistance(w uint32) int64 {
	const pcAhead = 4
	sign := w >> 26 & 1
	upper := sign<<2 | (w>>13&1^sign^1)<<1 | (w>>11&1 ^ sign ^ 1)
	halfwords := int32(upper<<21|w>>16&0x3ff<<11|w&0x7ff) << 8 >> 8
	return pcAhead + 2*int64(halfwords)
}
