package input

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// demoStatus also reads the stacks, which must outlive the temporary folder.
func demoStatus(t *testing.T, r *Result) string {
	t.Helper()
	var samples uint64
	testenv.Check(t, r.Profile.Events[0].EachStack(func(s profile.Stack) { samples += s.Samples }))
	testenv.Equal(t, "samples", samples, demoSamples)
	for _, img := range r.Profile.Images {
		if filepath.Base(img.Path) == "demo" {
			return img.Status.String()
		}
	}
	return "absent"
}

func TestATarballIsReadAsWhatItHolds(t *testing.T) {
	enterFolder(t)
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	testenv.Run(t, ".", "sh", "-ec", `cp "$0"/demo/demo "$0"/pack-1.tar.zst .; mkdir threads opened; cp log threads/data; : >threads/data.0
		tar -cf bare.tar log; tar -czf with.tgz log demo; tar -czf threads.tgz threads demo; tar -czf p.tgz p; tar -C p -cf top.tar .
		tar -czf perf.symbols.tar.gz demo; tar -cf all.tar log perf.symbols.tar.gz; tar -C opened -xf pack-1.tar.zst; tar -cf again.tar opened
		tar -cf two.tar log p; head -c 2000 pack-1.tar.zst >cut.tar.zst; rm -r opened/files; tar -cf robbed.tar opened`, testenv.Testdata())
	for name, want := range map[string]string{
		"bare.tar": "missing", "with.tgz": "verified", "threads.tgz": "verified", "p.tgz": "verified", "top.tar": "verified",
		"all.tar": "verified", "pack-1.tar.zst": "verified", "again.tar": "verified",
	} {
		testenv.Equal(t, name, demoStatus(t, load(t, Options{}, name)), want)
		var piped Options
		piped.Stdin = bytes.NewReader(testenv.ReadFile(t, name))
		testenv.Equal(t, name+" down a pipe", demoStatus(t, load(t, piped, "-")), want)
	}
	testenv.Equal(t, "the log's name", load(t, Options{}, "with.tgz").Profile.Logs[0].Path, "with.tgz")
	for name, want := range map[string]string{
		"perf.symbols.tar.gz": "holds no log", "two.tar": "such as log and p;", "cut.tar.zst": "cut short", "robbed.tar": `no file "files/`,
	} {
		_, err := Load(t.Context(), Named(name), Options{})
		testenv.Contains(t, fmt.Sprint(err), name+": ", want)
	}
	left, err := os.ReadDir(temporary)
	testenv.Check(t, err)
	testenv.Equal(t, "temporary folders", len(left), 0)
}

func TestANewerPackAsksForAnUpgrade(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFile(t, dir, "mkgmon-pack.json", []byte(`{"format": 2, "images": {}}`))
	testenv.Contains(t, fmt.Sprint(new(Unpacked).readIndex(dir)), "format version 2", "upgrade")
}

func FuzzPackIndex(f *testing.F) {
	above := f.TempDir()
	dir := filepath.Dir(testenv.WriteFile(f, above, "pack/log", nil))
	testenv.WriteFile(f, above, "secret", nil)
	for _, file := range []string{"log", "../secret", above + "/secret"} {
		f.Add(fmt.Sprintf(`{"format": 1, "input": "log", "images": [{"status": 2, "code": %q}]}`, file))
	}
	f.Fuzz(func(t *testing.T, text string) {
		index, err := parseIndex([]byte(text), dir)
		if err != nil {
			return
		}
		files := []string{index.Input}
		for _, a := range index.Images {
			files = append(files, a.All()...)
		}
		for _, file := range files {
			testenv.Equal(t, file+" is in the pack", strings.HasPrefix(file, dir), true)
		}
	})
}
