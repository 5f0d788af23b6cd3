package locate

import (
	"cmp"
	"context"
	"debug/elf"
	"fmt"
	"slices"
	"strings"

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

// try takes the file at path for whatever it has that is still lacking, if it
// can be a file of the image.
func (s *search) try(path string, from source) {
	f := s.open(path)
	if f == nil {
		return
	}
	defer f.release()
	objection := s.objection(f.File, path, from)
	if objection != "" {
		s.found.Status = max(s.found.Status, profile.Mismatch)
		s.tracef("%s: %s", s.NameOf(path), objection)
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

// objection says why a file is not the recorded one, or returns "".
func (s *search) objection(f *image.File, path string, from source) string {
	switch {
	case len(s.want) > 0 && !s.wants(f.BuildID):
		return "another build (ID " + cmp.Or(f.BuildID, "none") + ")"
	case len(s.want) == 0 && !runsOn(f.ELF.Machine, s.Arch):
		s.warn(&ArchitectureError{path, f.ELF.Machine, s.Arch})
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
