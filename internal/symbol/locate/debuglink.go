package locate

import (
	"bytes"
	"hash/crc32"
	"io"
	"path"
	"slices"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
)

// tryDebugLink follows .gnu_debuglink, which has a file name and its checksum.
func (s *search) tryDebugLink(indexes []*index) {
	if s.found.Image == "" || s.complete() {
		return
	}
	name, checksum, ok := s.readDebugLink()
	if !ok {
		return
	}
	var files []string
	for _, x := range indexes {
		files = append(files, x.byName[name]...)
	}
	folders := []string{path.Dir(s.recordedFile())}
	if s.System == "freebsd" && s.Kind != image.Binary {
		folders = append(folders, freeBSDKernelDirs...)
	}
	for _, folder := range folders {
		for _, in := range []string{folder, folder + "/.debug", debugRoot + folder} {
			files = append(files, under(s.root(), path.Join(in, name)))
		}
	}
	for _, relative := range []string{name, ".debug/" + name} {
		if file := s.beside(s.found.Image, relative); isRegular(file) {
			files = append(files, file)
		}
	}
	for i, file := range files {
		if slices.Contains(files[:i], file) {
			continue
		}
		delete(s.tried, file) // a file without an ID was refused, but the checksum can prove it
		f := s.open(file)
		if f != nil {
			s.takeLinked(f.File, file, checksum)
			f.release()
		}
	}
}

func (s *search) takeLinked(f *image.File, file string, checksum uint32) {
	if file == s.found.Image || file == s.found.Symbols {
		return
	}
	sum := crc32.NewIEEE()
	if _, err := io.Copy(sum, io.NewSectionReader(f, 0, f.Size())); err != nil || sum.Sum32() != checksum {
		s.warn(&ChecksumError{s.NameOf(file)})
		return
	}
	s.take(f, file)
	s.tracef("%s: used, by debug link", s.NameOf(file))
}

func (s *search) readDebugLink() (name string, checksum uint32, ok bool) {
	f, release, err := s.Open(s.found.Image)
	if err != nil {
		return "", 0, false
	}
	defer release()
	link, _ := elflayout.Data(f, f.ELF.Section(".gnu_debuglink")) // an unreadable link is none
	text, _, _ := bytes.Cut(link, []byte{0})
	if len(text) == 0 || len(link) < len(text)+5 {
		return "", 0, false
	}
	return path.Base(string(text)), f.ELF.ByteOrder.Uint32(link[len(link)-4:]), true
}
