package dump_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/base/decompress"
	"github.com/mkgmon/mkgmon/internal/base/limit"
	"github.com/mkgmon/mkgmon/internal/logfile"
	"github.com/mkgmon/mkgmon/internal/logfile/pmcrecord"
	"github.com/mkgmon/mkgmon/internal/render/dump"
	"github.com/mkgmon/mkgmon/internal/testkit/synth"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func dumped(t *testing.T, data []byte, options dump.Options) string {
	t.Helper()
	log, err := logfile.Open(t.Context(), "-", logfile.Options{Stdin: bytes.NewReader(data)})
	testenv.Check(t, err)
	defer log.Close()
	var out strings.Builder
	testenv.Check(t, dump.Log(t.Context(), &out, log, options))
	return out.String()
}

func TestAnHwpmcLogIsPrintedAsPmcstatDoes(t *testing.T) {
	log := synth.NewPMC(pmcrecord.Format{Major: 10, WordSize: 8}).Map(7, 0x1000, "/lib/a\n.so").Sample(7, 0x1010, 0x1020).Exit(7)
	testenv.Equal(t, "text", dumped(t, log.Bytes(), dump.Options{}), `initlog   0xa000000 "INTEL_ATOM_SILVERMONT"
allocate  0x711 "INSTR_RETIRED_ANY" 0x0
map-in    7 0x1000 "/lib/a\n.so"
callchain 7 0x711 0 2 u
...       0x1010
...       0x1020
exit      7
`)
}

func TestAnOffCPUSampleShowsItsSleeper(t *testing.T) {
	log := synth.NewPerf(synth.Event{Name: "offcpu-time", Type: 1, Config: 10, HasRaw: true}).
		Take(synth.Sample{Raw: []uint64{8<<32 | 7, 2500, 2, synth.UserFrames, 0x10, 0}})
	for _, data := range [][]byte{log.Bytes(), log.Pipe()} {
		testenv.Contains(t, dumped(t, data, dump.Options{}), `event="offcpu-time"`, "sleeper_pid=7 sleeper_tid=8 asleep=2500 sleeper_chain=[0x10]")
	}
}

// asRecordsTSV spells a JSON line of dump as the corpus does.
func asRecordsTSV(t *testing.T, line string) string {
	decoder := json.NewDecoder(strings.NewReader(line))
	_, _ = decoder.Token()
	var cells []string
	for decoder.More() {
		key, _ := decoder.Token()
		var raw json.RawMessage
		testenv.Check(t, decoder.Decode(&raw))
		if cell := strings.NewReplacer(`"`, "", "[", "", "]", "").Replace(string(raw)); len(cells) < 4 {
			cells = append(cells, cell)
		} else {
			cells = append(cells, fmt.Sprint(key, "=", cell))
		}
	}
	cells[0], cells[1], cells[2] = cells[1], cells[2], cells[0]
	return strings.Join(cells, "\t")
}

// expectedRecords returns the lines of the table beside a log, which may be compressed.
func expectedRecords(t *testing.T, log string) []string {
	tables, _ := filepath.Glob(strings.TrimSuffix(log, "pmclog") + "records.tsv*")
	testenv.Equal(t, "tables of "+log, len(tables), 1)
	file, err := os.Open(tables[0])
	testenv.Check(t, err)
	defer file.Close()
	plain, err := decompress.Plain(file, limit.Set{})
	testenv.Check(t, err)
	text, err := io.ReadAll(plain)
	testenv.Check(t, err)
	return slices.Collect(strings.Lines(string(text)))
}

func TestHwpmcCorpusDecodesFieldForField(t *testing.T) {
	corpus := testenv.Shared(t, "corpus", "pmclog")
	synthetic, _ := filepath.Glob(corpus + "/*.pmclog")
	recorded, _ := filepath.Glob(corpus + "/real/*.pmclog")
	logs := slices.Concat(synthetic, recorded)
	testenv.Equal(t, "there are 16 logs or more", len(logs) >= 16, true)
	for _, log := range logs {
		want := expectedRecords(t, log)
		got := slices.Collect(strings.Lines(dumped(t, testenv.ReadFile(t, log), dump.Options{JSON: true})))
		testenv.Equal(t, "records in "+log, len(got), len(want))
		for i := range min(len(got), len(want)) {
			if line := asRecordsTSV(t, got[i]) + "\n"; line != want[i] {
				t.Errorf("%s:\n got %swant %s", log, line, want[i])
				break
			}
		}
	}
}
