package gopclntab

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/testkit/elftest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// The program prints what its own runtime says of each frame of a stack, inlined ones too.
func TestAStrippedProgramsTableSaysWhatItsRuntimeAndSymbolsDo(t *testing.T) {
	d := elftest.New(t, nil, "go", "strip")
	frames := d.Run("go build -o app $SRC/ownstack.go; strip -o stripped app; ./app 2>&1")
	symbols := elftest.Funcs(t, d.Open("app"))
	table, err := Read(d.Open("stripped"))
	testenv.Check(t, err)
	funcs, err := table.Funcs()
	testenv.Check(t, err)
	funcAt := func(vaddr uint64) symtab.Func {
		return funcs[slices.IndexFunc(funcs, func(f symtab.Func) bool { return vaddr < f.Vaddr+f.Size })]
	}

	t.Run("functions", func(t *testing.T) {
		for _, name := range []string{"main.main", "runtime.main", "runtime.mallocgc"} {
			s := symbols[name]
			f := funcAt(s.Value + s.Size - 1)
			testenv.Equal(t, "function", fmt.Sprintln(f.Name, f.Vaddr), fmt.Sprintln(name, s.Value))
		}
	})

	t.Run("inlined calls", func(t *testing.T) {
		var innermost uint64
		_, err := fmt.Sscan(frames, &innermost)
		testenv.Check(t, err)
		var got, want []string
		for frame := range strings.Lines(frames) {
			_, rest, _ := strings.Cut(strings.TrimSpace(frame), " ")
			want = append(want, rest)
		}
		position := table.Positions([]uint64{innermost})[0]
		for _, line := range position.Lines {
			if line.Inlined == "" {
				line.Inlined, line.Origin = funcAt(innermost).Name, position.Origin
			}
			name := strings.ReplaceAll(line.Inlined, "go.shape.int", "...")
			got = append(got, fmt.Sprintf("%s %s %d %d", name, line.Origin.File, line.Origin.StartLine, line.Number))
		}
		testenv.Equal(t, "frames", got, want[:max(len(got), 2)]) // at least one is inlined
	})

	t.Run("frames", func(t *testing.T) {
		main, assembly := symbols["main.main"], symbols["runtime.systemstack.abi0"]
		testenv.Equal(t, "frameless", []bool{table.IsFrameless(main.Value), table.IsFrameless(main.Value + main.Size/2)}, []bool{true, false})
		testenv.Equal(t, "compiled", []bool{table.IsCompiled(main.Value), table.IsCompiled(assembly.Value)}, []bool{true, false})
	})

	t.Run("outside the text", func(t *testing.T) {
		for _, vaddr := range []uint64{funcs[0].Vaddr - 1, symbols["main.main"].Value + 1<<32} {
			testenv.Equal(t, "lines", table.Positions([]uint64{vaddr})[0].Lines, nil)
			testenv.Equal(t, "known", table.Covers(vaddr) || table.IsFrameless(vaddr) || table.IsCompiled(vaddr), false)
		}
	})

	t.Run("damage", func(t *testing.T) {
		const wordSize, countTop, namesOffset = 7, 15, 32
		start := section(d.Open("stripped").ELF).Offset
		for at, want := range map[uint64]string{wordSize: "malformed", countTop: "malformed", namesOffset: "no module data"} {
			data := testenv.ReadFile(t, d.Path, "stripped")
			data[start+at] ^= 0x10
			testenv.WriteFile(t, d.Path, fmt.Sprint(at), data)
			_, err := Read(d.Open(fmt.Sprint(at)))
			testenv.Contains(t, fmt.Sprint(err), want)
		}
	})
}
