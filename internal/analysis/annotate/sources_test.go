package annotate

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestSourcesBuiltElsewhereAreFoundByTheLongestEndOfTheirPath(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFile(t, dir, "walk.c", []byte("another file\n"))
	right := testenv.WriteFile(t, dir, "lib/walk.c", []byte("\ufeff"+strings.ReplaceAll(source, "\n", "\r\n")))
	for _, recorded := range []string{"/ci/job7/lib/walk.c", "../lib/walk.c", "example.com/m/lib/walk.c"} {
		result := mustMake(t, walker(recorded).Build(t), Options{Function: "mix", Sources: Sources{Dirs: []string{dir}, BuiltBefore: time.Unix(1, 0)}})
		testenv.Equal(t, "files", result.Files, []string{right})
		testenv.Equal(t, "first line", result.LineRows()[0].Text, "static int mix(int x) {")
		testenv.Equal(t, "warnings", fmt.Sprint(result.Warnings), "[]")
	}
}

func TestAProfileOpensOnlySourceFiles(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	secret := testenv.WriteFile(t, outside, "id_rsa", []byte(source))
	testenv.WriteFile(t, outside, "private.c", []byte(source))
	testenv.Check(t, os.Symlink(outside, filepath.Join(dir, "link")))
	testenv.Check(t, syscall.Mkfifo(filepath.Join(dir, "pipe.c"), 0o600))
	for recorded, cause := range map[string]error{
		secret: errNotSource, "../" + filepath.Base(outside) + "/private.c": errNotFound, "/x/link/private.c": errNotFound,
		filepath.Join(dir, "pipe.c"): errNotFound, testenv.WriteFile(t, dir, "binary.c", []byte("a\x00")): errNotText,
	} {
		result := mustMake(t, walker(recorded).Build(t), Options{Function: "walk", Sources: Sources{Dirs: []string{dir}}})
		testenv.Equal(t, "warnings", fmt.Sprint(result.Warnings), fmt.Sprintf("[no source text for %s: %v]", recorded, cause))
		testenv.Equal(t, "rows without text", len(result.LineRows()), 4)
	}
}

func TestASourceThatCannotBeTheBuiltOneIsNoticed(t *testing.T) {
	for want, text := range map[string]string{
		"is not the source that was built: it has 6 lines, and the profile has code on line 7": strings.Split(source, "\tx = mix")[0],
		"is not the source that was built: walk started on line 5, and is now on line 7":       "int a;\nint b;\n" + source,
		"is not the source that was built: walk started on line 5, and is now on line 6":       "int a;\n" + source,
		"is not the source that was built: the profile has code on line 8, which has none":     strings.Replace(source, "x += mix(x);", "// gone", 1),
		"may not be the source that was built: it was changed after the recording":             strings.Replace(source, "int walk(int x)", "DEFINE(w)", 1),
	} {
		file := testenv.WriteFile(t, t.TempDir(), "walk.c", []byte(text))
		result := mustMake(t, walker(file).Build(t), Options{Function: "walk", Sources: Sources{BuiltBefore: time.Unix(1, 0)}})
		testenv.Equal(t, "warnings", fmt.Sprint(result.Warnings), "["+file+" "+want+"]")
	}
}

func TestAMovedDefinitionIsNoticedInAnyStyle(t *testing.T) {
	for text, want := range map[string]int{
		"void g() { h(); }\nlong f(int d) {":               2,
		"namespace n {\nint f(int x) { return x; }":        2,
		"}\nfunc f[T any](s []T) {":                        2,
		"impl A {\n\n    pub fn f<T>(&self) -> u8 {":       3,
		"class A {\n  int f(int x) const {":                2,
		"x;\nint f(int a) {}\nint f(double a) {}":          2,
		"static int\nf(int x)":                             0,
		"static int\nf(int x) {}\nint f(double a) {}":      0,
		"DEFINE(g)\n\n\tif f(x) {\n\treturn f(x);\n\tf(x)": 0,
	} {
		line, ok := movedTo(newSourceText(text), 1, "f")
		if !ok {
			line = 0
		}
		testenv.Equal(t, text, line, want)
	}
}

func TestAMovedInlinedFunctionIsNoticed(t *testing.T) {
	file := testenv.WriteFile(t, t.TempDir(), "walk.c", []byte("int a;\n"+strings.Replace(source, "}\n\n", "}\n", 1)))
	result := mustMake(t, walker(file).Build(t), Options{Function: "walk"})
	testenv.Contains(t, fmt.Sprint(result.Warnings), "mix started on line 1, and is now on line 2")
}

func TestAnyLineOfALongTextIsFoundThroughASmallIndex(t *testing.T) {
	var lines []string
	for i := range 1000 {
		lines = append(lines, strings.Repeat("x", i%7))
	}
	text := newSourceText("\ufeff" + strings.Join(lines, "\r\n"))
	testenv.Equal(t, "lines and marks", []int{text.count, len(text.marks)}, []int{1000, 16})
	for number, line := range text.all() {
		testenv.Equal(t, fmt.Sprint("line ", number), []string{line, text.line(number)}, []string{lines[number-1], lines[number-1]})
	}
}
