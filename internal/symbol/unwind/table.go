package unwind

import (
	"cmp"
	"debug/elf"
	"math"
	"slices"
	"sort"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
	"github.com/mkgmon/mkgmon/internal/symbol/gopclntab"
	"github.com/mkgmon/mkgmon/internal/symbol/jit"
)

const (
	maxCachedRows = 1 << 17
	addressBytes  = 32
	rowBytes      = 512
	spanBytes     = 16
)

// A table has the unwind data of one image, and the rows worked out so far.
type table struct {
	layout   symtab.Table
	sections []*frames
	stubs    stubs
	goTable  *gopclntab.Table // of a Go binary without .debug_frame
	jit      *jitTable        // of generated code
	rows     map[uint64]*row  // by link-time address; nil where there is no data
	distinct rowSet
	scratch  row
}

// readTable leaves out a section that cannot be read: stacks then end there, and
// are counted.
func readTable(sources Sources) (*table, error) {
	t := &table{rows: make(map[uint64]*row)}
	if sources.JIT != nil {
		t.jit = &jitTable{layout: sources.JIT, timed: sources.Timed, rows: make(map[jitAddress]*row)}
	}
	imagePath, debugPath := sources.Code, sources.Debug
	for _, path := range []string{imagePath, debugPath} {
		if path == "" {
			continue
		}
		f, err := image.Open(path)
		if err != nil {
			return nil, err
		}
		if path == imagePath {
			t.layout = symtab.Table{Segments: elflayout.Segments(f.ELF), Anchors: elflayout.Anchors(f.ELF)}
			t.stubs = stubsOf(f)
			if debugPath == "" && gopclntab.In(f.ELF) {
				t.goTable, _ = gopclntab.Read(f) // without it, frame pointers alone are followed
			}
			t.addSection(f, f.ELF.Section(".eh_frame"), true)
		}
		t.addSection(f, elflayout.DebugSection(f.ELF, "frame"), false)
		if err := f.Close(); err != nil || debugPath == imagePath {
			return t, err
		}
	}
	return t, nil
}

func (t *table) addSection(f *image.File, s *elf.Section, isEH bool) {
	data, _ := elflayout.Data(f, s)
	if len(data) > 0 {
		t.sections = append(t.sections, newFrames(data, s.Addr, isEH))
	}
}

// rowAt returns nil if the image does not describe the instruction.
func (t *table) rowAt(anchor image.Anchor, offset uint64) *row {
	vaddr, ok := t.layout.Vaddr(anchor, offset)
	if !ok {
		return nil
	}
	r, seen := t.rows[vaddr]
	if seen {
		return r
	}
	r = t.stubs.rowAt(vaddr)
	if t.goTable != nil && t.goTable.IsFrameless(vaddr) {
		r = t.framelessGoRow(vaddr)
	}
	for _, section := range t.sections {
		described := t.rowIn(section, vaddr)
		if described != nil {
			r = described
			break
		}
	}
	if len(t.rows) >= maxCachedRows {
		clear(t.rows)
		t.distinct = rowSet{}
	}
	t.rows[vaddr] = r
	return r
}

// framelessGoRow serves code whose frame pointer is still its caller's. Such code
// can be a caller itself, since the runtime preempts it by faking a call.
func (t *table) framelessGoRow(vaddr uint64) *row {
	if t.stubs.machine != elf.EM_X86_64 || !t.goTable.IsCompiled(vaddr) {
		return onEntry[t.stubs.machine]
	}
	preemptible := *onEntry[elf.EM_X86_64]
	preemptible.innermostOnly = false
	return t.distinct.share(&preemptible)
}

func (t *table) rowIn(section *frames, vaddr uint64) *row {
	e, ok := section.find(vaddr)
	if !ok {
		return nil
	}
	e.rowAt(vaddr, &t.scratch)
	return t.distinct.share(&t.scratch)
}

// Size implements image.Resource.
func (t *table) Size() int64 {
	size := len(t.rows)*addressBytes + t.distinct.count*rowBytes
	for _, section := range t.sections {
		size += len(section.data) + len(section.index)*spanBytes
	}
	if t.goTable != nil {
		size += t.goTable.Size()
	}
	if t.jit != nil {
		size += len(t.jit.rows) * addressBytes
	}
	return int64(size)
}

// Close implements image.Resource.
func (*table) Close() error { return nil }

// stubs are an image's PLT stubs, which lld, mold, and any linker on AArch64, give
// no unwind data. A stub makes no frame, so the caller is where the call left it.
type stubs struct {
	machine elf.Machine
	list    []elflayout.Stub // by address
}

// onEntry is the row of code that has made no frame.
var onEntry = map[elf.Machine]*row{
	elf.EM_X86_64: {
		cfa: cfaRule{register: uint64(amd64.sp), offset: 8}, returnColumn: amd64.pc, innermostOnly: true,
		rules: []rule{{how: savedAtCFA, register: amd64.pc, operand: -8}},
	},
	elf.EM_AARCH64: {cfa: cfaRule{register: uint64(arm64.sp)}, returnColumn: arm64LinkRegister, innermostOnly: true},
}

func stubsOf(f *image.File) stubs {
	list, _ := elflayout.Stubs(f) // naming the image reports a PLT that cannot be read
	slices.SortFunc(list, func(a, b elflayout.Stub) int { return cmp.Compare(a.Vaddr, b.Vaddr) })
	return stubs{f.ELF.Machine, list}
}

// rowAt returns nil outside a stub, and in the lazy binding code, which pushes.
func (s stubs) rowAt(vaddr uint64) *row {
	i := sort.Search(len(s.list), func(i int) bool { return s.list[i].Vaddr > vaddr }) - 1
	if i < 0 || vaddr-s.list[i].Vaddr >= min(s.list[i].Frameless, s.list[i].Size) {
		return nil
	}
	return onEntry[s.machine]
}

// A jitTable has the rows of a process's generated code, each piece of which may
// come with an .eh_frame of its own.
type jitTable struct {
	layout *jit.Layout
	timed  bool
	rows   map[jitAddress]*row
}

// A jitAddress tells apart the pieces that have had one address.
type jitAddress struct {
	code *jit.Code
	pc   uint64
}

// jitRowAt returns nil if the code that was at pc has no table.
func (t *table) jitRowAt(pc, time uint64) *row {
	if !t.jit.timed {
		time = math.MaxUint64 // as for names, the last wins
	}
	code := t.jit.layout.CodeAt(pc, time)
	if code == nil || code.Frames == nil {
		return nil
	}
	at := jitAddress{code, pc}
	r, seen := t.jit.rows[at]
	if seen {
		return r
	}
	if len(t.jit.rows) >= maxCachedRows {
		clear(t.jit.rows)
		t.distinct = rowSet{}
	}
	r = t.rowIn(newFrames(code.Frames, code.FramesAddr(), true), pc)
	t.jit.rows[at] = r
	return r
}
