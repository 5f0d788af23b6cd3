package process_test

import (
	"fmt"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/process"
)

// A child keeps its parent's mappings, also for samples that trail its exit.
func Example() {
	table := process.NewTable()
	for _, e := range []process.Event{
		{Kind: process.Map, Mode: process.User, PID: 7, Mapping: process.Mapping{Start: 0x55000, Len: 0x2000, Offset: 0x1000, Image: image.Identity{Path: "/bin/app"}}},
		{Kind: process.Fork, PID: 8, TID: 8, ParentPID: 7, ParentTID: 7},
		{Kind: process.Exit, PID: 8, TID: 8},
	} {
		table.Apply(&e)
	}
	const pc = 0x55040
	space, _ := table.Thread(8, 8)
	region := space.Find(pc)
	fmt.Printf("%s at file offset %#x\n", table.Images().Identity(region.Image).Path, pc-region.Bias)
	// Output: /bin/app at file offset 0x1040
}
