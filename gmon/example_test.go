package gmon_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"

	"github.com/mkgmon/mkgmon/gmon"
)

// A count past 65535 survives, though each counter has 16 bits.
func Example() {
	dir, err := os.MkdirTemp("", "gmon")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)

	path, target := filepath.Join(dir, "gmon.out"), gmon.Target{WordSize: 8, Order: binary.LittleEndian}
	lost, err := gmon.WriteFile(path, &gmon.Profile{Target: target, Rate: 1000, Dimension: "seconds", Bins: []gmon.Bin{{Vaddr: 0x1040, Count: 100_000}}})
	if err != nil {
		panic(err)
	}
	p, err := gmon.ReadFile(path, target)
	if err != nil {
		panic(err)
	}
	fmt.Printf("%d at %#x, %d lost\n", p.Bins[0].Count, p.Bins[0].Vaddr, lost)
	// Output: 100000 at 0x1040, 0 lost
}
