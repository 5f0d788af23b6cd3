package unwind

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
	"github.com/mkgmon/mkgmon/internal/symbol/jit"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
	"github.com/mkgmon/mkgmon/process"
)

// Each image takes imageSize bytes of a workbench's address space, from 0 up.
const (
	imageSize   = 1 << 29
	secondImage = imageSize
	stackAddr   = 0x70000000
)

// A workbench is an Unwinder and the one process that it unwinds.
type workbench struct {
	*Unwinder
	t       *testing.T
	table   *process.Table
	space   *process.Space
	sources []Sources // by image
}

func newWorkbench(t *testing.T, uname string) *workbench {
	w := &workbench{t: t, table: process.NewTable()}
	w.Unwinder = New(&process.Recording{System: "linux", Arch: uname}, w.table.Images(), func(id image.ID) Sources { return w.sources[id] })
	return w
}

func (w *workbench) mapImage(kind image.Kind, start uint64, sources Sources, functions ...symtab.Func) {
	sources.Functions = func() *symtab.Table { return &symtab.Table{Funcs: functions} }
	w.sources = append(w.sources, sources)
	w.table.Apply(&process.Event{Kind: process.Map, Mode: process.User, PID: 7, Mapping: process.Mapping{
		Start: start, Len: imageSize, Anchor: image.AddressZero, Image: image.Identity{Kind: kind, Path: fmt.Sprint(start)},
	}})
	w.space, _ = w.table.Thread(7, 7)
}

// mapFile returns the run-time addresses of the file's symbols. One without a size reaches the next.
func (w *workbench) mapFile(kind image.Kind, start uint64, path string) map[string]uint64 {
	f, err := elf.Open(path)
	testenv.Check(w.t, err)
	defer f.Close()
	symbols, err := f.Symbols()
	testenv.Check(w.t, err)
	at := make(map[string]uint64)
	var functions []symtab.Func
	for _, s := range symbols {
		if f.Machine == elf.EM_ARM {
			s.Value &^= 1
		}
		at[s.Name] = start + s.Value
		if int(s.Section) < len(f.Sections) && elflayout.IsCode(f.Sections[s.Section]) && s.Name != "" && !strings.ContainsAny(s.Name[:1], "$.") {
			functions = append(functions, symtab.Func{Vaddr: s.Value, Size: cmp.Or(s.Size, 0x100), Name: s.Name})
		}
	}
	slices.SortFunc(functions, func(a, b symtab.Func) int { return cmp.Compare(a.Vaddr, b.Vaddr) })
	for i := 1; i < len(functions); i++ {
		functions[i-1].Size = min(functions[i-1].Size, functions[i].Vaddr-functions[i-1].Vaddr)
	}
	w.mapImage(kind, start, Sources{Code: path}, functions...)
	return at
}

// link builds a library from assembly.
func link(t *testing.T, target, linker, source string) string {
	dir := t.TempDir()
	testenv.WriteFile(t, dir, "a.s", []byte(source))
	testenv.Run(t, dir, "clang", "--target="+target+"-linux-gnueabi", "-c", "a.s")
	words := strings.Fields(linker + " -shared -o lib a.o")
	testenv.Run(t, dir, words[0], words[1:]...)
	return filepath.Join(dir, "lib")
}

func (w *workbench) assemble(kind image.Kind, start uint64, target, source string) map[string]uint64 {
	return w.mapFile(kind, start, link(w.t, target, "ld.lld", source))
}

// names returns the function of each address, or "?". All but the first are lowered by back.
func (w *workbench) names(pcs []uint64, back uint64) []string {
	names := slices.Repeat([]string{"?"}, len(pcs))
	for i, pc := range pcs {
		pc -= back * uint64(min(i, 1))
		if region := w.space.Find(pc); region != nil {
			table := w.sources[region.Image].Functions()
			if found, ok := table.Find(pc - region.Start); ok {
				names[i] = table.Funcs[found].Name
			}
		}
	}
	return names
}

func arm64At(pc, fp, link uint64, stack ...uint64) *process.Snapshot {
	memory, _ := binary.Append(nil, binary.LittleEndian, stack)
	return &process.Snapshot{WordSize: 8, RegMask: 0xf << 29, Regs: []uint64{fp, link, stackAddr, pc}, Stack: memory}
}

