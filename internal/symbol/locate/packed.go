package locate

import (
	"archive/tar"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/base/limit"
	"github.com/mkgmon/mkgmon/internal/base/tarball"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// A search depends on its machine: on inodes, running processes, the host name and the
// kernel. So a pack has the answers that its sender's search gave, and they are used again.

// PackIndex is the name of a pack's first member.
const PackIndex = "mkgmon-pack.json"

// IsPack reports whether a file starts as mkgmon pack writes it.
func IsPack(file string) (is bool) {
	f, err := OpenRegular(file)
	if err != nil {
		return false
	}
	defer f.Close()
	_ = tarball.Walk(context.Background(), f, limit.Set{}, func(first *tar.Header, _ io.Reader) error {
		is = first.Name == PackIndex
		return fs.SkipAll
	})
	return is
}

// An Answer is what the search for an image gave. Packs store it.
type Answer struct {
	Name    ImageName      `json:"image"`
	Mapping string         `json:"mapping"`
	Status  profile.Status `json:"status"`
	BuildID string         `json:"build_id,omitempty"`
	Files
}

// An ImageName is what a log and a profile both know an image by.
type ImageName struct {
	Kind image.Kind `json:"kind"`
	Path string     `json:"path"`
	File string     `json:"file,omitempty"`
}

// imageName replaces what is not UTF-8, as JSON does.
func imageName(i image.Identity) ImageName {
	return ImageName{i.Kind, string([]rune(i.Path)), string([]rune(i.File))}
}

// mappingOf tells apart the files that one log has under one name.
func mappingOf(i image.Identity) string {
	return fmt.Sprintf("id=%s device=%d:%d inode=%d.%d deleted=%t", i.BuildID, i.Major, i.Minor, i.Inode, i.Generation, i.Deleted)
}

// Answers keeps the last Answer for each image. It is safe for concurrent use.
type Answers struct {
	mu      sync.Mutex
	byImage map[image.Identity]Answer
}

func (a *Answers) add(request Request, found Found) {
	if a == nil || request.SuppliedOnly {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.byImage == nil {
		a.byImage = make(map[image.Identity]Answer)
	}
	a.byImage[request.Identity] = Answer{imageName(request.Identity), mappingOf(request.Identity), found.Status, found.BuildID, found.Files}
}

// Sorted returns the answers by name. Their files are there until the Locator is closed.
func (a *Answers) Sorted() []Answer {
	return slices.SortedFunc(maps.Values(a.byImage), func(a, b Answer) int {
		return cmp.Or(cmp.Compare(a.Name.Path, b.Name.Path), cmp.Compare(a.Name.File, b.Name.File), cmp.Compare(a.Name.Kind, b.Name.Kind), cmp.Compare(a.Mapping, b.Mapping))
	})
}

// A Tarball is the one that an input came in, unpacked.
type Tarball struct {
	// Name is what messages call it, and Dir is where its files are.
	Name, Dir string
	// Answers are those of a pack. If nil, Dir is searched as any folder is.
	Answers map[ImageName][]Answer
	Program Program
}

// A Program is the binary of an input that does not name its own. Path is
// what the profile calls it, and File is where it lies. Either may be "".
type Program struct{ Path, File string }

// packed returns the pack's answer, or else the zero one. The request for an image
// of a profile has no mapping, but the build ID that the answer gave.
func (s *search) packed() Answer {
	answers := s.options.Tarball.Answers[imageName(s.Identity)]
	i := slices.IndexFunc(answers, func(a Answer) bool { return a.Mapping == mappingOf(s.Identity) })
	if i < 0 {
		i = slices.IndexFunc(answers, func(a Answer) bool { return s.Inode == 0 && a.BuildID == s.BuildID })
	}
	if i < 0 {
		return Answer{}
	}
	return answers[i]
}

// findWithPack starts from the pack's ELF files, and looks only for debug files of that
// build. Its JIT map or kallsyms gives way to nothing but the kernel's own ELF files.
func (s *search) findWithPack(packed Answer) {
	if packed.Image != "" {
		s.takePackedELF(packed)
		return
	}
	s.findByKind()
	if packed.Kallsyms == "" && packed.JIT == "" {
		s.found.Status = max(s.found.Status, min(packed.Status, profile.Mismatch))
		return
	}
	if s.found.Symbols != "" && (s.found.Status == profile.Verified || s.options.Kernel != "") {
		return
	}
	given := cmp.Or(s.found.Kallsyms, s.found.JIT)
	s.found = Found{Files: packed.Files, Status: packed.Status, BuildID: packed.BuildID}
	s.tracef("%s: used", s.NameOf(cmp.Or(packed.Kallsyms, packed.JIT)))
	if given != "" && slices.Contains([]string{s.options.Kallsyms, s.options.JITMaps[s.PID]}, given) {
		s.warn(fmt.Errorf("%s is not used, since %s has its own", given, s.options.Tarball.Name))
	}
}

func (s *search) takePackedELF(packed Answer) {
	for _, file := range packed.All() {
		if f := s.open(file); f != nil {
			s.take(f.File, file)
			s.tracef("%s: used", s.NameOf(file))
			f.release()
		}
	}
	s.found.Files, s.found.Status, s.found.BuildID = packed.Files, packed.Status, packed.BuildID
	s.want = []string{packed.BuildID}
	s.findELF(nil, func() {})
}
