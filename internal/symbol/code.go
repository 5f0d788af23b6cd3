package symbol

import (
	"cmp"
	"context"
	"debug/elf"
	"fmt"
	"slices"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
)

// Code is the machine code of one build of an image, by link-time address. It
// is valid until its Resolver is closed.
type Code struct {
	Path string
	// Note is what the search has to say, even if it failed.
	Note Note

	resolver *Resolver
	named    *Named
	system   string
	slots    map[uint64]slotTarget
}

// A NoCodeError says why an image's instructions cannot be had.
type NoCodeError struct {
	Image *profile.Image
	// Other is a file of another build, if one was found.
	Other string
}

func (e *NoCodeError) Error() string {
	message := "the binary of " + e.Image.Path
	if e.Image.BuildID != "" {
		message += " with the build ID " + e.Image.BuildID
	}
	if e.Other != "" {
		return message + " was not found, and " + e.Other + " is another build"
	}
	return message + " was not found"
}

// Code finds the binary that an image of p has its names from.
func (r *Resolver) Code(ctx context.Context, p *profile.Profile, img *profile.Image) (*Code, error) {
	if img.NamesOnly {
		return &Code{}, fmt.Errorf("the profile has only names for %s, and no addresses at which to read instructions", img.Path)
	}
	if img.Kind == image.JIT || img.Kind == image.BPF {
		return &Code{}, fmt.Errorf("%s was compiled at run time, so no binary has its instructions", img.Path)
	}
	request := recalled(p).request(img)
	named, err := r.Name(ctx, request, false)
	if err != nil {
		return &Code{}, err
	}
	c := &Code{Path: r.Find(ctx, request).Image, Note: named.Note, resolver: r, named: named, system: img.System}
	switch {
	case named.Image.Status == profile.Mismatch:
		return c, &NoCodeError{img, "the file at that path"}
	case c.Path == "" || !named.Image.Status.Found():
		return c, &NoCodeError{Image: img}
	case !isSameBuild(img, named.Image):
		return c, &NoCodeError{img, c.Path}
	}
	return c, c.read(func(f *image.File) error {
		if elflayout.IsDebugOnly(f.ELF) {
			return &NoCodeError{Image: img}
		}
		c.slots = readSlots(f, img.System)
		return nil
	})
}

// isSameBuild goes by the functions' addresses and sizes if there is no build ID.
func isSameBuild(known, found *profile.Image) bool {
	if known.BuildID != "" || found.BuildID != "" {
		return known.BuildID == found.BuildID
	}
	ours, oursErr := known.Table()
	theirs, theirsErr := found.Table()
	return oursErr == nil && theirsErr == nil && slices.Equal(ours.Funcs, theirs.Funcs) && slices.Equal(ours.Segments, theirs.Segments)
}

func (c *Code) read(use func(*image.File) error) error {
	f, release, err := c.resolver.Open(c.Path)
	if err != nil {
		return err
	}
	defer release()
	return guard(func() error { return use(f) })
}

// maxCodeBytes is far more than a compiler makes of one function.
const maxCodeBytes = 4 << 20

// Bytes returns the code at an address.
func (c *Code) Bytes(vaddr, size uint64) ([]byte, error) {
	if size > maxCodeBytes {
		return nil, fmt.Errorf("%s: the function at %#x has more than %d bytes, which is too long to list", c.Path, vaddr, maxCodeBytes)
	}
	var data []byte
	err := c.read(func(f *image.File) error {
		offset, left, ok := c.fileOffset(f.ELF, vaddr)
		if !ok {
			return fmt.Errorf("%s has no code at %#x", c.Path, vaddr)
		}
		data = make([]byte, min(size, left))
		_, err := f.ReadAt(data, int64(offset))
		return err
	})
	return data, err
}

