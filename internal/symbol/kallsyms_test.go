package symbol

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/symbol/locate"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

const someKallsyms = `0000000000000000 A fixed_percpu_data
ffffffff9a000000 T _text
ffffffff9a000100 t early
ffffffff9a000180 T late
ffffffff9a000200 D data
ffffffffc0001010 t probe	[snd_pcm]
ffffffffc0001050 d state	[snd_pcm]
`

func TestKallsymsGivesNoRunTimeAddressHoweverItWasSaved(t *testing.T) {
	for _, text := range []string{
		someKallsyms, "\ufeff" + strings.ReplaceAll(someKallsyms, "\n", " \r\n\r\n"), strings.ReplaceAll(someKallsyms, "ffffffff", "0xFFFFFFFF"), someKallsyms + "ffff",
		" \t" + strings.ReplaceAll(strings.ReplaceAll(someKallsyms, " ", " \t "), "\n", "\n  "),
	} {
		all, err := readKallsyms(strings.NewReader(text))
		testenv.Check(t, err)
		for path, want := range map[string][]symtab.Func{
			kernelPath:  {{Vaddr: 0, Size: 0x100, Name: "_text"}, {Vaddr: 0x100, Size: 0x80, Name: "early"}, {Vaddr: 0x180, Size: 0x80, Name: "late"}},
			"[snd_pcm]": {{Vaddr: 0x10, Size: 0x40, Name: "probe"}},
		} {
			table, err := all.table(path, "")
			testenv.Check(t, err)
			testenv.Equal(t, path, table.Funcs, want)
		}
	}
}

func TestATrimmedKallsymsHasTheKeptFunctionsWithTheirSizes(t *testing.T) {
	all, err := readKallsyms(strings.NewReader(someKallsyms + "ffffffff9a000100 d alias\nffffffffc0002000 t other\t[unsampled]\n"))
	testenv.Check(t, err)
	whole, err := all.table(kernelPath, "")
	testenv.Check(t, err)
	kernel := &profile.Image{Path: kernelPath, Trimmed: &symtab.Table{Anchors: whole.Anchors, Funcs: whole.Funcs[:2]}}
	text := string(all.trim([]*profile.Image{kernel, {Path: "[snd_pcm]"}}))
	testenv.Equal(t, "text", text, `ffffffff9a000000 t _text
ffffffff9a000100 t early
ffffffff9a000180 d end
ffffffffc0001010 t probe	[snd_pcm]
ffffffffc0001050 d end	[snd_pcm]
`)
	part, err := readKallsyms(strings.NewReader(text))
	testenv.Check(t, err)
	table, err := part.table(kernelPath, "")
	testenv.Check(t, err)
	testenv.Equal(t, "functions", table.Funcs, kernel.Trimmed.Funcs)
}

func TestAnS390ModuleIsMeasuredFromItsFirstFunction(t *testing.T) {
	all, err := readKallsyms(strings.NewReader(someKallsyms))
	testenv.Check(t, err)
	table, err := all.table("[snd_pcm]", "s390x")
	testenv.Check(t, err)
	testenv.Equal(t, "functions", table.Funcs, []symtab.Func{{Size: 0x40, Name: "probe"}})
}

func TestUnusableKallsymsNamesTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		"0000 T _text\n0000 t f\n": "kptr_restrict", "10 T _text\nwhat\n20 t f\n": "line 2",
		"ffffffffffffffff B The real System.map is in the linux-image-<version>-dbg package\n": "stub",
	} {
		_, err := readKallsyms(strings.NewReader(text))
		testenv.Contains(t, fmt.Sprint(err), cause)
	}
}

func TestNamingEndsWithItsContextThoughAPipeHasNoWriter(t *testing.T) {
	w := newWorkshop(t)
	w.sh("mkfifo kallsyms", "mkfifo")
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	r, err := NewResolver(ctx, locate.Options{Kallsyms: w.path("kallsyms")})
	testenv.Check(t, err)
	defer r.Close()
	_, err = r.Name(ctx, locate.Request{Identity: image.KernelIdentity(""), Origin: locate.Origin{System: "linux"}}, false)
	testenv.Equal(t, "ended", errors.Is(err, context.DeadlineExceeded), true)
	_, asked := r.readKallsyms(w.path("kallsyms"))
	testenv.Equal(t, "the read ended", errors.Is(asked, context.DeadlineExceeded), true)
}

// checkTable checks what the rest of the program assumes of a table.
func checkTable(t *testing.T, table *symtab.Table) {
	t.Helper()
	back, err := symtab.Decode(table.Target, table.AppendAddresses(nil), table.AppendNames(nil))
	testenv.Check(t, err)
	if !slices.EqualFunc(back.Funcs, table.Funcs, func(a, b symtab.Func) bool { return a.Vaddr == b.Vaddr && a.Size == b.Size && a.Size > 0 }) {
		t.Errorf("the decoded table has %v, want %v", back.Funcs, table.Funcs)
	}
}

func FuzzKallsyms(f *testing.F) {
	f.Add(someKallsyms)
	f.Fuzz(func(t *testing.T, text string) {
		all, err := readKallsyms(strings.NewReader(text))
		if err != nil {
			return
		}
		for path := range all.lines {
			if table, _ := all.table(path, ""); table != nil {
				checkTable(t, table)
			}
		}
	})
}
