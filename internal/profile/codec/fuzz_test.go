package codec

import (
	"errors"
	"slices"
	"testing"

	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/base/wire"
	"github.com/mkgmon/mkgmon/internal/gprof/companion"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// FuzzDecode takes the version that is written.
func FuzzDecode(f *testing.F) {
	p := varied(f, 30)
	files, err := Encode(p)
	testenv.Check(f, err)
	fuzzColumns(f, tablesOf(p), files)
}

func FuzzDecodeVersion1(f *testing.F) {
	file := func(name string) blob.Blob { return blob.In(testenv.Testdata("format-1", "profile"), name) }
	fuzzColumns(f, []symtab.Loader{companion.Open(file("symbols/demo.sym"))}, Files{
		Version: 1, Index: file("data/index"), Lines: file("data/lines"),
		Events: []EventFiles{{Stacks: file("data/cpu-clock_u.stacks")}},
	})
}

func tablesOf(p *profile.Profile) (tables []symtab.Loader) {
	for _, img := range p.Images {
		tables = append(tables, img.Symbols)
	}
	return tables
}

func (f *Files) columnFiles() []*blob.Blob {
	return slices.DeleteFunc([]*blob.Blob{&f.Index, &f.Lines, &f.Events[0].Stacks, &f.Events[0].Samples}, func(b *blob.Blob) bool { return *b == nil })
}

func columnsOf(f *testing.F, file blob.Blob) (columns []wire.Writer) {
	packed, err := file.ReadAll(1 << 20)
	testenv.Check(f, err)
	for r := wire.NewReader(packed); r.Left() > 0; {
		column, err := decompressor().DecodeAll([]byte(r.Text()), nil)
		testenv.Check(f, err)
		columns = append(columns, column)
	}
	return columns
}

// fuzzColumns changes the columns before they are compressed, since a checksum
// would stop any change made after.
func fuzzColumns(f *testing.F, tables []symtab.Loader, sound Files) {
	var columns [][]wire.Writer
	for i, file := range sound.columnFiles() {
		columns = append(columns, columnsOf(f, *file))
		for c, column := range columns[i] {
			f.Add(uint8(i), uint8(c), []byte(column))
		}
	}
	table, err := tables[0]()
	testenv.Check(f, err)
	f.Add(uint8(len(columns)), uint8(0), companion.Build(table))

	f.Fuzz(func(t *testing.T, file, column uint8, data []byte) {
		files, tables := sound, slices.Clone(tables)
		files.Events = slices.Clone(sound.Events)
		switch i := int(file); {
		case i < len(columns):
			changed := slices.Clone(columns[i])
			changed[int(column)%len(changed)] = data
			*files.columnFiles()[i] = blob.Bytes(packColumns(nil, changed))
		case i == len(columns):
			tables[0] = companion.Open(blob.Bytes(data))
			_ = companion.CrossCheck(data)
		default:
			*files.columnFiles()[i%len(columns)] = blob.Bytes(data)
		}
		if p, err := Decode(nil, tables, files); err == nil {
			use(t, p)
		}
	})
}

func use(t *testing.T, p *profile.Profile) {
	sum, err := profile.Merge(t.Context(), profile.DefaultStackBudget, p, p)
	if errors.Is(err, profile.ErrTooHeavy) && p.Events[0].Total().Weight >= 1<<63 {
		return
	}
	testenv.Check(t, err)
	testenv.Equal(t, "samples after a merge", sum.Events[0].Total().Samples, 2*p.Events[0].Total().Samples)
	// The timeline is checked only as it is read.
	_, _ = p.Keep(t.Context(), nil, func(s profile.Sample) bool { return p.Timeline.Threads[s.Thread].TID > 3 })
}
