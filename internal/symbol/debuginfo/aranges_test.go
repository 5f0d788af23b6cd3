package debuginfo

import (
	"debug/elf"
	"slices"
	"testing"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/base/wire"
	"github.com/mkgmon/mkgmon/internal/testkit/elftest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func readFor(t *testing.T, f *image.File, function string) *File {
	t.Helper()
	symbols, err := f.ELF.Symbols()
	testenv.Check(t, err)
	at := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == function })
	debug, err := ReadFor(f, StreamsOf(f), "linux", []uint64{symbols[at].Value})
	testenv.Check(t, err)
	return debug
}

func TestOnlyTheUnitsOfTheAddressesAreInflated(t *testing.T) {
	d := elftest.New(t, map[string]string{"a.c": sources["a.c"], "b.c": "void third(void) {}", "c.c": "void fourth(void) {}"}, "gcc", "clang")
	d.Run(`clang -g -fPIC -c c.c; link() { gcc -O2 -g -gz -fPIC -shared -nostdlib "$@"; }
		link -o app a.c b.c c.o; link -m32 -o narrow a.c b.c; link -flto -c a.c; link -o late a.o b.c`)
	for _, name := range []string{"app", "narrow"} {
		whole, part := read(t, d.Open(name)), readFor(t, d.Open(name), "first")
		testenv.Equal(t, "units", len(part.Units), 1)
		testenv.Equal(t, "bytes", uint64(len(part.info)), whole.Units[0].end)
		testenv.Equal(t, "code", code(t, part.Units[0]), code(t, whole.Units[0]))
	}
	testenv.Equal(t, "units, for code that the index leaves out", len(readFor(t, d.Open("app"), "fourth").Units), 3)

	whole, part := read(t, d.Open("late")), readFor(t, d.Open("late"), "first")
	last := whole.Units[len(whole.Units)-1]
	testenv.Equal(t, "inflated at first", len(part.info) < len(whole.info), true)
	_, ok := part.entryAt(last.first)
	testenv.Equal(t, "an entry that is referred to further on", ok, true)
}

func FuzzAddressRanges(f *testing.F) {
	f.Add([]byte("\x14\x00\x00\x00\x02\x00\x07\x00\x00\x00\x04\x00\x00\x00\x00\x00\x10\x00\x00\x00\x08\x00\x00\x00"), uint64(0x12))
	f.Fuzz(func(t *testing.T, aranges []byte, vaddr uint64) {
		s := selectUnits(aranges, wire.Order{}, 1, []uint64{vaddr})
		testenv.Equal(t, "selects nothing", s.units != nil && len(s.units) == 0, false)
		for unit := range s.units {
			testenv.Equal(t, "ends after its units", s.end == 0 || s.end > unit, true)
		}
	})
}
