package symtab

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func sample() *Table {
	return &Table{
		Target: DefaultTarget, Segments: []Segment{{FileOff: 0x100, Vaddr: 0x1100, Size: 0x100}},
		Anchors: map[image.Anchor]uint64{image.LoadBase: 0x1000}, Funcs: []Func{{0x1100, 0x10, "f"}, {0x1120, 1, "g"}},
	}
}

func TestAnOffsetLeadsToItsFunction(t *testing.T) {
	table := sample()
	for _, c := range []struct {
		anchor image.Anchor
		offset uint64
		want   string
	}{
		{image.FileStart, 0x100, "f"}, {image.FileStart, 0x10f, "f"}, {image.FileStart, 0x110, "gap"}, {image.FileStart, 0x200, "nowhere"},
		{image.LoadBase, 0x120, "g"}, {image.AddressZero, 0x1120, "g"}, {image.AddressZero, 0x10ff, "gap"}, {image.Unanchored, 0x1120, "nowhere"},
	} {
		got := "nowhere"
		if _, i, ok := table.Locate(c.anchor, c.offset); ok {
			got = "gap"
			if i >= 0 {
				got = table.Funcs[i].Name
			}
		}
		testenv.Equal(t, fmt.Sprint(c), got, c.want)
	}
}

func TestAReturnThatNoCallPrecedesStaysInItsTrampoline(t *testing.T) {
	table := &Table{Funcs: []Func{{0x100, 0x10, "dies"}, {0x110, 0x10, "f"}, {0x120, 8, "ret_fast_syscall"}, {0x130, 8, "__restore_rt"}}}
	for offset, want := range map[uint64]string{0x10f: "dies 10f", 0x11e: "f 11e", 0x11f: "ret_fast_syscall 120", 0x12f: "__restore_rt 130"} {
		vaddr, i, _ := table.Locate(image.AddressZero, offset)
		testenv.Equal(t, "frame", fmt.Sprintf("%s %x", table.Funcs[i].Name, vaddr), want)
	}
}

func TestAStoredTableComesBackFromMemoryAndFromDisk(t *testing.T) {
	for _, memory := range []int64{1, 1 << 20} {
		table := sample()
		table.Funcs[0].Name = "a\x00b"
		load, err := table.Store(&blob.Spool{Memory: memory})
		testenv.Check(t, err)
		table.Funcs[0].Name = "a?b"
		for range 2 {
			back, err := load()
			testenv.Check(t, err)
			testenv.Equal(t, "the table", *back, *table)
			runtime.GC()
		}
	}
}

func TestEveryPartOfATableTellsItFromAnother(t *testing.T) {
	for what, change := range map[string]func(*Table){
		"nothing":   func(*Table) {},
		"target":    func(t *Table) { t.Target.Machine++ },
		"a segment": func(t *Table) { t.Segments[0].Vaddr++ },
		"an anchor": func(t *Table) { t.Anchors[image.LoadBase]++ },
		"a size":    func(t *Table) { t.Funcs[1].Size++ },
		"a name":    func(t *Table) { t.Funcs[1].Name = "h" },
	} {
		other := sample()
		change(other)
		testenv.Equal(t, what, sample().Equal(other), what == "nothing")
		testenv.Equal(t, what, sample().Digest() == other.Digest(), what == "nothing")
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(sample().AppendAddresses(nil), sample().AppendNames(nil))
	f.Fuzz(func(t *testing.T, addresses, names []byte) {
		if table, err := Decode(DefaultTarget, addresses, names); err == nil {
			back, err := Decode(DefaultTarget, table.AppendAddresses(nil), table.AppendNames(nil))
			testenv.Check(t, err)
			testenv.Equal(t, "the same table", back.Equal(table), true)
		}
	})
}