// fileOffset also returns how many bytes of code follow.
func (c *Code) fileOffset(f *elf.File, vaddr uint64) (offset, left uint64, ok bool) {
	for i, start := range elflayout.SectionAddrs(f, c.system) {
		if s := f.Sections[i]; elflayout.IsCode(s) && start != elflayout.NotLoaded && vaddr-start < s.Size {
			return s.Offset + vaddr - start, start + s.Size - vaddr, true
		}
	}
	for _, p := range elflayout.Loads(f, elf.PF_X) {
		if vaddr-p.Vaddr < p.Filesz {
			return p.Off + vaddr - p.Vaddr, p.Vaddr + p.Filesz - vaddr, true
		}
	}
	return 0, 0, false
}

// Lines returns the source position of each address, as profile.Location has it.
func (c *Code) Lines(vaddrs []uint64) [][]profile.Line {
	locations := make([]*profile.Location, len(vaddrs))
	for i, vaddr := range vaddrs {
		locations[i] = &profile.Location{Anchor: image.AddressZero, Offset: vaddr}
	}
	c.resolver.AddLines(c.named, locations)
	lines := make([][]profile.Line, len(vaddrs))
	for i, l := range locations {
		lines[i] = l.Lines
	}
	return lines
}

// Slot returns what the loader stores at an address: that of a symbol, or else
// one in the image, or one that is unknown. It reports false if it stores none.
func (c *Code) Slot(vaddr uint64) (symbol string, target uint64, ok bool) {
	slot, ok := c.slots[vaddr]
	return slot.symbol, slot.vaddr, ok
}

// InstructionSets returns nil unless the code is 32-bit ARM's.
func (c *Code) InstructionSets() (sets elflayout.InstructionSets) {
	f, release, err := c.resolver.Open(cmp.Or(c.named.files.Symbols, c.Path))
	if err != nil {
		return nil // the code itself then tells
	}
	defer release()
	if f.ELF.Machine == elf.EM_ARM {
		sets = elflayout.ReadInstructionSets(f, c.system)
	}
	return sets
}

// A slotTarget is a symbol, or an address in the same image.
type slotTarget struct {
	symbol string
	vaddr  uint64
}

// readSlots returns the targets of the relocations that calls depend on: x86-64's
// global offset table, which Rust and -fno-plt call through, and the call
// instructions of a kernel module. Calls stay unnamed where those cannot be read.
func readSlots(f *image.File, system string) map[uint64]slotTarget {
	isModule, table := f.ELF.Type == elf.ET_REL, elf.SHT_DYNSYM
	if isModule {
		table = elf.SHT_SYMTAB
	} else if f.ELF.Machine != elf.EM_X86_64 {
		return nil
	}
	symbols, _ := elflayout.ReadSymbols(f, table)
	nameOf := func(r elflayout.Relocation) string {
		if r.Symbol >= symbols.Len() {
			return ""
		}
		return symbols.Name(symbols.At(r.Symbol))
	}
	got, starts := f.ELF.Section(".got"), elflayout.SectionAddrs(f.ELF, system)
	slots := make(map[uint64]slotTarget)
	for _, s := range f.ELF.Sections {
		patchesCode := int(s.Info) < len(starts) && elflayout.IsCode(f.ELF.Sections[s.Info]) && starts[s.Info] != elflayout.NotLoaded
		if !elflayout.IsRelocations(s) || isModule && !patchesCode {
			continue
		}
		relocations, _ := elflayout.Relocations(f, s)
		for r := range relocations {
			switch kind := elf.R_X86_64(r.Type); {
			case isModule:
				slots[starts[s.Info]+r.At] = slotTarget{symbol: nameOf(r)}
			case kind == elf.R_X86_64_GLOB_DAT, kind == elf.R_X86_64_JMP_SLOT:
				slots[r.At] = slotTarget{symbol: nameOf(r)}
			case kind == elf.R_X86_64_RELATIVE && got != nil && r.At-got.Addr < got.Size: // any other pointer may change
				slots[r.At] = slotTarget{vaddr: r.Addend}
			}
		}
	}
	return slots
}
