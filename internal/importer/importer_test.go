package importer

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	pprof "github.com/google/pprof/profile"
	"golang.org/x/text/encoding/unicode"

	"github.com/mkgmon/mkgmon/gmon"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/symbol"
	"github.com/mkgmon/mkgmon/internal/symbol/locate"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func read(t testing.TB, data []byte) (*Result, error) {
	resolver, err := symbol.NewResolver(t.Context(), locate.Options{})
	testenv.Check(t, err)
	defer resolver.Close()
	return Read(t.Context(), "file", bytes.NewReader(data), Options{Resolver: resolver})
}

func mustRead(t *testing.T, data []byte) *profile.Profile {
	t.Helper()
	r, err := read(t, data)
	testenv.Check(t, err)
	return r.Profile
}

// stacksOf returns the weight of each stack of the first event, as image!function;...
func stacksOf(t *testing.T, p *profile.Profile) map[string]uint64 {
	weights := make(map[string]uint64)
	testenv.Check(t, p.Events[0].EachStack(func(s profile.Stack) {
		var names []string
		for _, id := range s.Frames {
			f := p.Locations[id].Func
			names = append(names, strings.TrimPrefix(f.ImagePath()+"!"+f.Name, unnamedImage+"!"))
		}
		weights[strings.Join(names, " > ")] += s.Weight
	}))
	return weights
}

const folded = "# a comment 1\r\n\r\nmain;operator new(unsigned long)\t7 \r\n 4\nmain;read_[k] 2\nRun.go_[j] 1\nRun.go_[i] 1\n" +
	"unix`trap+0x2c 3\nList`1.Add() 5\nf (a.py:1) 1\nf (a.py:2) 1\na.py:f:3 1\n<[T; 4]>::default;worker 3 6"

func TestFoldedFramesAsTheirWritersMakeThem(t *testing.T) {
	want := map[string]uint64{
		"main > operator new(unsigned long)": 7, noStack: 4, "main > [kernel]!read": 2, "[jit]!Run.go": 2,
		"unix!trap": 3, "List`1.Add()": 5, "f": 3, "<[T; 4]>::default > worker 3": 6,
	}
	wide, err := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(folded)
	testenv.Check(t, err)
	for _, text := range []string{folded, "\ufeff" + folded, wide} {
		testenv.Equal(t, "stacks", stacksOf(t, mustRead(t, []byte(text))), want)
	}
}

func TestBadFoldedStacksAreRefusedByTheirCause(t *testing.T) {
	for text, want := range map[string]string{
		"a;b 1\n\na;c\n":   "line 3: it does not end in a blank and a number",
		"a;b 1\na;c 1,234": "line 2",
		"a;b 1 2\na 0 3\n": "two values",
		"a;b 1\na -3\n":    "negative",
		"a;b 0.4\n":        "fractions",
		"a 1\rb 2\r":       "control character",
		"a 1e30":           "2^64",
		"hello\n":          "not a perf.data",
		"1\n2\n":           "without any stack",
		strings.Repeat("f;", profile.MaxDepth+1) + " 1": "32768 frames",
	} {
		_, err := read(t, []byte(text))
		testenv.Contains(t, fmt.Sprint(err), want)
	}
}

func TestFoldedValuesThatAreNoCounts(t *testing.T) {
	for text, want := range map[string]bool{"a;b 70\n": false, "a;b 250000\n": true, "a;b 300.4\n": true, "# austin: 3\na;b 5": true} {
		r, err := read(t, []byte(text))
		testenv.Check(t, err)
		testenv.Equal(t, text, r.Profile.Events[0].Uncounted, want)
		testenv.Equal(t, "a warning of rounding", len(r.Warnings) > 0, strings.Contains(text, "."))
	}
}

// pprofOf returns a file with one sample, in leaf inlined in main. types has a type and a unit for each value.
func pprofOf(t testing.TB, types string, values ...int64) []byte {
	functions := []*pprof.Function{{ID: 1, Name: "leaf", Filename: "b.go"}, {ID: 2, Name: "main", Filename: "a.go", StartLine: 3}}
	l := &pprof.Location{ID: 1, Line: []pprof.Line{{Function: functions[0], Line: 9}, {Function: functions[1], Line: 5}}}
	p := &pprof.Profile{Function: functions, Location: []*pprof.Location{l}, Sample: []*pprof.Sample{{Location: []*pprof.Location{l}, Value: values}}}
	for each := range strings.FieldsSeq(types) {
		name, unit, _ := strings.Cut(each, "/")
		p.SampleType = append(p.SampleType, &pprof.ValueType{Type: name, Unit: unit})
	}
	var file bytes.Buffer
	testenv.Check(t, p.WriteUncompressed(&file))
	return file.Bytes()
}

