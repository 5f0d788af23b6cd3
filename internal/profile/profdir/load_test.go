package profdir

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/gprof/companion"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// A folder is the text of files, by name.
type folder map[string]string

func (f folder) with(name, text string) folder {
	changed := maps.Clone(f)
	changed[name] = text
	return changed
}

func (f folder) load() (Dir, error) {
	return Load(func(name string) blob.Blob { return blob.Bytes([]byte(f[name])) })
}

func sourcesOf(t testing.TB, d Dir) folder {
	files, err := d.Sources()
	testenv.Check(t, err)
	f := folder{}
	for _, file := range files {
		data, err := file.Data.ReadAll(1 << 20)
		testenv.Check(t, err)
		f[file.Name] = string(data)
	}
	return f
}

// newest has a path that JSON cannot hold as it is.
func newest(t testing.TB) folder {
	p := profiletest.New().Thread(7, 8, "io", "app").Sample(0, "main", "work").Sample(5, "main", "/lib/\xff<a>.so!f").Build(t)
	return sourcesOf(t, Dir{Profile: p})
}

func fixture(t testing.TB, version int) Dir {
	d, err := Open(testenv.Testdata(fmt.Sprint("format-", version), "profile"))
	testenv.Check(t, err)
	return d
}

func TestAChangeToAnyStoredFileIsNoticed(t *testing.T) {
	sound := newest(t)
	testenv.Equal(t, "files", len(sound), 7)
	for name, text := range sound {
		changes := []string{text + "x", text[:len(text)/2], ""}
		for at := 0; at < len(text) && name != ManifestName; at += 7 {
			changes = append(changes, text[:at]+string([]byte{text[at] ^ 1})+text[at+1:])
		}
		for i, change := range changes {
			if _, err := sound.with(name, change).load(); err == nil {
				t.Fatalf("change %d to %s went unnoticed", i, name)
			}
		}
	}
}

func TestAChangeToWhatTheManifestSaysIsNoticed(t *testing.T) {
	sound := newest(t)
	for old, changed := range map[string]string{
		`"complete": true`: `"complete": false`, `"lost_samples": 0`: `"lost_samples": 1`, `"format": 3`: `"format": 1`,
		`"gnu"`: `"bsd"`, `"verified"`: `"missing"`, `"checksum"`: `"note"`, `"checksums"`: `"notes"`,
	} {
		_, err := sound.with(ManifestName, strings.Replace(sound[ManifestName], old, changed, 1)).load()
		testenv.Contains(t, fmt.Sprint(changed, err), "manifest.json is damaged")
	}
}

func TestAManifestThatWasSavedAgainOpens(t *testing.T) {
	for _, sound := range []folder{newest(t), sourcesOf(t, fixture(t, 1))} {
		text := sound[ManifestName]
		var fields map[string]json.RawMessage
		testenv.Check(t, json.Unmarshal([]byte(text), &fields))
		fields["note"] = json.RawMessage(`"mine"`)
		sortedAndCompact, err := json.Marshal(fields)
		testenv.Check(t, err)
		for _, saved := range []string{"\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), strings.TrimSpace(text), string(sortedAndCompact)} {
			_, err := sound.with(ManifestName, saved).load()
			testenv.Check(t, err)
		}
	}
}

func TestFormat1IsCheckedAgainstItself(t *testing.T) {
	sound := sourcesOf(t, fixture(t, 1))
	const sym, firstFunction = "symbols/demo.sym", 64 + 3*24
	replace := func(name, old, changed string) folder {
		return sound.with(name, strings.Replace(sound[name], old, changed, 1))
	}
	for what, damaged := range map[string]folder{
		"an event's samples": replace(ManifestName, `"samples": 493`, `"samples": 494`),
		"an image's samples": replace(ManifestName, `          "samples": 493`, `"samples": 494`),
		"an image's status":  replace(ManifestName, `"verified"`, `"missing"`),
		"the end of a name":  replace(sym, "insertion_sort", "insertion\x00sort"),
		"an address":         sound.with(sym, sound[sym][:firstFunction+9]+"\x77"+sound[sym][firstFunction+10:]),
		"the stacks":         sound.with("data/cpu-clock_u.stacks", ""),
	} {
		_, err := damaged.load()
		testenv.Contains(t, fmt.Sprint(what, ": ", err), "damaged")
	}
}

