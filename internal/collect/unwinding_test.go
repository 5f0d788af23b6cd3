package collect

import (
	"encoding/binary"
	"runtime"
	"testing"

	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/testkit/synth"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// The log is long enough for its buffers to be used again, and its code comes and goes.
func TestEachSampleGetsItsOwnStackOnAnyNumberOfCores(t *testing.T) {
	const code, stackAddr, samples, mappedEvery = 0x10000, 0x7000_0000, 3000, 1000
	log := synth.NewPerf(synth.Event{Name: "cycles", RegMask: 1<<6 | 1<<7 | 1<<8})
	var want [][]uint64
	for i := range uint64(samples) {
		if i%mappedEvery == 0 {
			log.Map(7, code, code*samples, "[data]").Map(7, code*(1+i/mappedEvery), code, "//anon")
		}
		pc := code*(1+i/mappedEvery) + 2*i
		stack := make([]byte, 8<<10) // with one frame record
		binary.LittleEndian.PutUint64(stack[8:], pc+2)
		sample := synth.Sample{Mode: synth.User, PID: 7, PC: pc, Period: 1, Regs: []uint64{stackAddr, stackAddr, pc}, Stack: stack}
		if i%7 == 0 { // which needs no unwinding, and must keep its turn
			sample.Chain = []uint64{synth.UserFrames, pc, pc + 2}
		}
		if log.Take(sample); i%50 == 0 {
			log.Round()
		}
		want = append(want, []uint64{pc + 1, pc})
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, cores := range []int{1, 8} {
		runtime.GOMAXPROCS(cores)
		p := convertLog(t, log.Pipe(), Filter{})
		var stacks, got [][]uint64
		testenv.Check(t, p.Events[0].EachStack(func(s profile.Stack) {
			var offsets []uint64
			for _, id := range s.Frames {
				offsets = append(offsets, p.Locations[id].Offset)
			}
			stacks = append(stacks, offsets)
		}))
		testenv.Check(t, p.Events[0].EachSample(func(s profile.Sample) { got = append(got, stacks[s.Stack]) }))
		testenv.Equal(t, "stacks", got, want)
	}
}