func TestPprofTypesBecomeEvents(t *testing.T) {
	for types, want := range map[string]string{
		"samples/count cpu/nanoseconds":        "cpu nanoseconds {2 30} false;",
		"a_sample/count a_event/count b/bytes": "a_event events {2 30} false;a_sample samples {2 2} false;b bytes {1 7} true;",
		"alloc_space/bytes contentions/count":  "alloc_space bytes {1 2} true;contentions events {1 30} true;",
	} {
		p, got := mustRead(t, pprofOf(t, types, []int64{2, 30, 7}[:len(strings.Fields(types))]...)), ""
		for _, e := range p.Events {
			got += fmt.Sprintf("%s %s %v %v;", e.Name, e.Unit, e.Kept(), e.Uncounted)
		}
		testenv.Equal(t, types, got, want)
		testenv.Equal(t, "lines", p.Locations[0].Lines, []profile.Line{
			{Inlined: "leaf", File: "b.go", Number: 9, Origin: profile.Origin{File: "b.go"}}, {File: "a.go", Number: 5},
		})
	}
	_, err := read(t, pprofOf(t, "cpu/nanoseconds", -1))
	testenv.Contains(t, fmt.Sprint(err), "negative", "difference")
}

func gmonOf(t testing.TB, format gmon.Format, target gmon.Target) []byte {
	data, _, err := gmon.Encode(&gmon.Profile{
		Format: format, Target: target, Rate: 100, Dimension: "seconds", Low: 0x1000, High: 0x1100,
		Bins: []gmon.Bin{{Vaddr: 0x1010, Count: 40000}}, Arcs: []gmon.Arc{{From: 0x1002, To: 0x1010, Count: 3e9}},
	})
	testenv.Check(t, err)
	return data
}

func TestGmonOfAnyLayoutIsReadWithoutItsProgram(t *testing.T) {
	for i := range 8 {
		target := gmon.Target{WordSize: 4 + i&4, Order: []binary.ByteOrder{binary.LittleEndian, binary.BigEndian}[i&1]}
		r, err := read(t, gmonOf(t, gmon.Format(i>>1&1), target))
		testenv.Check(t, err)
		e := r.Profile.Events[0]
		testenv.Equal(t, "cost", e.Kept(), profile.Cost{Samples: 40000, Weight: 400e9})
		testenv.Equal(t, "calls", e.Calls, []profile.Call{{From: 0, To: 1, Count: 3e9}})
		testenv.Contains(t, fmt.Sprint(r.Warnings), "no names")
	}
}

func TestABinGoesWholeToTheFunctionWithMostOfIt(t *testing.T) {
	r := gmonReader{file: &gmon.Profile{BinWidth: 16}, table: &symtab.Table{Funcs: []symtab.Func{{Vaddr: 0, Size: 20}, {Vaddr: 22, Size: 20}, {Vaddr: 60, Size: 4}}}}
	for start, want := range map[uint64]string{0: "0 false", 16: "22 true", 32: "32 false", 48: "60 false", 64: "64 false"} {
		testenv.Equal(t, fmt.Sprint("bin ", start), fmt.Sprint(r.place(start)), want)
	}
}

// profiled returns the calls in the gmon.out of ./app, which script builds, as "caller callee".
func profiled(t *testing.T, script string) map[string]uint64 {
	dir := t.TempDir()
	testenv.Need(t, "gcc")
	testenv.Run(t, dir, "sh", "-ec", script+"; ./app")
	return callsIn(t, dir)
}

func callsIn(t *testing.T, dir string) map[string]uint64 {
	resolver, err := symbol.NewResolver(t.Context(), locate.Options{Program: filepath.Join(dir, "app")})
	testenv.Check(t, err)
	defer resolver.Close()
	r, err := Read(t.Context(), "gmon.out", bytes.NewReader(testenv.ReadFile(t, dir, "gmon.out")), Options{Resolver: resolver})
	testenv.Check(t, err)
	calls := make(map[string]uint64)
	for _, c := range r.Profile.Events[0].Calls {
		calls[r.Profile.Locations[c.From].Func.Name+" "+r.Profile.Locations[c.To].Func.Name] += c.Count
	}
	return calls
}

