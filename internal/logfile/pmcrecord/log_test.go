package pmcrecord

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/base/wire"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
	"github.com/mkgmon/mkgmon/process"
)

var amd64 = Format{Major: 10, WordSize: 8}

func field64(text string) string { return text + strings.Repeat("\x00", 64-len(text)) }

// initialize returns a first record whose timespec has 16 bytes, as on all but i386.
func initialize(f Format, cpuType uint32, cpuid string) []byte {
	version := uint32(f.Major) << 24
	if f.Major < 9 {
		return record(f, 2, 0, "", version, cpuType)
	}
	return record(f, 3, 1, field64(cpuid), version, cpuType, 0, 0, 0, 0, 0, 0)
}

func open(parts ...[]byte) (*Log, error) {
	data := slices.Concat(parts...)
	return Open(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), 0, 0)
}

func TestTheFirstDecisiveRecordGivesTheWordSize(t *testing.T) {
	for _, c := range []struct {
		major, wordSize int
		number          uint8
		words           []uint32
		tail            string
	}{
		{1, 4, 4, []uint32{1, 2, 3, 1}, ""}, {1, 8, 4, []uint32{1, 2, 0, 3, 1}, ""},
		{3, 4, 15, []uint32{1, 2, 3}, ""}, {3, 8, 15, []uint32{1, 2, 0, 3, 0}, ""},
		{9, 4, 16, []uint32{1, 2, 3, 0, 4}, ""},
		{10, 4, 14, []uint32{1, stale, 0xc0000000}, "/boot/kernel/kernel\x00"},
		{10, 8, 14, []uint32{1, stale, 0x80200000, 0xffffffff}, "/boot/kernel/kernel\x00"},
		{10, 8, 14, []uint32{1, stale, 0x1000, 8}, "/lib/libc.so.7\x00"},
		{10, 8, 12, []uint32{1, stale}, ""}, // nothing decides
	} {
		for _, order := range []wire.Order{{}, {Big: true}} {
			f := Format{order, c.major, c.wordSize}
			l, err := open(initialize(f, 0, ""), record(f, 11, 2, "", 1, 2), record(f, c.number, 3, c.tail, c.words...))
			testenv.Check(t, err)
			testenv.Equal(t, fmt.Sprint(c), l.Format, f)
		}
	}
	l, err := open(record(amd64, 3, 1, field64("cpu"), 10<<24, 0, 0, 0, 1700000000, 5))
	testenv.Check(t, err)
	testenv.Equal(t, "i386", fmt.Sprintln(l.WordSize, l.Init.Seconds, l.Init.Nanos, l.CPU()), "4 1700000000 5 cpu\n")
}

func TestABadStartIsRefusedWithItsCause(t *testing.T) {
	for want, data := range map[string][]byte{
		"version 7 (0x07000000) is not one":    initialize(Format{Major: 7}, 0, ""),
		"not framed as in hwpmc log version 9": record(Format{Major: 3}, 2, 0, "", 9<<24, 0),
		"cut short within its first record":    initialize(amd64, 0, "")[:40],
		"offset 0x0: no INITIALIZE":            record(amd64, 11, 0, "", 1, 2),
	} {
		_, err := open(data)
		testenv.Contains(t, fmt.Sprint(err), want)
	}
}

func TestTheWrapperIsReadAndSkipped(t *testing.T) {
	block := func(kind byte, payload string) string {
		return string([]byte{kind, 0xa5, byte(len(payload)), 0}) + "junk" + payload
	}
	wrapper := []byte("LCMP\x00\x00\x01\x00" + block(1, field64("EPYC")+field64("15.0")+field64("0A0B")) +
		block(3, "leaves") + block(2, "somerateibs-op\x00") + block(0, ""))
	l, err := open(wrapper, initialize(amd64, 1, ""))
	testenv.Check(t, err)
	testenv.Equal(t, "wrapper", l.Wrapper, Wrapper{CPUBrand: "EPYC", Release: "15.0", KernelID: "0a0b", EventNames: []string{"ibs-op"}})
	testenv.Equal(t, "recognised", []bool{Sniff(wrapper), Sniff(initialize(amd64, 1, "")), Sniff([]byte("PERFILE2"))}, []bool{true, true, false})
	_, err = open(wrapper[:100])
	testenv.Equal(t, "cut short", errors.Is(err, errHeaderCut), true)
}

