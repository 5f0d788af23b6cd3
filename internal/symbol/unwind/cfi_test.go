package unwind

import (
	"bytes"
	"debug/elf"
	"testing"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func FuzzFrames(f *testing.F) {
	demo, err := elf.Open(testenv.Testdata("demo", "demo"))
	testenv.Check(f, err)
	defer demo.Close()
	section, err := demo.Section(".eh_frame").Data()
	testenv.Check(f, err)
	f.Add(section, make([]byte, 64), true)
	f.Add(section, bytes.Repeat([]byte{8, 0x10, 0, 0, 0, 0, 0, 0}, 8), false)

	f.Fuzz(func(t *testing.T, section, stack []byte, isEH bool) {
		const stackAddr = 0x1000
		all := newFrames(section, 0x200000, isEH)
		for _, s := range all.index[:min(len(all.index), 16)] {
			last := s.start + uint64(s.size) - 1
			e, ok := all.find(last)
			if !ok {
				continue
			}
			for _, m := range []*machine{&amd64, &arm64} {
				th := thread{machine: m, at: last, stack: stack, stackAddr: stackAddr}
				th.setRegister(m.sp, stackAddr, true)
				th.setRegister(m.fp, stackAddr+8, true)
				var r row
				if e.rowAt(last, &r); th.follow(&r) == Complete && !r.isSignalFrame && th.values[m.sp] < stackAddr {
					t.Errorf("the caller's frame is at %#x, below its callee's", th.values[m.sp])
				}
			}
		}
	})
}
