package locate

import (
	"bytes"
	"hash/crc32"
	"io"
	"path"
	"path/filepath"
	"slices"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
)

const debugRoot = "/usr/lib/debug"

func (s *search) findBinary() {
	if program := s.GivenProgram(); s.Path == program.Path && program.File != "" {
		s.try(program.File, supplied)
	}
	doubtful := s.tableIDIsOfAnotherFile()
	if doubtful && s.tryContainerFile() {
		doubtful = false
	}
	s.findELF([]string{path.Base(s.Path)}, s.tryRecordedPath)
	if doubtful && s.found.Status == profile.Verified && !s.supplied {
		s.found.Status = profile.Unverified
		s.warn(ErrMappedAnotherFile)
	}
}

// findELF goes through the places that every kind of ELF image shares.
func (s *search) findELF(names []string, tryRecordedPaths func()) {
	indexes := s.indexes()
	s.tryIndexesByID(indexes)
	for _, x := range indexes {
		s.tryByName(x, names)
	}
	s.tryCache()
	tryRecordedPaths()
	// Without an ID in the log, only now is there one to find debug files by.
	s.tryIndexesByID(indexes)
	s.tryCache()
	for _, file := range s.debugFilesByID() {
		s.try(file, stored)
	}
	s.tryDebugLink(indexes)
	s.tryDebuginfod()
}

// indexes returns those of the user's places that can have the image.
func (s *search) indexes() []*index {
	if s.Kind == image.Binary {
		return s.searched()
	}
	return append([]*index{s.kernel()}, s.searched()...)
}

// debugFilesByID returns where distributions install the wanted build's debug file.
func (s *search) debugFilesByID() []string {
	var files []string
	for _, id := range s.ids() {
		for _, root := range slices.Compact([]string{s.root(), "/"}) {
			files = append(files, under(root, path.Join(debugRoot, ".build-id", id[:2], id[2:]+".debug")))
		}
	}
	return files
}

// ids returns the spellings of the wanted IDs that a folder may be named by.
func (s *search) ids() []string {
	var ids []string
	for _, id := range s.want {
		if len(id) > 2 && isHex(id) {
			ids = append(ids, unpadded(id), id, (id + "0000000000000000000000000000000000000000")[:40])
		}
	}
	return slices.Compact(ids)
}

func isHex(id string) bool { return len(bytes.Trim([]byte(id), "0123456789abcdef")) == 0 }

func (s *search) tryIndexesByID(indexes []*index) {
	for _, x := range indexes {
		for _, id := range s.want {
			for _, file := range x.byID[idKey(id)] {
				s.try(file, supplied)
			}
		}
	}
}

func (s *search) tryByName(x *index, names []string) {
	if s.found.Image != "" {
		return
	}
	for _, warning := range x.warnings {
		s.warn(warning)
	}
	for _, suffix := range []string{"", ".debug"} {
		for _, name := range names {
			files := s.named(x, name+suffix, s.recordedFile())
			if len(s.want) == 0 && s.isAmbiguous(files) {
				return
			}
			for _, file := range files {
				s.try(file, supplied)
			}
		}
	}
	if len(x.places) > 0 && s.found.Image == "" {
		s.tracef("%v: nothing usable by build ID or by name", x.places)
	}
}

// isAmbiguous warns if the files are not all of one build.
func (s *search) isAmbiguous(files []string) bool {
	if len(files) < 2 {
		return false
	}
	first := contentKey(files[0])
	other := slices.IndexFunc(files[1:], func(file string) bool { return contentKey(file) != first })
	if other >= 0 {
		s.warn(&AmbiguityError{s.NameOf(files[0]), s.NameOf(files[1+other])})
	}
	return other >= 0
}

func (s *search) recordedFile() string {
	if s.Kind == image.Binary {
		return s.Path
	}
	return s.File
}

// cacheEntries returns where perf's cache would have a file of the given IDs.
func (s *search) cacheEntries(ids []string, name string) []string {
	var files []string
	for _, id := range ids {
		if s.options.BuildIDDir != "" && s.System == "linux" {
			files = append(files, filepath.Join(s.options.BuildIDDir, ".build-id", id[:2], id[2:], name))
		}
	}
	return files
}

func (s *search) tryCache() {
	names := []string{"elf", "debug"}
	if s.Kind == image.VDSO {
		names[0] = "vdso"
	}
	for _, name := range names {
		for _, file := range s.cacheEntries(s.ids(), name) {
			if old := filepath.Dir(file); isRegular(old) { // old caches link to the file itself
				file = old
			}
			s.try(file, stored)
		}
	}
}

func (s *search) tryRecordedPath() {
	if s.options.Sysroot == "" {
		if live, ok := s.liveProcess(); ok {
			s.try(under(live.root(), s.Path), inPlace)
		}
	}
	s.tryInRoot(s.Path)
}

func (s *search) tryInRoot(recorded string) {
	switch {
	case s.options.Sysroot != "":
		s.try(under(s.options.Sysroot, recorded), supplied)
	case s.root() == "":
		s.tracef("%s: not looked for, since this machine does not run %s", recorded, s.System)
	case s.SuppliedOnly:
	case s.trustsThisHost():
		s.try(under(s.root(), recorded), inPlace)
	case len(s.want) > 0: // on another machine it is a copy like any other
		s.try(under(s.root(), recorded), stored)
	default:
		s.warnOfOtherHost(under(s.root(), recorded))
	}
}

// tableIDIsOfAnotherFile reports whether the header's ID may be wrong: perf reads
// it after the run, from the host's file at a path that was in a container.
func (s *search) tableIDIsOfAnotherFile() bool {
	if s.BuildID != "" || len(s.want) == 0 || !path.IsAbs(s.Path) {
		return false
	}
	hostFiles := []string{s.Path}
	// The host's file may have gone since. perf's cache has a hard link to it, or to an
	// earlier copy of that build, so this counts only where the sysroot has another.
	id := buildIDOf(under(s.options.Sysroot, s.Path))
	if id != "" && !s.wants(id) {
		hostFiles = append(hostFiles, s.cacheEntries(s.ids(), "elf")...)
	}
	return slices.ContainsFunc(hostFiles, func(file string) bool { return s.wasReplaced(file) && s.wants(buildIDOf(file)) })
}

// tryContainerFile takes the container's file, whatever ID the header has.
func (s *search) tryContainerFile() bool {
	file, from := under(s.options.Sysroot, s.Path), supplied
	if live, ok := s.liveProcess(); ok && file == "" {
		file, from = under(live.root(), s.Path), inPlace
	}
	want := s.want
	s.want, s.proven = nil, false
	s.try(file, from)
	found := s.found.Image != ""
	s.want, want = want, s.want
	if !found {
		s.proven = true
		return false
	}
	if s.wants(s.found.BuildID) {
		s.found.Status = profile.Verified
	}
	s.want = want
	return true
}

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
