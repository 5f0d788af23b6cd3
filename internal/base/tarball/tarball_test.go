package tarball

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/base/limit"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// build gives each regular member its name as its content.
func build(t testing.TB, headers ...tar.Header) []byte {
	var all bytes.Buffer
	w := tar.NewWriter(&all)
	for _, h := range headers {
		content := ""
		if h.Typeflag == 0 {
			content = h.Name
		}
		h.Size = int64(len(content))
		testenv.Check(t, w.WriteHeader(&h))
		_, err := io.WriteString(w, content)
		testenv.Check(t, err)
	}
	testenv.Check(t, w.Close())
	return all.Bytes()
}

var oddMembers = []tar.Header{
	{Name: "../up"}, {Name: "/absolute"}, {Name: "out", Typeflag: tar.TypeSymlink, Linkname: ".."}, {Name: "out/through"},
	{Name: "again", Typeflag: tar.TypeLink, Linkname: "/absolute"}, {Name: "absolute"},
	{Name: "stolen", Typeflag: tar.TypeLink, Linkname: "../secret"}, {Name: "fifo", Typeflag: tar.TypeFifo},
}

func TestEveryMemberStaysInsideTheFolder(t *testing.T) {
	above := t.TempDir()
	testenv.WriteFile(t, above, "secret", []byte("secret"))
	dir := filepath.Join(above, "in")
	testenv.Check(t, os.Mkdir(dir, 0o700))
	testenv.Check(t, Extract(t.Context(), bytes.NewReader(build(t, oddMembers...)), limit.Set{}, dir))
	testenv.Equal(t, "files", testenv.Tree(t, above), map[string]string{
		"secret": "secret", "in/up": "../up", "in/absolute": "absolute", "in/again": "/absolute", "in/out/through": "out/through",
	})
}

func TestDamageIsAnErrorWhereverItIs(t *testing.T) {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	_, err := compressor.Write(build(t, oddMembers...))
	testenv.Check(t, errors.Join(err, compressor.Close()))
	whole := packed.Bytes()
	badChecksum := bytes.Clone(whole)
	badChecksum[len(whole)-6]++
	for _, damaged := range [][]byte{whole[:len(whole)/2], whole[:len(whole)-1], badChecksum} {
		testenv.Contains(t, fmt.Sprint(Extract(t.Context(), bytes.NewReader(damaged), limit.Set{}, t.TempDir())), "cut short or damaged")
	}
}

func TestTheLimitsHold(t *testing.T) {
	dir := t.TempDir()
	testenv.Run(t, dir, "sh", "-c", "truncate -s 9G holes && tar --sparse -cf holes.tar holes")
	discard := func(_ *tar.Header, content io.Reader) error {
		_, err := io.Copy(io.Discard, content)
		return err
	}
	err := Walk(t.Context(), bytes.NewReader(testenv.ReadFile(t, dir, "holes.tar")), limit.Set{}, discard)
	testenv.Contains(t, fmt.Sprint(err), "bytes for each compressed byte")

	empty := build(t, tar.Header{Name: "folder", Typeflag: tar.TypeDir})[:512]
	many := make([]io.Reader, maxMembers+1)
	for i := range many {
		many[i] = bytes.NewReader(empty)
	}
	testenv.Contains(t, fmt.Sprint(Extract(t.Context(), io.MultiReader(many...), limit.Set{}, dir)), "more than 250000 files")

	deep := build(t, tar.Header{Name: strings.Repeat("a/", maxName) + "a"})
	testenv.Contains(t, fmt.Sprint(Extract(t.Context(), bytes.NewReader(deep), limit.Set{}, dir)), "a name of more than")

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	testenv.Equal(t, "interrupted", errors.Is(Walk(ended, bytes.NewReader(deep), limit.Set{}, discard), context.Canceled), true)
}

func FuzzExtract(f *testing.F) {
	f.Add(build(f, oddMembers...))
	f.Fuzz(func(t *testing.T, data []byte) {
		above := t.TempDir()
		dir := filepath.Join(above, "in")
		testenv.Check(t, os.Mkdir(dir, 0o700))
		_ = Extract(t.Context(), bytes.NewReader(data), limit.Set{}, dir)
		entries, err := os.ReadDir(above)
		testenv.Check(t, err)
		testenv.Equal(t, "entries beside the folder", len(entries), 1)
	})
}
