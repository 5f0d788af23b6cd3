package pmcrecord

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/base/wire"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// stale is what the kernel leaves in padding: whatever its buffer held.
const stale = 0xa5a5a5a5

// record lays out a record from words of 32 bits, apart from the tables under
// test. The tail is padded with stale bytes.
func record(f Format, number uint8, stamp uint64, tail string, words ...uint32) []byte {
	head := make([]byte, 12)
	if f.Major >= 9 {
		head = make([]byte, 16)
		f.Put(head[8:], 8, stamp)
	}
	body := make([]byte, 4*len(words))
	for i, word := range words {
		f.Put(body[4*i:], 4, uint64(word))
	}
	data := slices.Concat(head, body, []byte(tail+strings.Repeat("\xa5", -len(tail)&3)))
	f.Put(data, 4, 0xee<<24|uint64(number)<<16|uint64(len(data)))
	return data
}

func describe(f Format, r *Record) string {
	text := r.Type.String()
	for _, field := range r.Layout {
		switch {
		case field == Pad:
		case field < Pad:
			text += fmt.Sprintf(" %v=%s", field, field.Format(r.Values[field]))
		case field == Chain:
			text += fmt.Sprintf(" %x", f.AppendAddresses(nil, r.Chain))
		default:
			text += " " + string(r.Text)
		}
	}
	return text
}

// The words are in the order of hwpmc_logging.c, which puts the low half of a long value first.
func TestRecordsAreLaidOutAsTheKernelWritesThem(t *testing.T) {
	for _, c := range []struct {
		major, wordSize int
		number          uint8
		words           []uint32
		tail, want      string
	}{
		{1, 4, 0, nil, "", "CLOSELOG"},
		{1, 4, 3, []uint32{1, 2, 3, 4}, "/a\x00", "MAPPINGCHANGE kind=1 start=0x2 end=0x3 pid=4 /a"},
		{1, 8, 4, []uint32{1, 2, 3, 4, 1}, "", "PCSAMPLE pid=1 pc=0x300000002 pmcid=0x4 usermode=1"},
		{3, 8, 5, []uint32{1, 2, 3}, "", "PMCALLOCATE pmcid=0x1 event=0x2 flags=0x3"},
		{3, 8, 9, []uint32{1, 2, 3, 4}, "/a\x00", "PROCEXEC pid=1 entry=0x300000002 pmcid=0x4 /a"},
		{3, 8, 14, []uint32{0xffffffff, 2, 3}, "kernel\x00", "MAP_IN pid=-1 start=0x300000002 kernel"},
		{3, 4, 15, []uint32{1, 2, 3}, "", "MAP_OUT pid=1 start=0x2 end=0x3"},
		{3, 4, 16, []uint32{1, 2, 1, 4, 5}, "", "CALLCHAIN pid=1 pmcid=0x2 cpuflags=0x1 [4 5]"},
		{3, 8, 18, []uint32{1}, "", "UNKNOWN"},
		{9, 8, 1, nil, "", "CLOSELOG"},
		{9, 8, 4, []uint32{1}, "", "UNKNOWN"},
		{9, 4, 5, []uint32{1, 2, 3, stale, 5, 1}, "", "PMCALLOCATE pmcid=0x1 event=0x2 flags=0x3 rate=4294967301"},
		{9, 8, 9, []uint32{1, 2, 3, 4}, "/a\x00", "PROCEXEC pid=1 pmcid=0x2 entry=0x400000003 /a"},
		{10, 8, 9, []uint32{1, 2, 3, 4, 5, 6}, "/a\x00", "PROCEXEC pid=1 pmcid=0x2 base=0x400000003 dyn=0x600000005 /a"},
		{10, 8, 11, []uint32{1, 2}, "a later field", "PROCFORK oldpid=1 newpid=2"},
		{10, 8, 12, []uint32{1}, "", "SYSEXIT pid=1"},
		{10, 4, 14, []uint32{1, stale, 2}, "/a\x00", "MAP_IN pid=1 start=0x2 /a"},
		{10, 8, 15, []uint32{1, stale, 2, 3, 4, 5}, "", "MAP_OUT pid=1 start=0x300000002 end=0x500000004"},
		{10, 8, 16, []uint32{1, 2, 3, 0x50001, 6, 7}, "", "CALLCHAIN pid=1 tid=2 pmcid=0x3 cpuflags=0x50001 [700000006]"},
		{10, 8, 17, []uint32{1, 2, 3, stale, 4, 0}, "clock.hard\x00", "PMCALLOCATEDYN pmcid=0x1 event=0x2 flags=0x3 rate=4 clock.hard"},
		{10, 8, 17, []uint32{1, 2, 3, stale}, "clock.hard\x00", "PMCALLOCATEDYN pmcid=0x1 event=0x2 flags=0x3 clock.hard"},
		{10, 8, 18, []uint32{1, 2, 3, stale}, "idle\x00", "THR_CREATE tid=1 pid=2 flags=0x3 idle"},
		{10, 8, 20, []uint32{1, 2}, "init\x00", "PROC_CREATE pid=1 flags=0x2 init"},
		{10, 8, 11, []uint32{1}, "", "too short"},
		{10, 8, 16, []uint32{1, 2, 3, 0, 6}, "", "too short"},
	} {
		for _, order := range []wire.Order{{}, {Big: true}} {
			f, got := Format{order, c.major, c.wordSize}, "too short"
			var r Record
			if f.Decode(record(f, c.number, 0, c.tail, c.words...), &r) {
				got = describe(f, &r)
				testenv.Equal(t, got+": number", r.Type == Unknown || f.Number(r.Type) == c.number, true)
			}
			testenv.Equal(t, fmt.Sprint(f), got, c.want)
		}
	}
}

func TestRegistersInAMultipartChainAreNotFrames(t *testing.T) {
	const op, fetch = 0x0001_0303, 0x0001_0302 // a part of three slots, and then the chain
	f := Format{Major: 10, WordSize: 8}
	for name, c := range map[string]struct {
		slots []uint64
		want  string
	}{
		"a valid op":               {[]uint64{op, 1 << 18, 0xaa, 0, 0xc1, 0xc2}, "[c1 c2] aa"},
		"an op without an address": {[]uint64{op, 1 << 18, 0xaa, 1 << 38, 0xc1}, "[c1] 0"},
		"a valid fetch":            {[]uint64{fetch, 1 << 49, 0, 0xbb, 0xc1}, "[c1] bb"},
		"an invalid fetch":         {[]uint64{fetch, 0, 0, 0xbb, 0xc1}, "[c1] 0"},
		"a part that is cut short": {[]uint64{op, 1 << 18}, "[] 0"},
		"no descriptor":            {nil, "[] 0"},
	} {
		r := Record{Chain: make([]byte, 8*len(c.slots))}
		r.Values[CPUFlags] = 2
		for i, slot := range c.slots {
			f.Put(r.Chain[8*i:], 8, slot)
		}
		frames, tagged := f.Frames(&r)
		testenv.Equal(t, name, fmt.Sprintf("%x %x", f.AppendAddresses(nil, frames), tagged), c.want)
	}
}
