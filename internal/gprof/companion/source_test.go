package companion

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"hash/crc32"
	"testing"

	"github.com/mkgmon/mkgmon/gmon"
	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func withSource(t testing.TB, target symtab.Target, start uint64) (bare, full []byte) {
	t.Helper()
	table := &symtab.Table{Target: target, Funcs: []symtab.Func{
		{Vaddr: start, Size: 16, Name: "plain"}, {Vaddr: start + 16, Size: 16, Name: "step"}, {Vaddr: start + 64, Size: 16, Name: "step"},
	}}
	bare = Build(table)
	full, err := WithSource(blob.Bytes(bare), start, []SourceFunc{
		{start + 16, start + 32, "step", "a.c", []SourceLine{{start + 16, "/a.c", 700}, {start + 20, "/b\n.h", 2}}},
		{start + 64, start + 80, "step", "b.c", []SourceLine{{start + 64, "/b.c", 9}}},
	}).ReadAll(MaxBytes)
	testenv.Check(t, err)
	return bare, full
}

func TestGprofReadsLinesForEveryTarget(t *testing.T) {
	for target, start := range map[symtab.Target]uint64{
		symtab.DefaultTarget: 0xffffffff81000000,
		{Class: elf.ELFCLASS32, Data: elf.ELFDATA2LSB, Machine: elf.EM_386}:     0xc0000000,
		{Class: elf.ELFCLASS64, Data: elf.ELFDATA2LSB, Machine: elf.EM_AARCH64}: 0,
		{Class: elf.ELFCLASS64, Data: elf.ELFDATA2MSB, Machine: elf.EM_S390}:    0x1000,
		{Class: elf.ELFCLASS32, Data: elf.ELFDATA2MSB, Machine: elf.EM_PPC}:     0x1000,
	} {
		_, full := withSource(t, target, start)
		symbols := testenv.WriteFile(t, t.TempDir(), "app.sym", full)
		p := &gmon.Profile{Target: gmon.Target{WordSize: target.WordSize(), Order: target.ByteOrder()}, Rate: 1, Dimension: "samples"}
		for i, at := range []uint64{2, 18, 20, 40, 78} {
			p.Bins = append(p.Bins, gmon.Bin{Vaddr: start + at, Count: 1 << i})
		}
		_, err := gmon.WriteFile(symbols+".gmon", p)
		testenv.Check(t, err)
		testenv.Equal(t, target.Machine.String(), testenv.GprofLineCounts(t, symbols, symbols+".gmon"), map[string]uint64{
			"plain": 1, "step@a.c (a.c:700)": 2, `step@a.c (b\n.h:2)`: 4, symtab.Unknown: 8, "step@b.c (b.c:9)": 16,
		})
	}
}

func TestSourceComesOffAgainAndNoDamagePasses(t *testing.T) {
	bare, full := withSource(t, symtab.DefaultTarget, 0x1000)
	for _, file := range [][]byte{bare, full} {
		back, err := WithoutSource(blob.Bytes(file)).ReadAll(MaxBytes)
		testenv.Check(t, err)
		testenv.Equal(t, "the companion", back, bare)
	}
	for i := range full {
		damaged := bytes.Clone(full)
		damaged[i] ^= 1
		back, err := WithoutSource(blob.Bytes(damaged)).ReadAll(MaxBytes)
		if err == nil && bytes.Equal(back, bare) {
			t.Errorf("a change in byte %d goes unnoticed", i)
		}
	}
}

// FuzzSource mends the checksum, which would stop every other input at once.
func FuzzSource(f *testing.F) {
	bare, full := withSource(f, symtab.DefaultTarget, 0x1000)
	f.Add(full[:len(full)-4-len(undoMagic)])
	f.Add(bare)
	f.Fuzz(func(t *testing.T, data []byte) {
		sealed := append(binary.LittleEndian.AppendUint32(bytes.Clone(data), crc32.ChecksumIEEE(data)), undoMagic...)
		back, err := WithoutSource(blob.Bytes(sealed)).ReadAll(MaxBytes)
		if err == nil && len(back) > len(data) {
			t.Errorf("%d bytes came from %d", len(back), len(data))
		}
		funcs := []SourceFunc{{0x1010, 0x1020, "step", "a.c", []SourceLine{{0x1010, "a.c", 1}}}}
		added, err := WithSource(blob.Bytes(data), 0x1000, funcs).ReadAll(MaxBytes)
		if err != nil {
			return
		}
		back, err = WithoutSource(blob.Bytes(added)).ReadAll(MaxBytes)
		testenv.Check(t, err)
		testenv.Equal(t, "the companion", back, data)
	})
}
