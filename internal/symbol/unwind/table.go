package unwind

import (
	"cmp"
	"debug/elf"
	"slices"
	"sort"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/base/wire"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
	"github.com/mkgmon/mkgmon/internal/symbol/gopclntab"
)

// A table has the unwind data of one ELF file. It does not change once it is read.
type table struct {
	arch     *arch // nil if it is not supported
	layout   symtab.Table
	sections []*cfiSection
	// stubs are the PLT's, to which many linkers give no unwind data. They are in order.
	stubs       []elflayout.Stub
	trampolines []trampoline
	goTable     *gopclntab.Table // of a Go binary without .debug_frame
	exidx       exidx
	armCode     *armCode
	entryPoint  uint64
	file        *image.File // which armCode reads as it goes; else nil
}

// A trampoline is the code to which a signal handler returns.
type trampoline struct {
	vaddr uint64
	row   *row
}

// readTable leaves out a section that cannot be read: stacks then end there, and
// are counted.
func readTable(kind image.Kind, sources Sources) (*table, error) {
	f, err := image.Open(sources.Code)
	if err != nil {
		return nil, err
	}
	t := &table{}
	t.readImage(f, kind, sources.Debug != "")
	if sources.Debug != "" && sources.Debug != sources.Code {
		t.readDebugFile(sources.Debug)
	}
	if t.armCode != nil {
		t.file = f
		return t, nil
	}
	return t, f.Close()
}

func (t *table) readImage(f *image.File, kind image.Kind, hasDWARF bool) {
	if t.arch = archOfFile(f.ELF); t.arch == nil {
		return
	}
	t.layout = symtab.Table{Segments: elflayout.Segments(f.ELF), Anchors: elflayout.Anchors(f.ELF)}
	t.stubs, _ = elflayout.Stubs(f) // naming the image reports a PLT that cannot be read
	slices.SortFunc(t.stubs, func(a, b elflayout.Stub) int { return cmp.Compare(a.Vaddr, b.Vaddr) })
	if !hasDWARF && gopclntab.In(f.ELF) {
		t.goTable, _ = gopclntab.Read(f) // without it, frame pointers alone are followed
	}
	t.addSection(f, f.ELF.Section(".eh_frame"), true)
	t.addSection(f, elflayout.DebugSection(f.ELF, "frame"), false)
	if kind == image.VDSO {
		t.findTrampolines(f)
	}
	if t.arch == &arm && !elflayout.IsDebugOnly(f.ELF) {
		t.exidx.index, t.exidx.indexAddr = armSection(f, ".ARM.exidx")
		t.exidx.extab, t.exidx.extabAddr = armSection(f, ".ARM.extab")
		t.armCode = &armCode{file: f, loads: elflayout.Loads(f.ELF, elf.PF_X), sets: elflayout.ReadInstructionSets(f, "linux")}
		t.entryPoint = f.ELF.Entry &^ 1
	}
}

func (t *table) readDebugFile(path string) {
	f, err := image.Open(path)
	if err != nil {
		return // naming the image reports it
	}
	defer f.Close()
	t.addSection(f, elflayout.DebugSection(f.ELF, "frame"), false)
	if t.armCode != nil && f.ELF.SectionByType(elf.SHT_SYMTAB) != nil {
		t.armCode.sets = elflayout.ReadInstructionSets(f, "linux")
	}
}

func (t *table) addSection(f *image.File, s *elf.Section, isEH bool) {
	format := format{wire.OrderOf(f.ELF.ByteOrder), 8}
	if f.ELF.Class == elf.ELFCLASS32 {
		format.wordSize = 4
	}
	if data, _ := elflayout.Data(f, s); len(data) > 0 {
		t.sections = append(t.sections, newCFISection(data, s.Addr, isEH, format))
	}
}

func armSection(f *image.File, name string) (data []byte, addr uint32) {
	s := f.ELF.Section(name)
	if data, _ = elflayout.Data(f, s); len(data) == 0 {
		return nil, 0
	}
	return data, uint32(s.Addr)
}

func (t *table) findTrampolines(vdso *image.File) {
	symbols, _ := elflayout.ReadSymbols(vdso, elf.SHT_DYNSYM)
	for i := range symbols.Len() {
		s := symbols.At(i)
		if r := t.arch.signalFrames[symbols.Name(s)]; r != nil {
			t.trampolines = append(t.trampolines, trampoline{s.Value, r})
		}
	}
}

// rowAt tries the sources from the most exact down, and returns nil if none
// describes the instruction. Its result may be scratch.
func (t *table) rowAt(anchor image.Anchor, offset uint64, scratch *row) *row {
	vaddr, ok := t.layout.Vaddr(anchor, offset)
	if !ok {
		return nil
	}
	for _, s := range t.trampolines {
		// A return address is looked up a byte early, and the system call is at most 4 bytes in.
		if s.vaddr-1 <= vaddr && vaddr <= s.vaddr+4 {
			return s.row
		}
	}
	for _, section := range t.sections {
		if e, ok := section.find(vaddr); ok {
			e.rowAt(vaddr, scratch)
			return scratch
		}
	}
	switch {
	case t.isInStub(vaddr):
		return &t.arch.entry
	case t.goTable != nil && t.goTable.IsFrameless(vaddr):
		// The frame pointer is still the caller's. On x86-64 such code can be a caller
		// itself, since the runtime preempts it by faking a call.
		r := t.arch.entry
		r.innermostOnly = t.arch != &amd64 || !t.goTable.IsCompiled(vaddr)
		return &r
	case t.armCode != nil:
		return t.armRow(vaddr)
	}
	return nil
}

// isInStub reports false in the lazy binding code, which pushes.
func (t *table) isInStub(vaddr uint64) bool {
	i := sort.Search(len(t.stubs), func(i int) bool { return t.stubs[i].Vaddr > vaddr }) - 1
	return i >= 0 && vaddr-t.stubs[i].Vaddr < min(t.stubs[i].Frameless, t.stubs[i].Size)
}

// armRow tells interrupted code by its even address: a caller's is the last byte of its call.
func (t *table) armRow(vaddr uint64) *row {
	const startSize = 48 // the C libraries' _start has made its call by then
	body := t.exidx.rowAt(vaddr)
	switch {
	case vaddr%2 == 0 && (body == nil || !body.isSignalFrame):
		return t.armCode.interruptedRow(vaddr, t.exidx.rowAt)
	case body == nil && t.entryPoint != 0 && vaddr-t.entryPoint < startSize:
		return &row{cfa: arm.entry.cfa, returnColumn: armLR, rules: []rule{{how: undefined, register: armLR}}}
	case body == nil:
		return t.armCode.callerRow(vaddr+1, t.exidx.rowAt)
	}
	return body
}

// Size implements image.Resource.
func (t *table) Size() int64 {
	const spanBytes = 16
	size := len(t.exidx.index) + len(t.exidx.extab)
	for _, section := range t.sections {
		size += len(section.data) + len(section.index)*spanBytes
	}
	if t.goTable != nil {
		size += t.goTable.Size()
	}
	if t.armCode != nil {
		size += len(t.armCode.sets) * spanBytes
	}
	return int64(size)
}

// Close implements image.Resource.
func (t *table) Close() error {
	if t.file == nil {
		return nil
	}
	return t.file.Close()
}
