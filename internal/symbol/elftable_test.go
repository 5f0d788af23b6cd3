package symbol

import (
	"testing"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/symbol/locate"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestEachAddressGetsOneName(t *testing.T) {
	list := candidates{
		{vaddr: 0x10, size: 0x30, name: "__alias", global: true}, {vaddr: 0x10, size: 0x30, name: "outer", global: true},
		{vaddr: 0x10, size: 0x30, name: "weak", weak: true}, {vaddr: 0x18, size: 0xe8, name: "label", unsized: true},
		{vaddr: 0x20, size: 8, name: "inner"}, {vaddr: 0x50, size: 0xb0, name: "unsized", unsized: true},
	}
	funcs, _ := list.funcs()
	testenv.Equal(t, "functions", funcs, []symtab.Func{
		{Vaddr: 0x10, Size: 0x10, Name: "outer"}, {Vaddr: 0x20, Size: 8, Name: "inner"}, {Vaddr: 0x28, Size: 0x18, Name: "outer"}, {Vaddr: 0x50, Size: 0xb0, Name: "unsized"},
	})
}

// FuzzELF covers symbols, PLT stubs and DWARF: a broken file may cost only its own names.
func FuzzELF(f *testing.F) {
	f.Add(testenv.ReadFile(f, testenv.Testdata("demo", "demo")))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		testenv.WriteFile(t, dir, "app", data)
		r, err := NewResolver(t.Context(), locate.Options{Sysroot: dir})
		testenv.Check(t, err)
		defer r.Close()
		var locations []*profile.Location
		for offset := uint64(0); offset < 0x800; offset += 0x20 {
			locations = append(locations, &profile.Location{Offset: offset})
		}
		named, err := r.Name(t.Context(), locate.Request{Identity: image.Identity{Path: "/app"}}, false)
		testenv.Check(t, err)
		r.AddLines(named, locations)
		table, err := named.Image.Table()
		testenv.Check(t, err)
		checkTable(t, table)
	})
}

func TestAFunctionWithoutASizeKeepsItsLabels(t *testing.T) {
	asm, crt := new("b.asm"), new("crtstuff.c")
	list := candidates{
		{vaddr: 0x10, name: "frame_dummy", isFunc: true, file: crt}, {vaddr: 0x20, name: "untyped", isLabel: true},
		{vaddr: 0x30, name: "gas", isFunc: true, global: true}, {vaddr: 0x34, name: "loop", isLabel: true}, {vaddr: 0x38, name: "done", isLabel: true},
		{vaddr: 0x40, name: "nasm", isFunc: true, global: true}, {vaddr: 0x44, name: "nasm.rows", isLabel: true, file: asm},
		{vaddr: 0x50, name: "nasm.end", isLabel: true, file: asm}, {vaddr: 0x50, name: "aid", isLabel: true, file: asm},
		{vaddr: 0x54, name: "aid.next", isLabel: true, file: asm},
	}
	for i := range list {
		list[i].size, list[i].unsized = 0x60-list[i].vaddr, true
	}
	funcs, _ := list.funcs()
	testenv.Equal(t, "functions", funcs, []symtab.Func{
		{Vaddr: 0x10, Size: 0x10, Name: "frame_dummy"}, {Vaddr: 0x20, Size: 0x10, Name: "untyped"}, {Vaddr: 0x30, Size: 0x10, Name: "gas"},
		{Vaddr: 0x40, Size: 0x10, Name: "nasm"}, {Vaddr: 0x50, Size: 0x10, Name: "aid"},
	})
}
