package locate

import (
	"cmp"
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
)

// A search is the state of one call of Find.
type search struct {
	*Locator
	Request
	ctx   context.Context
	found Found
	tried map[string]bool

	// want has the build IDs that a file may have, or none if any will do.
	want []string
	// proven reports that those come from the log.
	proven  bool
	hasCode bool
	// symbolBytes is the size of the symbol table in found, and hasLocals reports
	// that it names local functions too.
	symbolBytes uint64
	hasLocals   bool
	supplied    bool // the user named the place of the first file that was taken
}

// A source is the kind of place that a file is in.
type source uint8

const (
	supplied source = iota // named by the user
	stored                 // a cache, or a tree of debug files
	inPlace                // the recorded path, where the file may have been replaced
)

func (s *search) tracef(format string, args ...any) {
	s.found.Trace = append(s.found.Trace, fmt.Sprintf(format, args...))
}

func (s *search) warn(warning error) {
	s.tracef("%v", warning)
	s.found.Warnings = append(s.found.Warnings, warning)
}

func (s *search) complete() bool { return s.hasCode && s.hasLocals && s.found.DWARF != "" }

func (s *search) wants(id string) bool {
	return id != "" && slices.ContainsFunc(s.want, func(wanted string) bool { return idKey(wanted) == idKey(id) })
}

// try uses the file at path for the code, symbols or DWARF that are still missing,
// unless it is not a file of the recorded build.
func (s *search) try(path string, from source) {
	f := s.open(path)
	if f == nil {
		return
	}
	defer f.release()
	rejection := s.rejection(f.File, path, from)
	if rejection != "" {
		s.found.Status = max(s.found.Status, profile.Mismatch)
		s.tracef("%s: %s", s.NameOf(path), rejection)
		return
	}
	if s.found.Image == "" {
		s.supplied, s.found.Status, s.found.BuildID = from == supplied, profile.Unverified, f.BuildID
		if s.proven {
			s.found.Status = profile.Verified
		}
		s.want = []string{f.BuildID}
	}
	s.take(f.File, f.readable)
	s.tracef("%s: used", s.NameOf(path))
}

func (s *search) take(f *image.File, path string) {
	hasCode := !elflayout.IsDebugOnly(f.ELF)
	if s.found.Image == "" || hasCode && !s.hasCode {
		s.found.Image, s.hasCode = path, hasCode
	}
	// strip can leave any part of a table, so the largest is the fullest.
	table := f.ELF.SectionByType(elf.SHT_SYMTAB)
	if table != nil && table.Size > s.symbolBytes {
		s.found.Symbols, s.symbolBytes, s.hasLocals = path, table.Size, elflayout.HasLocalFuncs(f.ELF)
	}
	if elflayout.HasDWARF(f.ELF) {
		s.found.DWARF = cmp.Or(s.found.DWARF, path)
	}
}

// rejection says why a file is not the recorded one, or returns "".
func (s *search) rejection(f *image.File, path string, from source) string {
	switch {
	case len(s.want) > 0 && !s.wants(f.BuildID):
		return "another build (ID " + cmp.Or(f.BuildID, "none") + ")"
	case len(s.want) == 0 && !runsOn(f.ELF.Machine, s.Arch):
		s.warn(fmt.Errorf("%s is built for %s, but the log is from %s", path, f.ELF.Machine, s.Arch))
		return "another architecture"
	case from == inPlace && len(s.want) != 1 && s.wasReplaced(path):
		return "replaced since the recording"
	case len(s.want) > 1 && from != inPlace && s.Inode != 0:
		return "one of the path's several builds, but the log does not say which mapping had it"
	}
	return ""
}

// machines has what each kernel can run, by the start of its name.
var machines = map[string][]elf.Machine{
	"x86_64": {elf.EM_X86_64, elf.EM_386}, "i686": {elf.EM_386}, "i386": {elf.EM_386},
	"aarch64": {elf.EM_AARCH64, elf.EM_ARM}, "arm": {elf.EM_AARCH64, elf.EM_ARM},
	"ppc": {elf.EM_PPC64, elf.EM_PPC}, "riscv": {elf.EM_RISCV}, "s390": {elf.EM_S390}, "mips": {elf.EM_MIPS},
}

func runsOn(machine elf.Machine, arch string) bool {
	for prefix, known := range machines {
		if strings.HasPrefix(arch, prefix) {
			return slices.Contains(known, machine)
		}
	}
	return true
}

// The bounds of the cache of mapped files. A mapping needs no file descriptor.
const (
	maxOpenFiles = 32
	maxOpenBytes = 16 << 20
)

// Open returns the ELF file at path, which is valid until release is called. A
// small file that a search has just judged is still mapped when its names are read.
func (l *Locator) Open(path string) (f *image.File, release func(), err error) {
	return l.files.Get(path, func() (*image.File, error) { return image.Open(path) })
}

// An openFile is an ELF file that a search is looking at.
type openFile struct {
	*image.File
	// readable is the path that it can be opened by again.
	readable string
	release  func()
}

// open returns the ELF file at path, or nil.
func (s *search) open(path string) *openFile {
	if path == "" || s.tried[path] || s.complete() {
		return nil
	}
	s.tried[path] = true
	f, err := s.openWhole(path)
	switch {
	case err == nil:
		return f
	case isAbsent(err):
		s.tracef("%s: not there", path)
	case isAOut(path):
		s.warn(fmt.Errorf("%s is an a.out file, whose symbols mkgmon does not read", s.NameOf(path)))
	case isBootImage(path):
		s.warn(&FileError{s.NameOf(path), ErrBootImage})
	default:
		s.warn(&FileError{s.NameOf(path), withoutPath(err)})
	}
	return nil
}

// openWhole opens an ELF file that was not cut short. Its errors leave out the
// path, which may be that of a scratch file.
func (s *search) openWhole(path string) (*openFile, error) {
	readable, err := s.unpackModule(path)
	if err != nil {
		return nil, err
	}
	f, release, err := s.Open(readable)
	if err != nil {
		if cause, hasPath := strings.CutPrefix(err.Error(), readable+": "); hasPath {
			return nil, errors.New(cause)
		}
		return nil, err
	}
	if err := elflayout.CheckWhole(f); err != nil {
		release()
		return nil, err
	}
	return &openFile{f, readable, release}, nil
}

func isAOut(path string) bool {
	const impure, pure, paged, compact = 0o407, 0o410, 0o413, 0o314
	head, magics := headOf(path), []int{impure, pure, paged, compact}
	return len(head) >= 4 && (slices.Contains(magics, int(head[1])<<8|int(head[0])) || slices.Contains(magics, int(head[2])<<8|int(head[3])))
}

// headOf returns enough of a file to tell its format, or as much as can be read.
func headOf(path string) []byte {
	f, err := OpenRegular(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, 1024))
	return head
}

// OpenRegular opens a file that is not a FIFO or a device, which could block.
func OpenRegular(path string) (*os.File, error) {
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, &FileError{path, errors.New("not a regular file")}
	}
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// exists reports whether there is a regular file at path, and traces the answer.
func (s *search) exists(path string) bool {
	if path == "" {
		return false
	}
	f, err := OpenRegular(path)
	switch {
	case err == nil:
		s.tracef("%s: used", s.NameOf(path))
		return f.Close() == nil
	case isAbsent(err):
		s.tracef("%s: not there", path)
	default:
		s.warn(&FileError{s.NameOf(path), withoutPath(err)})
	}
	return false
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG)
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	if fileErr, ok := errors.AsType[*FileError](err); ok {
		return fileErr.Err
	}
	return err
}
