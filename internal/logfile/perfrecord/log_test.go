package perfrecord_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/mkgmon/mkgmon/internal/base/limit"
	"github.com/mkgmon/mkgmon/internal/logfile/perfrecord"
	"github.com/mkgmon/mkgmon/internal/testkit/synth"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
	"github.com/mkgmon/mkgmon/process"
)

// Without a queue there is one buffer, so reading on overwrites a record's header.
func TestARecordThatStraddlesTwoReadsKeepsItsHeader(t *testing.T) {
	const futureType, records = 60, 2000
	log := synth.NewPerf()
	for misc := range records {
		log.Record(futureType, misc, 7, make([]byte, 1000))
	}
	opened, err := perfrecord.OpenPipe(bytes.NewReader(log.Pipe()), limit.Set{})
	testenv.Check(t, err)
	seen := 0
	testenv.Check(t, opened.Scan(nil, func(item *perfrecord.Item) error {
		if item.Type == futureType {
			testenv.Equal(t, "misc", int(item.Misc), seen)
			seen++
		}
		return nil
	}))
	testenv.Equal(t, "records", seen, records)
}

// scan lists the records that are not about the header, a sample with the index of its event.
func scan(data []byte, threads ...io.Reader) (*perfrecord.Header, string, error) {
	log, err := perfrecord.Open(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), threads, limit.Set{})
	if err != nil {
		return nil, "", err
	}
	var seen []string
	err = log.Scan(nil, func(item *perfrecord.Item) error {
		if item.Type == perfrecord.TypeSample {
			seen = append(seen, fmt.Sprint(item.File, "#", item.Attr))
		} else if !item.Type.UpdatesHeader() {
			seen = append(seen, item.Type.String())
		}
		return nil
	})
	return log.Header, strings.Join(seen, " "), err
}

func twoEvents() *synth.Perf { return synth.NewPerf(synth.CPUClock, synth.PageFaults) }

// oneSample is the bytes of a sample of the second event.
func oneSample() []byte {
	return twoEvents().Take(synth.Sample{Event: 1}).Pipe()[len(twoEvents().Pipe()):]
}

func record(kind perfrecord.Type, body ...byte) []byte {
	return append(binary.LittleEndian.AppendUint64(nil, uint64(kind)|uint64(8+len(body))<<48), body...)
}

func TestAFileAndAPipeSayTheSame(t *testing.T) {
	id := bytes.Repeat([]byte{0xab}, 20)
	log := twoEvents().BuildID("/bin/app", fmt.Sprintf("%x", id)).Exec(7, "app").Take(synth.Sample{Event: 1}).Sample(7, 1)
	log.Host, log.CPUID = "web1", "GenuineIntel-6-55"
	for _, data := range [][]byte{log.Bytes(), log.Pipe()} {
		h, seen, err := scan(data)
		testenv.Check(t, err)
		h.BindNames()
		testenv.Equal(t, "records", seen, "COMM #1 #0")
		testenv.Equal(t, "header", []string{h.Host, h.Arch, h.CPUID, h.Attrs[1].Name()}, []string{"web1", "x86_64", log.CPUID, "page-faults"})
		testenv.Equal(t, "build IDs", h.BuildIDs, []perfrecord.BuildID{{Misc: synth.User, ID: id, Path: "/bin/app"}})
	}
}

func TestNoCutOfAFilePassesForWhole(t *testing.T) {
	whole := twoEvents().Sample(7, 1).Sample(7, 2).Bytes()
	for size := range whole {
		h, _, err := scan(whole[:size])
		if _, isDamage := errors.AsType[*process.DamageError](err); err == nil || isDamage != (h != nil) {
			t.Errorf("%d of %d bytes gave %v", size, len(whole), err)
		}
	}
}

func TestADamagedHeaderSaysWhatIsWrong(t *testing.T) {
	for offset, want := range map[int]string{8: "impossible header size", 32: "describes no events", 40: "cannot start at", 48: "unfinished"} {
		data := twoEvents().Sample(7, 1).Bytes()
		data = data[:binary.LittleEndian.Uint64(data[40:])+binary.LittleEndian.Uint64(data[48:])] // to the end of the records
		clear(data[offset:][:8])
		_, _, err := scan(data)
		testenv.Contains(t, fmt.Sprint(err), want)
	}
}

func TestRecordsAreFramedOrTheDamageIsNamed(t *testing.T) {
	sample, stranger := oneSample(), oneSample()
	stranger[perfrecord.HeaderSize] = 99
	for _, c := range []struct {
		tail         []byte
		want, damage string
	}{
		{slices.Concat(record(perfrecord.TypeAuxtrace, 3, 0, 0, 0, 0, 0, 0, 0), []byte("aux"), sample), "#1 AUXTRACE #1", ""},
		{slices.Concat(record(200, 1, 2, 3, 4), sample), "#1 TYPE_200 #1", ""},
		{stranger, "#1 #-1", ""},
		{make([]byte, 8), "#1", "not a record (type 0, size 0)"},
		{record(perfrecord.TypeMmap2, make([]byte, 48)...), "#1", "MMAP2 record too short"},
		{record(perfrecord.TypeSample, sample[8:40]...), "#1", "SAMPLE record too short"},
		{sample[:20], "#1", "the log is cut short"},
	} {
		sound := append(twoEvents().Pipe(), sample...)
		_, seen, err := scan(slices.Concat(sound, c.tail))
		testenv.Equal(t, "records", seen, c.want)
		if c.damage == "" {
			testenv.Check(t, err)
		} else {
			testenv.Equal[error](t, "damage", err, &process.DamageError{Record: 9, Offset: int64(len(sound)), Cause: c.damage})
		}
	}
}

// perf -z writes one zstd frame that it never closes, and cuts it anywhere.
func TestCompressedRecordsComeInStepWithTheRoundsBetweenThem(t *testing.T) {
	var frame bytes.Buffer
	encoder, err := zstd.NewWriter(&frame, zstd.WithEncoderConcurrency(1))
	testenv.Check(t, err)
	log, plain := twoEvents().Pipe(), bytes.Repeat(oneSample(), 3)
	for part := range slices.Chunk(plain, len(plain)/2) {
		_, err := encoder.Write(part)
		testenv.Check(t, errors.Join(err, encoder.Flush()))
		log = slices.Concat(log, record(perfrecord.TypeCompressed, frame.Bytes()...), record(perfrecord.TypeFinishedRound))
		frame.Reset()
	}
	_, seen, err := scan(log)
	testenv.Check(t, err)
	testenv.Equal(t, "records", seen, "COMPRESSED #1 FINISHED_ROUND COMPRESSED #1 #1 FINISHED_ROUND")
}

func TestDamageEndsOnlyTheThreadsFileThatHasIt(t *testing.T) {
	log := twoEvents().Exec(7, "app")
	log.FromThreads = true
	_, _, err := scan(log.Bytes())
	testenv.Contains(t, fmt.Sprint(err), "name the directory")

	_, seen, err := scan(log.Bytes(), bytes.NewReader(oneSample()[:20]), bytes.NewReader(oneSample()))
	testenv.Equal(t, "records", seen, "COMM data.1#1")
	testenv.Equal[error](t, "damage", err, &process.DamageError{File: "data.0", Record: 1, Cause: "the log is cut short"})
}
