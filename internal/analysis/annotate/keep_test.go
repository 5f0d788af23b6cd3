package annotate

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// linedCode is walkCode with a line for each instruction.
type linedCode struct {
	walkCode
	file string
}

func (c linedCode) Lines(vaddrs []uint64) (all [][]profile.Line) {
	for i, vaddr := range vaddrs {
		lines := []profile.Line{{Inlined: "mix", File: c.file, Number: 2, Origin: profile.Origin{File: c.file, StartLine: 1}}, {File: c.file, Number: 7 + uint32(vaddr/3%3)}}
		all = append(all, lines[i%2:])
	}
	return all
}

func mustKeep(t testing.TB, p *profile.Profile, file string, kinds ...profile.ExcerptKind) *Kept {
	t.Helper()
	kept, err := Keep(t.Context(), p, KeepOptions{Kinds: kinds, OpenCode: func(*profile.Image) (Code, error) { return linedCode{file: file}, nil }})
	testenv.Check(t, err)
	return kept
}

func TestKeptCodeAndSourceGiveTheSameListing(t *testing.T) {
	file := testenv.WriteFile(t, t.TempDir(), "walk.c", []byte(source))
	p := walker(file).Build(t)
	want := mustMake(t, p, Options{Function: "walk", OpenCode: func(*profile.Image) (Code, error) { return linedCode{file: file}, nil }})
	kept := mustKeep(t, p, file, profile.Code, profile.Source).Profile
	testenv.WriteFile(t, filepath.Dir(file), "walk.c", []byte("today's source\n"))
	sum, err := profile.Merge(t.Context(), profile.DefaultStackBudget, kept, kept)
	testenv.Check(t, err)
	testenv.Equal(t, "excerpts of a sum", len(sum.Excerpts), 2)

	got := mustMake(t, kept, Options{Function: "walk", OpenCode: func(*profile.Image) (Code, error) { return nil, errors.New("gone") }})
	testenv.Equal(t, "lines", got.LineRows(), want.LineRows())
	testenv.Equal(t, "instructions", got.InstructionRows(), want.InstructionRows())
	testenv.Equal(t, "warnings", fmt.Sprint(got.Warnings), fmt.Sprint(want.Warnings))
}

func TestOnlyTheSampledFunctionsOfAFileAreKept(t *testing.T) {
	file := testenv.WriteFile(t, t.TempDir(), "walk.c", []byte(source))
	kept := mustKeep(t, walker(file).Build(t), file, profile.Source).Profile
	testenv.Equal(t, "kinds", kept.Keeps(), []profile.ExcerptKind{profile.Source})
	data, err := kept.Excerpts[0].Data.ReadAll(1 << 20)
	testenv.Check(t, err)
	testenv.Equal(t, "has the next declaration", strings.Contains(string(data), "int next"), false)
	testenv.Equal(t, "keeping again changes nothing", mustKeep(t, kept, file, profile.Source).Profile == kept, true)
}

func TestSourceThatWasNotBuiltIsNotKept(t *testing.T) {
	file := testenv.WriteFile(t, t.TempDir(), "walk.c", []byte("\n\n\n"+source))
	kept := mustKeep(t, walker(file).Build(t), file, profile.Source)
	testenv.Equal(t, "excerpts", len(kept.Profile.Excerpts), 0)
	testenv.Contains(t, fmt.Sprint(kept.Warnings), "so it is not kept")
}

func TestALinkLeadsOnlyToASourceFile(t *testing.T) {
	dir := t.TempDir()
	for link, target := range map[string]string{"app.c": "secret.txt", "twice.c": "app.c", "good.c": "real.c"} {
		testenv.Check(t, os.Symlink(target, filepath.Join(dir, link)))
	}
	testenv.WriteFile(t, dir, "secret.txt", []byte(source))
	testenv.WriteFile(t, dir, "real.c", []byte(source))
	t.Chdir(dir)
	for name, want := range map[string]error{"app.c": errLinkNotSource, "twice.c": errLinkNotSource, "good.c": nil} {
		for recorded, sources := range map[string]Sources{
			filepath.Join(dir, name): {}, name: {}, "/ci/" + name: {Dirs: []string{dir}}, "/" + name: {Sysroot: dir},
		} {
			testenv.Equal(t, recorded, fmt.Sprint(sources.open(recorded).err), fmt.Sprint(want))
		}
	}
}

func FuzzExcerpt(f *testing.F) {
	file := testenv.WriteFile(f, f.TempDir(), "walk.c", []byte(source))
	p := mustKeep(f, walker(file).Build(f), file, profile.Code, profile.Source).Profile
	for i, e := range p.Excerpts {
		data, err := e.Data.ReadAll(1 << 20)
		testenv.Check(f, err)
		f.Add(i == 0, data)
	}
	f.Fuzz(func(t *testing.T, isFirst bool, data []byte) {
		damaged, e := *p, p.Excerpts[1]
		if isFirst {
			e = p.Excerpts[0]
		}
		damaged.Excerpts = []profile.Excerpt{{Name: e.Name, Data: blob.Bytes(data)}}
		result, err := Make(&damaged, p.Events, Options{Function: "walk", OpenCode: func(*profile.Image) (Code, error) { return walkCode{}, nil }})
		if err == nil {
			testenv.Equal(t, "samples", result.Listings[0].Self.Samples, 80)
		}
	})
}
