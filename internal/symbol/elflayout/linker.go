package elflayout

import (
	"bytes"
	"debug/elf"
	"io"
	"strings"

	"github.com/mkgmon/mkgmon/image"
)

// compatLinker is what a 64-bit FreeBSD kernel gives a 32-bit program that asks
// for the usual one.
const compatLinker = "/libexec/ld-elf32.so.1"

// interpreter returns the segment that names a program's run-time linker, or nil.
func interpreter(f *elf.File) *elf.Prog {
	for _, p := range f.Progs {
		if p.Type == elf.PT_INTERP {
			return p
		}
	}
	return nil
}

// FreeBSDLinker returns the path of the run-time linker that f gets, or "".
func FreeBSDLinker(f *elf.File, kernelIs64Bit bool) string {
	const maxPath = 4096
	segment := interpreter(f)
	if segment == nil {
		return ""
	}
	text, _ := io.ReadAll(io.LimitReader(segment.Open(), maxPath)) // an unreadable one is none
	asked, _, _ := bytes.Cut(text, []byte{0})
	if kernelIs64Bit && f.Class == elf.ELFCLASS32 && strings.TrimPrefix(string(asked), "/usr") == "/libexec/ld-elf.so.1" {
		return compatLinker
	}
	return string(asked)
}

const unknownLinkerSuffix = " linker]"

// UnknownLinker stands for the run-time linker of a program whose file is missing.
// Only that file says which it is: the program may be 32-bit, or built for Linux.
// The identity's File records that the kernel is one that has a second linker.
func UnknownLinker(program string, kernelIs64Bit bool) image.Identity {
	identity := image.Identity{Path: "[" + program + unknownLinkerSuffix}
	if kernelIs64Bit {
		identity.File = compatLinker
	}
	return identity
}

// ProgramOf undoes UnknownLinker, given the identity's Path and File.
func ProgramOf(path, file string) (program string, kernelIs64Bit, ok bool) {
	program, ok = strings.CutSuffix(path, unknownLinkerSuffix)
	return strings.TrimPrefix(program, "["), file == compatLinker, ok && strings.HasPrefix(path, "[")
}