func TestAStackEndsWithItsCause(t *testing.T) {
	w := newWorkbench(t, "x86_64")
	at := w.assemble(image.Binary, 0, "x86_64", `
		called: .cfi_startproc; nop; nop; .cfi_endproc
		outermost: .cfi_startproc; .cfi_undefined 16; nop; nop; .cfi_endproc
		damaged: .cfi_startproc; .cfi_escape 0x1c; nop; nop; .cfi_endproc
		undescribed: nop; nop`)
	w.mapImage(image.Binary, secondImage, Sources{})
	w.mapImage(image.Memory, 2*imageSize, Sources{})
	called := at["called"] + 1
	clipped, wildFP := amd64At(called, called+1), amd64At(at["undescribed"])
	clipped.Clipped, wildFP.Regs[0] = true, 3
	for name, c := range map[string]struct {
		snapshot *process.Snapshot
		frames   int
		cause    Cause
	}{
		"at the outermost frame":       {amd64At(called, at["outermost"]+1, called), 2, Complete},
		"at the end of a full copy":    {clipped, 2, CopyTooSmall},
		"at the end of a partial copy": {amd64At(called, called+1), 2, NotCopied},
		"in a missing file":            {amd64At(called, secondImage+8, called), 2, NoImage},
		"in no mapping":                {amd64At(1 << 40), 1, NoImage},
		"before data":                  {amd64At(called, 2*imageSize+8), 1, BadData},
		"in a damaged table":           {amd64At(at["damaged"], called), 1, BadData},
		"without a frame pointer":      {wildFP, 1, NoData},
		"too deep":                     {amd64At(called, slices.Repeat([]uint64{called}, 2*MaxDepth)...), MaxDepth, TooDeep},
		"without a stack pointer":      {&process.Snapshot{WordSize: 8, RegMask: 1 << 8, Regs: []uint64{called}}, 0, Unsupported},
	} {
		pcs, cause := w.Unwind(w.space, c.snapshot, 0)
		testenv.Equal(t, name, fmt.Sprint(len(pcs), cause), fmt.Sprint(c.frames, c.cause))
	}
}

func TestOnlyAReturnAddressIsMovedIntoItsCall(t *testing.T) {
	w := newWorkbench(t, "x86_64")
	at := w.assemble(image.Binary, 0, "x86_64", `
		handler: .cfi_startproc; ret; .cfi_endproc
		.cfi_startproc; .cfi_signal_frame; nop; restorer: syscall; .cfi_endproc
		interrupted: .cfi_startproc; ret; .cfi_endproc
		caller: .cfi_startproc; .cfi_undefined 16; call handler; .cfi_endproc; next: nop`)
	pcs, _ := w.Unwind(w.space, amd64At(at["handler"], at["restorer"], at["interrupted"], at["next"]), 0)
	testenv.Equal(t, "stack", pcs, []uint64{at["handler"], at["restorer"], at["interrupted"], at["next"] - 1})
}

func TestRowsPastTheirBoundAreForgottenAndFoundAgain(t *testing.T) {
	w := newWorkbench(t, "x86_64")
	at := w.assemble(image.Binary, 0, "x86_64", `leaf: .cfi_startproc; ret; .cfi_endproc
		main: .cfi_startproc; .cfi_undefined 16; call leaf; .cfi_endproc; next: nop`)
	w.Unwind(w.space, amd64At(at["leaf"], at["next"]), 0)
	w.distinct.bytes = maxRowBytes
	w.keep(nil)
	for i := range w.rows {
		if w.rows[i].Load() != nil {
			t.Fatal("a shared row is still kept")
		}
	}
	clear(w.recent[:]) // as for another core
	pcs, _ := w.Unwind(w.space, amd64At(at["leaf"], at["next"]), 0)
	testenv.Equal(t, "stack", pcs, []uint64{at["leaf"], at["next"] - 1})
}

// Its frame has 64 bytes, with the frame record at the bottom.
const arm64Wrapper = `wrapper: .cfi_startproc; .cfi_def_cfa_offset 64; .cfi_offset 29, -64; .cfi_offset 30, -56; nop; returned: nop; .cfi_endproc
	main: .cfi_startproc; .cfi_undefined 30; nop; .cfi_endproc`

func TestTheARM64VDSOLeadsToItsCallerWithoutUnwindData(t *testing.T) {
	w := newWorkbench(t, "aarch64")
	at := w.assemble(image.Binary, 0, "aarch64", arm64Wrapper)
	w.mapImage(image.VDSO, secondImage, Sources{})
	const pc, wrapperFP = secondImage + 0x100, stackAddr + 32
	for name, s := range map[string]*process.Snapshot{
		"with locals":             arm64At(pc, wrapperFP, at["returned"], 0, 0, 0, 0, 0, at["main"]+4),
		"with a frame record":     arm64At(pc, stackAddr, at["returned"], wrapperFP, at["returned"], 0, 0, 0, at["main"]+4),
		"after a call of its own": arm64At(pc, stackAddr, pc, wrapperFP, at["returned"], 0, 0, 0, at["main"]+4),
	} {
		pcs, cause := w.Unwind(w.space, s, 0)
		testenv.Equal(t, name, w.names(pcs, 0), []string{"?", "wrapper", "main"})
		testenv.Equal(t, name, cause, Complete)
	}
}