func TestDamageIsReportedByRecordAndOffsetAfterAllBeforeIt(t *testing.T) {
	chain := func(stamp uint64) []byte { return record(amd64, 16, stamp, "", 1, 2, 3, 0, 4, 5) }
	sound := slices.Concat(initialize(amd64, 0, ""), record(amd64, 15, 9, "", 1, 0, 2, 0, 3, 0), chain(8), chain(5), chain(7))
	for cause, tail := range map[string][]byte{
		"the log is cut short":                     chain(1)[:36],
		"not a record (header 0x00000000)":         make([]byte, 40),
		"CALLCHAIN record of impossible length 36": record(amd64, 16, 1, "", 1, 2, 3, 0, 4),
	} {
		l, err := open(sound, tail)
		testenv.Check(t, err)
		want := &process.DamageError{Record: 6, Offset: int64(len(sound)), Cause: cause}

		var offsets []int64
		err = l.Scan(nil, func(item *Item) error { offsets = append(offsets, item.Offset); return nil })
		testenv.Equal[error](t, "scanned", err, want)
		testenv.Equal(t, "offsets", offsets, []int64{0, 112, 152, 192, 232})

		var types []Type
		chunks, err := l.Index(120, func(r *Record) error { types = append(types, r.Type); return nil })
		testenv.Equal[error](t, "indexed", err, want)
		testenv.Equal(t, "visited", types, []Type{Initialize, MapOut})
		testenv.Equal(t, "chunks", chunks, []Chunk{{0, 152, 1}, {152, 272, 5}})
	}
}

func TestTheCPUModelIsWhatChoosesATableOfEvents(t *testing.T) {
	for _, c := range []struct {
		major       int
		cpuType     uint32
		cpuid, want string
	}{
		{10, 0x92, "GenuineIntel-6-4D-8", "GenuineIntel-6-4D"}, {10, 0x99, "GenuineIntel-6-55-7", "GenuineIntel-6-55-7"},
		{3, 0x8c, "", "INTEL_WESTMERE"}, {1, 3, "", "INTEL_P6"}, {3, 1, "", "AMD_K8"}, {9, 0x601, "", "ARMV8-0x601"},
	} {
		l, err := open(initialize(Format{Major: c.major}, c.cpuType, c.cpuid))
		testenv.Check(t, err)
		testenv.Equal(t, fmt.Sprint(c), l.CPUModel(), c.want)
	}
}

func TestOnlyACycleCounterOf32BitsWraps(t *testing.T) {
	const x86, powerPC, armv7 = 0x92, 0x300, 0x500
	for _, c := range []struct {
		wordSize   int
		cpuType    uint64
		firstStamp uint64
		want       bool
	}{{4, armv7, 5, true}, {4, armv7, 1 << 32, false}, {8, armv7, 5, false}, {4, x86, 5, false}, {4, powerPC, 5, false}} {
		l := Log{Format: Format{Major: 10, WordSize: c.wordSize}, firstStamp: c.firstStamp}
		l.Init.Values[CPUType] = c.cpuType
		testenv.Equal(t, fmt.Sprint(c), l.StampsWrap(), c.want)
	}
}

func TestARowOfAVendorsTableIsNeverGivenAName(t *testing.T) {
	for _, c := range []struct {
		major        int
		event, flags uint64
		want         string
	}{
		{10, 0x10000, 0, "INSTR_RETIRED_ANY true"}, {10, 0x10000, 0x200, "event-row-0x10000 false"},
		{9, 0x12, 0, "event-row-0x12 false"}, {3, 0x1000, 0, "TSC true"}, {1, 0x1000, 0, "event-0x1000 false"},
	} {
		r := Record{Type: Allocate}
		r.Values[Event], r.Values[Flags] = c.event, c.flags
		name, known := (&Format{Major: c.major}).EventName(&r)
		testenv.Equal(t, fmt.Sprint(c), fmt.Sprint(name, " ", known), c.want)
	}
}
