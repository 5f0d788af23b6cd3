package locate

import (
	"bytes"
	"debug/elf"
	"path"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
)

// A vdsoFile is a file that is some kernel's vdso, whatever it is called.
type vdsoFile struct {
	path    string
	class   elf.Class
	machine elf.Machine
}

func isVDSO(f *image.File) bool {
	if f.ELF.Type != elf.ET_DYN || len(elflayout.Loads(f.ELF, 0)) != 1 { // which rules out any library at once
		return false
	}
	names, _ := elflayout.Data(f, f.ELF.Section(".dynstr")) // which has its own, and its functions'
	return slices.ContainsFunc([]string{"linux-vdso", "linux-gate", "__kernel_clock_gettime", "__vdso_clock_gettime"}, func(name string) bool {
		return bytes.Contains(names, []byte("\x00"+name))
	})
}

func (s *search) findVDSO() {
	s.findELF(nil, func() {
		s.tryOwnVDSO()
		s.trySuppliedVDSO()
	})
}

func (s *search) tryOwnVDSO() {
	// Without an ID, only the same kernel shows that it is the same code, in whichever boot.
	if s.found.Image != "" || len(s.want) == 0 && (s.File != "" || !s.isRunningRelease()) {
		return
	}
	file, err := s.ownVDSO()
	if err != nil {
		s.tracef("this machine's vdso: %v", err)
	}
	status := s.found.Status
	s.try(file, stored)
	if s.found.Image == "" {
		s.found.Status = status // it was never likely to be the one
	} else if s.hasKernelIDs() {
		s.found.Status = profile.Verified // it is part of the kernel, whose ID matched
	}
}

func (s *search) trySuppliedVDSO() {
	class, name := elf.ELFCLASS64, "vdso64.so"
	if s.File != "" {
		class, name = elf.ELFCLASS32, "vdso32.so"
	}
	if len(s.want) == 0 {
		s.try(s.onlyVDSO(class), supplied)
	}
	if s.Release == "" || s.options.Sysroot == "" {
		return
	}
	for _, name := range []string{name, "vdso.so"} { // where make vdso_install puts it
		if file := under(s.options.Sysroot, path.Join("/lib/modules", s.Release, "vdso", name)); isRegular(file) {
			s.try(file, supplied)
		}
	}
}

// onlyVDSO returns the one build of that class in the user's places, or "".
func (s *search) onlyVDSO(class elf.Class) string {
	var files, ofRelease []string
	for _, x := range s.indexes() {
		for _, v := range x.vdsos {
			isX32 := v.class == elf.ELFCLASS32 && v.machine == elf.EM_X86_64
			if v.class != class || isX32 || !runsOn(v.machine, s.Arch) {
				continue
			}
			files = append(files, v.path)
			if s.Release != "" && strings.Contains(s.NameOf(v.path), "/"+s.Release+"/") {
				ofRelease = append(ofRelease, v.path)
			}
		}
	}
	if len(ofRelease) > 0 {
		files = ofRelease
	}
	if len(files) == 0 || s.isAmbiguous(files) {
		return ""
	}
	return files[0]
}