func stubsIn(t *testing.T, lib string) []elflayout.Stub {
	f, err := image.Open(lib)
	testenv.Check(t, err)
	defer f.Close()
	stubs, err := elflayout.Stubs(f)
	testenv.Check(t, err)
	if len(stubs) != 1 {
		t.Fatalf("the stubs are %+v, want one", stubs)
	}
	return stubs
}

// amd64At returns the state of a thread that has no frame pointer, with some words on its stack.
func amd64At(pc uint64, stack ...uint64) *process.Snapshot {
	memory, _ := binary.Append(nil, binary.LittleEndian, stack)
	return &process.Snapshot{WordSize: 8, RegMask: 1<<6 | 1<<7 | 1<<8, Regs: []uint64{0, stackAddr, pc}, Stack: memory}
}

func TestAStubOfAnyLinkerLeadsToItsCaller(t *testing.T) {
	for linker, jumpAt := range map[string]uint64{"ld.bfd": 0, "ld.gold": 0, "ld.lld": 0, "ld.lld -z force-ibt": 4, "ld.mold": 10} {
		w, lib := newWorkbench(t, "x86_64"), link(t, "x86_64", linker, "call foreign@PLT\n returned: ret")
		at := w.mapFile(image.Binary, 0, lib)
		for _, offset := range []uint64{0, jumpAt} {
			pc := stubsIn(t, lib)[0].Vaddr + offset
			pcs, _ := w.Unwind(w.space, amd64At(pc, at["returned"]), 0)
			testenv.Equal(t, linker, pcs, []uint64{pc, at["returned"] - 1})
		}
	}
}

func TestAPreemptedGoLeafKeepsItsCaller(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFile(t, dir, "a.go", []byte("package main\n//go:noinline\nfunc leaf(x int) int { return x * x }\nfunc main() { println(leaf(2)) }"))
	testenv.Run(t, dir, "env", "GOOS=linux", "GOARCH=amd64", "go", "build", "-ldflags=-w", "-o", "app", "a.go")
	w := newWorkbench(t, "x86_64")
	at := w.mapFile(image.Binary, 0, filepath.Join(dir, "app"))
	want := []uint64{at["runtime.asyncPreempt.abi0"], at["main.leaf"], at["main.main"] + 20}
	pcs, _ := w.Unwind(w.space, amd64At(want[0], want[1]+1, want[2]+1), 0)
	testenv.Equal(t, "stack", pcs, want)
}

// ehFrame describes x86-64 code of that size which comes just before it, and keeps
// its return address some words up the stack.
func ehFrame(codeSize int32, words byte) []byte {
	const defCFA, savedReturn, cieSize = 0x0c, 0x80 | 16, 24
	cie := []byte{cieSize - 4, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1b, defCFA, 7, 8 * (words + 1), savedReturn, 1, 0, 0}
	section, _ := binary.Append(cie, binary.LittleEndian, []int32{16, cieSize + 4, -((codeSize+7)&^7 + cieSize + 8), codeSize, 0})
	return section
}

func TestGeneratedCodeIsUnwoundByTheTableOfItsTime(t *testing.T) {
	layout := jit.NewLayout([]jit.Code{
		{Start: 0x1000, Size: 13, Name: "first", Time: 10, Frames: ehFrame(13, 0)},
		{Start: 0x1000, Size: 32, Name: "second", Time: 20, Frames: ehFrame(32, 1)},
	})
	for _, c := range []struct {
		timed      bool
		time, want uint64
	}{{true, 15, 0x5000}, {true, 25, 0x6000}, {false, 15, 0x6000}} {
		w := newWorkbench(t, "x86_64")
		w.mapImage(image.JIT, 0, Sources{JIT: layout, Timed: c.timed})
		pcs, cause := w.Unwind(w.space, amd64At(0x1004, 0x5000, 0x6000), c.time)
		testenv.Equal(t, "stack", pcs, []uint64{0x1004, c.want - 1})
		testenv.Equal(t, "cause", cause, Complete)
	}
}
