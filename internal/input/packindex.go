package input

import (
	"archive/tar"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/base/decompress"
	"github.com/mkgmon/mkgmon/internal/base/limit"
	"github.com/mkgmon/mkgmon/internal/base/tarball"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/symbol/locate"
)

const (
	packFormat    = 1
	maxIndexBytes = 256 << 20
	// inputFolder follows the index, and has the log or profile.
	inputFolder = "input/"
)

// A packIndex is a pack's first member. docs/profile-directory.md describes it.
type packIndex struct {
	Format int `json:"format"`
	// Input and the images' files are names of members.
	Input       string          `json:"input"`
	Program     string          `json:"program,omitempty"` // the path of an image
	PMCVersion  int             `json:"pmc_version,omitempty"`
	PMCWordSize int             `json:"pmc_word_size,omitempty"`
	Images      []locate.Answer `json:"images"`
}

// readIndex takes the input and the answers of the pack that was unpacked in dir.
func (u *Unpacked) readIndex(dir string) error {
	text, err := blob.In(dir, locate.PackIndex).ReadAll(maxIndexBytes)
	var index packIndex
	if err == nil {
		index, err = parseIndex(text, dir)
	}
	if index.Format > packFormat {
		return fmt.Errorf("the pack has format version %d, and this mkgmon reads up to %d; upgrade it", index.Format, packFormat)
	}
	if err != nil {
		return fmt.Errorf("%s is damaged (%w); make the pack again", locate.PackIndex, err)
	}
	o, answers := &u.Options, make(map[locate.ImageName][]locate.Answer)
	for _, a := range index.Images {
		answers[a.Name] = append(answers[a.Name], a)
		if a.Name.Path == index.Program {
			o.Locate.Tarball.Program = locate.Program{Path: index.Program, File: a.Image}
		}
	}
	u.Path, o.Locate.Tarball.Answers = index.Input, answers
	o.PMCVersion, o.PMCWordSize = cmp.Or(o.PMCVersion, index.PMCVersion), cmp.Or(o.PMCWordSize, index.PMCWordSize)
	return nil
}

// parseIndex turns the names of members into paths, all of which exist under dir.
func parseIndex(text []byte, dir string) (index packIndex, err error) {
	if err := json.Unmarshal(text, &index); err != nil {
		return index, err
	}
	names := []*string{&index.Input}
	for i := range index.Images {
		a := &index.Images[i]
		if a.Status > profile.Unverified {
			return index, fmt.Errorf("%s has the unknown status %d", a.Name.Path, a.Status)
		}
		names = append(names, namedFiles(&a.Files)...)
	}
	for _, name := range names {
		if !filepath.IsLocal(*name) || !exists(dir, *name) {
			return index, fmt.Errorf("the pack has no file %q", *name)
		}
		*name = filepath.Join(dir, *name)
	}
	return index, nil
}

// namedFiles returns the fields of f that are set.
func namedFiles(f *locate.Files) (set []*string) {
	for _, name := range []*string{&f.Image, &f.Symbols, &f.DWARF, &f.Kallsyms, &f.JIT} {
		if *name != "" {
			set = append(set, name)
		}
	}
	return set
}

// CopyPackedLog writes the plain bytes of the log in a pack, file after file.
func CopyPackedLog(ctx context.Context, w io.Writer, pack string, limits limit.Set) error {
	file, err := locate.OpenRegular(pack)
	if err != nil {
		return err
	}
	defer file.Close()
	return tarball.Walk(ctx, file, limits, func(header *tar.Header, content io.Reader) error {
		if header.Name == locate.PackIndex {
			return nil
		} else if !strings.HasPrefix(header.Name, inputFolder) {
			return fs.SkipAll
		}
		plain, err := decompress.Plain(content, limits)
		if err == nil {
			_, err = io.Copy(w, plain)
		}
		return err
	})
}
