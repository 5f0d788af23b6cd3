// Package testenv finds and runs the outside tools and files that tests use as
// independent judges. Where one is absent the test is skipped with the reason,
// except in CI, where it fails.
package testenv

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// Absent ends a test that cannot run on this machine.
func Absent(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("%s, which CI must provide", what)
	}
	t.Skip(what)
}

// Root returns the top folder of the source tree.
func Root() string { return root }

// Tests start in their package's folder.
var root = func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}()

// Shared returns a path under ../shared, which holds other people's logs.
func Shared(t testing.TB, elem ...string) string {
	t.Helper()
	path := filepath.Join(Root(), "..", "shared", filepath.Join(elem...))
	if _, err := os.Stat(path); err != nil {
		Absent(t, "needs "+filepath.Join("../shared", filepath.Join(elem...)))
	}
	return path
}

// Need ends the test unless every tool is on PATH.
func Need(t testing.TB, tools ...string) {
	t.Helper()
	for _, tool := range tools {
		if _, err := exec.LookPath(tool); err != nil {
			Absent(t, "needs "+tool)
		}
	}
}

// Command returns a command for tool that runs in dir, in the C locale and with
// no debuginfod server.
func Command(t testing.TB, dir, tool string, args ...string) *exec.Cmd {
	t.Helper()
	Need(t, tool)
	cmd := exec.CommandContext(t.Context(), tool, args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "LC_ALL=C", "DEBUGINFOD_URLS=")
	return cmd
}

// Run runs tool in dir and returns its standard output. It must succeed.
func Run(t testing.TB, dir, tool string, args ...string) string {
	t.Helper()
	cmd := Command(t, dir, tool, args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", tool, strings.Join(args, " "), err, &stderr)
	}
	return string(out)
}

// WriteFile writes a file under dir, with its folders, and returns its path.
func WriteFile(t testing.TB, dir, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(dir, name)
	Check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	Check(t, os.WriteFile(path, data, 0o644))
	return path
}

// ReadFile returns the contents of a file that must exist.
func ReadFile(t testing.TB, elem ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(elem...))
	Check(t, err)
	return data
}

// Tree returns the contents of every file under dir, by relative path.
func Tree(t testing.TB, dir string) map[string]string {
	t.Helper()
	files := make(map[string]string)
	err := filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[strings.TrimPrefix(path, dir+"/")] = string(ReadFile(t, path))
		}
		return err
	})
	Check(t, err)
	return files
}

// Testdata returns a path under the project's testdata folder.
func Testdata(elem ...string) string {
	return filepath.Join(Root(), "testdata", filepath.Join(elem...))
}

// Check ends the test if err is not nil.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal reports how got differs from want. Empty and nil collections are equal.
func Equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// Contains reports each of parts that text lacks.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}
