package companion

import (
	"cmp"
	"debug/elf"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/mkgmon/mkgmon/gmon"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestGprofChargesEveryByteToItsOwnFunction(t *testing.T) {
	for seed, target := range []symtab.Target{symtab.DefaultTarget, {Class: elf.ELFCLASS32, Data: elf.ELFDATA2LSB, Machine: elf.EM_386}, {Class: elf.ELFCLASS64, Data: elf.ELFDATA2MSB, Machine: elf.EM_S390}, {Class: elf.ELFCLASS32, Data: elf.ELFDATA2MSB, Machine: elf.EM_PPC}} {
		random, table := rand.New(rand.NewPCG(uint64(seed), 0)), &symtab.Table{Target: target}
		start := []uint64{0xffffffff81000000, 0, 0x1001, 0xc0000000}[seed]
		end := start
		for i := range 300 {
			f := symtab.Func{Vaddr: end + random.Uint64N(2)*random.Uint64N(9), Size: 1 + random.Uint64N(33), Name: fmt.Sprintf("f%d.cold <a b>", i)}
			table.Funcs, end = append(table.Funcs, f), f.Vaddr+f.Size
		}
		p := &gmon.Profile{Target: gmon.Target{WordSize: target.WordSize(), Order: target.ByteOrder()}, Rate: 1, Dimension: "samples"}
		want, cells := map[string]uint64{}, NewCells(table)
		for vaddr := start; vaddr < end+9; vaddr++ {
			i, inFunc := table.Find(vaddr)
			p.Bins = append(p.Bins, gmon.Bin{Vaddr: cells.Of(vaddr), Count: 40_000})
			if inFunc {
				want[table.Funcs[i].Name] += 40_000
			} else {
				want[symtab.Unknown] += 40_000
			}
		}
		slices.SortFunc(p.Bins, func(a, b gmon.Bin) int { return cmp.Compare(a.Vaddr, b.Vaddr) })

		symbols := testenv.WriteFile(t, t.TempDir(), "app.sym", Build(table))
		_, err := gmon.WriteFile(symbols+".gmon", p)
		testenv.Check(t, err)
		testenv.Equal(t, target.Machine.String(), testenv.GprofCounts(t, symbols, symbols+".gmon"), want)
		back, err := Parse(Build(table))
		testenv.Check(t, err)
		testenv.Equal(t, "the table, read back", back, table)
	}
}
