// Package elflayout says where the parts of an ELF file lie once it is loaded.
package elflayout

import (
	"debug/elf"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
)

// PageSize is the smallest page of any supported machine.
const PageSize = 4096

// NotLoaded is the address of a section that is not part of the loaded code.
const NotLoaded = math.MaxUint64

const sectionX86Unwind = elf.SectionType(0x70000001)

// IsCode reports whether a section holds instructions.
func IsCode(s *elf.Section) bool {
	const code = elf.SHF_ALLOC | elf.SHF_EXECINSTR
	return s.Flags&code == code && s.Size > 0
}

// SectionAddrs returns the link-time address of each section. A relocatable
// file has none, so they are laid out from 0 as system's kernel loads a module.
func SectionAddrs(f *elf.File, system string) []uint64 {
	addrs := make([]uint64, len(f.Sections))
	var next uint64
	for i, s := range f.Sections {
		switch {
		case f.Type != elf.ET_REL:
			addrs[i] = s.Addr
		case isLoaded(s, system):
			align := max(s.Addralign, 1)
			addrs[i] = (next + align - 1) / align * align
			next = addrs[i] + s.Size
		default:
			addrs[i] = NotLoaded
		}
	}
	return addrs
}

func isLoaded(s *elf.Section, system string) bool {
	if system != "freebsd" { // Linux puts the code first, and frees that of init
		return IsCode(s) && !strings.HasPrefix(s.Name, ".init")
	}
	return s.Flags&elf.SHF_ALLOC != 0 && s.Size > 0 &&
		(s.Type == elf.SHT_PROGBITS || s.Type == elf.SHT_NOBITS || s.Type == sectionX86Unwind)
}

// Code returns the link-time addresses that the file's instructions span.
func Code(f *elf.File, system string) (low, high uint64) {
	low = math.MaxUint64
	for i, addr := range SectionAddrs(f, system) {
		if s := f.Sections[i]; IsCode(s) && addr != NotLoaded {
			low, high = min(low, addr), max(high, addr+s.Size)
		}
	}
	if len(f.Sections) == 0 {
		for _, p := range Loads(f, elf.PF_X) {
			low, high = min(low, p.Vaddr), max(high, p.Vaddr+p.Memsz)
		}
	}
	return min(low, high), high
}

// Loads returns the loaded segments that have the flags.
func Loads(f *elf.File, flags elf.ProgFlag) []elf.ProgHeader {
	var loads []elf.ProgHeader
	for _, p := range f.Progs {
		if p.Type == elf.PT_LOAD && p.Flags&flags == flags {
			loads = append(loads, p.ProgHeader)
		}
	}
	return loads
}

// Anchors returns the link-time addresses of LoadBase and TextPage.
func Anchors(f *elf.File) map[image.Anchor]uint64 {
	anchors := map[image.Anchor]uint64{image.LoadBase: 0, image.TextPage: 0}
	if loads := Loads(f, 0); len(loads) > 0 {
		anchors[image.LoadBase] = loads[0].Vaddr &^ (PageSize - 1)
	}
	if loads := Loads(f, elf.PF_X); len(loads) > 0 {
		anchors[image.TextPage] = loads[0].Vaddr &^ (PageSize - 1)
	}
	return anchors
}

// IsDebugOnly reports whether f is a separate debug file, which has the headers
// of the code but not its bytes.
func IsDebugOnly(f *elf.File) bool {
	i := slices.IndexFunc(f.Sections, IsCode)
	return i >= 0 && f.Sections[i].Type == elf.SHT_NOBITS
}

// HasDWARF reports whether f describes its source.
func HasDWARF(f *elf.File) bool { return DebugSection(f, "info") != nil }

// DebugSection returns .debug_NAME or its older, compressed form, or nil.
func DebugSection(f *elf.File, name string) *elf.Section {
	for _, prefix := range []string{".debug_", ".zdebug_"} {
		if s := f.Section(prefix + name); s != nil && s.Type != elf.SHT_NOBITS {
			return s
		}
	}
	return nil
}

// Segments returns what turns the image's file offsets into link-time addresses.
func Segments(f *elf.File) []symtab.Segment {
	if IsDebugOnly(f) {
		return originalSegments(f)
	}
	var segments []symtab.Segment
	for _, p := range Loads(f, 0) {
		segments = append(segments, symtab.Segment{FileOff: p.Off, Vaddr: p.Vaddr, Size: p.Filesz})
	}
	if len(f.Progs) == 0 && f.Type == elf.ET_DYN { // as older versions of perf inject --jit write them
		if text := f.Section(".text"); text != nil {
			return []symtab.Segment{{FileOff: text.Offset, Vaddr: text.Addr, Size: text.Size}}
		}
	}
	return segments
}

// originalSegments works out the offsets that a debug file's image had, since
// its own are rewritten. Linkers put each segment at the first offset that fits
// its alignment. That can be followed only up to the first writable segment,
// whose size in the file is lost.
func originalSegments(debug *elf.File) []symtab.Segment {
	var segments []symtab.Segment
	var next uint64
	for _, p := range Loads(debug, 0) {
		if p.Flags&elf.PF_W != 0 {
			break
		}
		offset := next + (p.Vaddr-next)%max(p.Align, PageSize)
		segments, next = append(segments, symtab.Segment{FileOff: offset, Vaddr: p.Vaddr, Size: p.Memsz}), offset+p.Memsz
	}
	return segments
}

// CheckWhole returns an error if f was cut short.
func CheckWhole(f *image.File) error {
	for _, s := range f.ELF.Sections {
		if err := checkInFile(f.Size(), s); err != nil && s.Type != elf.SHT_NOBITS && s.Type != elf.SHT_NULL {
			return err
		}
	}
	return nil
}

func checkInFile(fileSize int64, s *elf.Section) error {
	if size := uint64(fileSize); s.Offset > size || s.FileSize > size-s.Offset {
		return fmt.Errorf("section %s lies past the end of the file", s.Name)
	}
	return nil
}
