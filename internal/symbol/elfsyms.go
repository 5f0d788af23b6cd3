package symbol

import (
	"debug/elf"
	"path"
	"strings"

	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
)

// appendCode appends the symbols of f that name code.
func appendCode(list candidates, t *elflayout.Symbols, f *elf.File, system string) candidates {
	addrs := elflayout.SectionAddrs(f, system)
	ends := make([]uint64, len(addrs)) // 0 for a section that is not loaded code
	for i, s := range f.Sections {
		if elflayout.IsCode(s) && addrs[i] != elflayout.NotLoaded {
			ends[i] = addrs[i] + s.Size
		}
	}
	list = append(make(candidates, 0, len(list)+t.Len()), list...)
	var file *string // of the local symbols that follow
	firstOfFile := len(list)
	for i := range t.Len() {
		s := t.At(i)
		if elf.ST_TYPE(s.Info) == elf.STT_FILE {
			file, firstOfFile = sourceFile(t.Name(s)), len(list)
		}
		if int(s.Section) >= len(ends) || ends[s.Section] == 0 {
			continue
		}
		bind := elf.ST_BIND(s.Info)
		c := candidate{vaddr: s.Value, size: s.Size, name: t.Name(s), weak: bind == elf.STB_WEAK, global: bind == elf.STB_GLOBAL}
		switch kind := elf.ST_TYPE(s.Info); {
		case c.name == "":
			continue
		case kind == elf.STT_FUNC && f.Machine == elf.EM_ARM:
			c.vaddr &^= 1 // the Thumb bit
		case kind == elf.STT_FUNC || kind == elf.STT_GNU_IFUNC:
		case kind != elf.STT_NOTYPE || c.name[0] == '$' || strings.HasPrefix(c.name, ".L"): // $x and the like mark kinds of code
			continue
		}
		if f.Type == elf.ET_REL {
			c.vaddr += addrs[s.Section]
		}
		if c.size == 0 {
			c.size, c.unsized = ends[s.Section]-min(ends[s.Section], c.vaddr), true
		}
		if callee, ok := calleeOfStub(c.name); ok {
			c.name, c.weak, c.global = callee+"@plt", true, false // appendPLT knows its size, on the machines that it reads
		} else if bind == elf.STB_LOCAL {
			c.file = file
		}
		list = append(list, c)
	}
	// gold puts the symbols that it made local, from any file, after the last file's.
	if f.Section(".note.gnu.gold-version") != nil {
		for i := firstOfFile; i < len(list); i++ {
			list[i].file = nil
		}
	}
	return list
}

// calleeOfStub reads the symbols that mold alone gives to PLT stubs.
func calleeOfStub(name string) (string, bool) {
	return strings.CutSuffix(strings.TrimSuffix(name, "got"), "$plt")
}

// sourceFile returns nil for the STT_FILE names that are no source's, and may
// change with every build: objects, Rust's code generation units, LTO's and Go's.
func sourceFile(name string) *string {
	const longestExtension = len(".cppm")
	extension := path.Ext(name)
	if len(extension) < 2 || len(extension) > longestExtension || extension == ".o" || extension == ".go" || strings.Contains(name, "-cgu.") {
		return nil
	}
	return new(strings.Clone(path.Base(name)))
}
