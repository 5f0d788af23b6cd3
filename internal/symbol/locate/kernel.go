package locate

import (
	"bytes"
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/base/lazy"
	"github.com/mkgmon/mkgmon/internal/profile"
)

var freeBSDKernelDirs = []string{"/boot/kernel", "/boot/modules"}

func (s *search) findKernel() {
	if places := s.options.kernelPlaces(); len(places) > 0 && isRegular(places[0]) {
		if isSystemMap(places[0]) {
			s.takeSymbolList(cmp.Or(s.options.Kallsyms, places[0]))
			return
		}
		s.try(places[0], supplied)
	}
	if s.System == "freebsd" {
		s.findELF([]string{path.Base(s.File)}, s.tryFreeBSDPaths)
		return
	}
	if s.options.Kallsyms == "" || s.found.Image != "" {
		s.findELF([]string{"vmlinux-" + s.Release, "vmlinux"}, s.tryVmlinuxPaths)
	}
	if s.hasLocals || s.found.Symbols != "" && s.found.DWARF != "" { // kallsyms has no more than that
		return
	}
	file, status := s.findKallsyms()
	if file != "" {
		s.found.Files, s.found.Status = Files{Kallsyms: file}, status
		if s.found.BuildID == "" && file == s.runningKallsyms() {
			s.found.BuildID = s.runningID("/sys/kernel/notes")
		}
	} else if maps := slices.Concat(s.kernel().byName["System.map-"+s.Release], s.kernel().byName["System.map"]); len(maps) > 0 && !s.isAmbiguous(maps) {
		s.takeSymbolList(maps[0])
	}
}

// takeSymbolList takes a System.map, which has the form of kallsyms but no modules.
func (s *search) takeSymbolList(file string) {
	s.tracef("%s: used", file)
	s.found.Files, s.found.Status = Files{Kallsyms: file}, profile.Unverified
}

var (
	symbolLine = lazy.Regexp(`^\W*(0x)?[[:xdigit:]]{8,16}\s+\w\s`)
	// bootImageMagics has, by offset, those of x86's bzImage, ARM's zImage, the Images of arm64 and RISC-V, EFI's zboot and U-Boot's uImage.
	bootImageMagics = map[string]int{"HdrS": 0x202, "\x18\x28\x6f\x01": 0x24, "ARM\x64": 0x38, "RSC\x05": 0x38, "zimg": 4, "\x27\x05\x19\x56": 0}
)

func isSystemMap(file string) bool { return symbolLine().Match(headOf(file)) }

// isBootImage takes a file that is not ELF.
func isBootImage(file string) bool {
	head := headOf(file)
	for magic, offset := range bootImageMagics {
		if bytes.HasPrefix(head[min(offset, len(head)):], []byte(magic)) {
			return true
		}
	}
	return strings.HasPrefix(filepath.Base(file), "vmlinuz")
}

func (s *search) tryVmlinuxPaths() {
	if s.Release == "" {
		return
	}
	for _, pattern := range []string{"/boot/vmlinux-*", debugRoot + "/boot/vmlinux-*", "/lib/modules/*/build/vmlinux", debugRoot + "/lib/modules/*/vmlinux"} {
		s.tryInRoot(strings.Replace(pattern, "*", s.Release, 1))
	}
}

// tryFreeBSDPaths deals with bare names, which are all that logs before version 10 have.
func (s *search) tryFreeBSDPaths() {
	if path.IsAbs(s.File) {
		s.tryInRoot(s.File)
		return
	}
	for _, dir := range freeBSDKernelDirs {
		s.tryInRoot(path.Join(dir, s.File))
	}
}

func (s *search) findModule() {
	if s.System == "freebsd" {
		if places := s.options.kernelPlaces(); len(places) > 0 && isRegular(places[0]) { // its modules lie beside a kernel
			s.try(filepath.Join(filepath.Dir(places[0]), path.Base(s.File)), supplied)
		}
		s.findELF([]string{s.Path}, s.tryFreeBSDPaths)
		return
	}
	var loadedID string
	name := strings.Trim(s.Path, "[]")
	if s.isRunningKernel() && !strings.Contains(name, "/") {
		loadedID = s.runningID("/sys/module/" + name + "/notes/.note.gnu.build-id")
	}
	if len(s.want) == 0 && loadedID != "" && s.trustsThisHost() {
		s.want, s.found.BuildID = []string{loadedID}, loadedID
		s.tracef("build ID %s, from the loaded module", loadedID)
	}
	s.findELF([]string{s.Path}, func() { s.tryInRoot(s.File) })
	if s.found.Symbols != "" {
		return
	}
	// kallsyms has whichever build of the module was loaded when it was read.
	file, _ := s.findKallsyms()
	switch isRunning := file == s.runningKallsyms(); {
	case file == "":
	case isRunning && (loadedID == "" || len(s.want) == 0) && !s.trustsThisHost():
		s.warn(&OtherHostError{s.Host})
	case isRunning && loadedID != "" && !s.wants(loadedID):
		s.found.Status = profile.Mismatch
		s.tracef("the loaded module is another build (ID %s)", loadedID)
	case isRunning && s.proven && s.wants(loadedID):
		s.found.Files, s.found.Status = Files{Kallsyms: file}, profile.Verified
	default:
		s.found.Files, s.found.Status = Files{Kallsyms: file}, profile.Unverified
	}
}

// findKallsyms returns a list of the recorded kernel's symbols, or "".
func (s *search) findKallsyms() (string, profile.Status) {
	if s.options.Kallsyms != "" {
		s.tracef("%s: used", s.options.Kallsyms)
		return s.options.Kallsyms, profile.Unverified
	}
	if id := s.KernelID; len(id) > 2 && isHex(id) {
		var files []string
		for _, x := range s.indexes() {
			files = append(files, x.kallsyms[idKey(id)])
		}
		files = append(files, s.cacheEntries([]string{id}, "kallsyms")...)
		i := slices.IndexFunc(files, s.exists)
		if i >= 0 {
			return files[i], profile.Verified
		}
	}
	copied := filepath.Join(s.Log, "kcore_dir", "kallsyms")
	if s.Log != "" && isRegular(copied) && s.exists(copied) {
		return copied, profile.Verified // perf record --kcore made it
	}
	switch {
	case !s.isRunningKernel():
		s.tracef("%s: not used, since nothing shows that the running kernel is the recorded one", s.runningKallsyms())
	case !s.exists(s.runningKallsyms()):
	case s.KernelID != "":
		return s.runningKallsyms(), profile.Verified
	default:
		return s.runningKallsyms(), profile.Unverified
	}
	return "", profile.Missing
}