func TestANewerFormatIsRefusedAndNotCalledDamaged(t *testing.T) {
	_, err := folder{ManifestName: fmt.Sprintf(`{"format": %d, "events": "another shape"}`, FormatVersion+1)}.load()
	testenv.Contains(t, fmt.Sprint(err), "upgrade it")
}

// Format 1 has no checksum, so nothing else would stop these.
func TestAManifestCannotNameAFileOutsideItsProfile(t *testing.T) {
	const sym = "symbols/demo.sym"
	sound := sourcesOf(t, fixture(t, 1))
	for _, name := range []string{"../demo.sym", "/tmp/demo.sym", "symbols/../../demo.sym", "."} {
		_, err := sound.with(name, sound[sym]).with(ManifestName, strings.ReplaceAll(sound[ManifestName], sym, name)).load()
		testenv.Contains(t, fmt.Sprint(name, err), "outside the profile")
	}
}

func TestFormat1IsCheckedAgainstItsGmonFiles(t *testing.T) {
	const sym, gmon = "symbols/demo.sym", "cpu-clock_u/demo.gmon"
	dir := t.TempDir()
	testenv.Check(t, os.CopyFS(dir, os.DirFS(testenv.Testdata("format-1", "profile"))))
	sound := testenv.ReadFile(t, dir, sym)
	table, err := companion.Parse(sound)
	testenv.Check(t, err)
	for i := range table.Segments {
		table.Segments[i].Vaddr += 64
	}
	testenv.WriteFile(t, dir, sym, companion.Build(table))
	_, err = Open(dir)
	testenv.Contains(t, fmt.Sprint(err), "damaged", sym)

	testenv.WriteFile(t, dir, sym, sound)
	testenv.WriteFile(t, dir, gmon, []byte("the user's"))
	_, err = Open(dir)
	testenv.Check(t, err)
}

func TestEveryFormatIsWrittenBackByteForByte(t *testing.T) {
	for version := 1; version <= FormatVersion; version++ {
		d, out := fixture(t, version), filepath.Join(t.TempDir(), "out")
		testenv.Equal(t, "format", d.Format(), version)
		_, err := Target{Path: out}.Write(t.Context(), d)
		testenv.Check(t, err)
		written := testenv.Tree(t, out)
		testenv.Equal(t, "files", written, testenv.Tree(t, testenv.Testdata(fmt.Sprint("format-", version), "profile")))
		testenv.Equal(t, "files that the manifest owns", len(d.Manifest().Files()), len(written))
	}
}

func TestFormatsAddUp(t *testing.T) {
	old := fixture(t, 1).Profile
	sum, err := profile.Merge(t.Context(), profile.DefaultStackBudget, old, fixture(t, 2).Profile)
	testenv.Check(t, err)
	back, err := sourcesOf(t, Dir{Profile: sum}).load()
	testenv.Check(t, err)
	e := back.Profile.Events[0]
	testenv.Equal(t, "images, stacks and samples", []int{len(sum.Images), e.StackCount, int(e.Kept().Samples)}, []int{1, old.Events[0].StackCount, 2 * 493})
}

// FuzzManifest starts from format 1, where no checksum stops a change.
func FuzzManifest(f *testing.F) {
	sound := sourcesOf(f, fixture(f, 1))
	f.Add(sound[ManifestName])
	f.Add(newest(f)[ManifestName])
	f.Fuzz(func(t *testing.T, manifest string) {
		if d, err := sound.with(ManifestName, manifest).load(); err == nil {
			testenv.Equal(t, "samples", d.Manifest().Events[0].Samples, 493)
		}
	})
}