func TestAProgramWithAProfiledLibraryKeepsItsNames(t *testing.T) {
	calls := profiled(t, `echo 'void lib(void) {}' | gcc -pg -fPIC -shared -xc - -o libl.so
		echo 'void lib(void); void own(void) {} int main(void) { lib(); lib(); own(); }' | gcc -pg -xc - -L. -ll -Wl,-rpath,$PWD -o app`)
	testenv.Equal(t, "calls", calls, map[string]uint64{"main own": 1, "main " + symtab.Unknown: 2})
}

func TestACallNearAFunctionsEdgeKeepsItsCaller(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the program is for x86")
	}
	source, body, want := "void leaf(void) {}", "", make(map[string]uint64)
	for i := range 16 { // of an odd size, so that they start at every place in a block
		source += fmt.Sprintf(`void f%d(void) { leaf(); asm(".nops 2"); }`, i)
		body += fmt.Sprintf("f%d();", i)
		want[fmt.Sprintf("main f%d", i)], want[fmt.Sprintf("f%d leaf", i)] = 1, 1
	}
	source += "int main(void) {" + body + "}"
	testenv.Equal(t, "calls", profiled(t, "echo '"+source+"' | gcc -pg -mfentry -fno-pie -no-pie -xc - -o app"), want)
}

func TestALastCallOnARMIsNotTheNextFunctions(t *testing.T) {
	testenv.Need(t, "clang", "ld.lld")
	const function = `.balign 16; %s; .type %s, %%function; %[2]s: %s; .size %[2]s, . - %[2]s; `
	for _, c := range []struct{ target, caller, callee, call string }{
		{"armv7-none-eabi", ".arm", ".arm", ".rept 3; nop; .endr; bl die"},
		{"armv7-none-eabi", ".arm", ".thumb; nop", ".rept 3; nop; .endr; blx die"},
		{"armv7-none-eabi", ".thumb", ".thumb", ".rept 6; nop; .endr; bl die"},
		{"armv7-none-eabi", ".thumb", ".arm", ".rept 6; nop; .endr; blx die"},
		{"aarch64-none-elf", "", "", ".rept 3; nop; .endr; bl die"},
	} {
		dir := t.TempDir()
		source := ".globl die; " + fmt.Sprintf(function, c.callee, "die", "nop; nop; nop") + fmt.Sprintf(function, c.caller, "last", c.call) +
			fmt.Sprintf(function, c.caller, "next", ".rept 8; nop; .endr")
		testenv.WriteFile(t, dir, "app.s", []byte(strings.ReplaceAll(source, "; ", "\n")))
		testenv.Run(t, dir, "sh", "-ec", "clang -c --target="+c.target+" app.s; ld.lld -e die -Ttext=0x1000 app.o -o app")
		target := gmon.Target{WordSize: 4, Order: binary.LittleEndian}
		if c.caller == "" {
			target.WordSize = 8
		}
		arcs := []gmon.Arc{{From: 0x1020, To: 0x1004, Count: 1}} // from the start of next
		data, _, err := gmon.Encode(&gmon.Profile{Target: target, Rate: 100, Dimension: "seconds", Low: 0x1000, High: 0x1040, Arcs: arcs})
		testenv.Check(t, err)
		testenv.WriteFile(t, dir, "gmon.out", data)
		testenv.Equal(t, fmt.Sprint(c), callsIn(t, dir), map[string]uint64{"last die": 1})
	}
}

func fuzz(f *testing.F, kind string, mostEvents int, seed []byte) {
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		if kindOf(data[:min(len(data), headBytes)]) != kind {
			t.Skip()
		}
		if r, err := read(t, data); err == nil && len(r.Profile.Events) > mostEvents {
			t.Errorf("%d events", len(r.Profile.Events))
		}
	})
}

func FuzzFolded(f *testing.F) { fuzz(f, profile.Folded, 1, []byte(folded)) }

func FuzzGmon(f *testing.F) {
	f.Add(gmonOf(f, gmon.BSD, gmon.Target{WordSize: 4, Order: binary.BigEndian}))
	fuzz(f, profile.Gmon, 1, gmonOf(f, gmon.GNU, gmon.Target{WordSize: 8, Order: binary.LittleEndian}))
}

func FuzzPprof(f *testing.F) {
	f.Add([]byte("heap profile: 1: 8 [1: 8] @ heap/2\n1: 8 [1: 8] @ 0x1000 0x2000\n"))
	fuzz(f, profile.Pprof, maxSampleTypes, pprofOf(f, "samples/count cpu/nanoseconds", 2, 20))
}
