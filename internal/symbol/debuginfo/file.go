// Package debuginfo reads the entries of DWARF 2 to 5, wherever they are kept:
// in one file, in split units (.dwo, .dwp), in a supplement that dwz made, or in
// a relocatable kernel module. debug/dwarf can follow none of those, and
// allocates every attribute of every entry; it is left the line tables.
package debuginfo

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"

	"golang.org/x/sync/errgroup"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/base/wire"
	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
)

// A File is the debug data of one ELF file. It is not safe for concurrent use.
type File struct {
	// Units are those that were asked for, in the order of their offsets.
	Units []*Unit
	// Supplement has what this file shares with others, or is nil.
	Supplement *File

	order wire.Order
	sections
	abbrevTables map[uint64]*abbrevTable // by offset
	indexed      []*Unit                 // every unit in info
	// wholeInfo is nil unless info is only the start of its section.
	wholeInfo *elflayout.Stream
}

// sections leaves out those that describe variables, which are the largest.
type sections struct {
	info, abbrev, line, str, lineStr, strOffsets, addr, ranges, rnglists []byte
}

func (s *sections) byName() map[string]*[]byte {
	return map[string]*[]byte{
		"info": &s.info, "abbrev": &s.abbrev, "line": &s.line, "str": &s.str, "line_str": &s.lineStr,
		"str_offsets": &s.strOffsets, "addr": &s.addr, "ranges": &s.ranges, "rnglists": &s.rnglists,
	}
}

// Read reads the debug data of f, which may be closed afterwards. The addresses
// in a kernel module are those that elflayout gives it on system.
func Read(f *image.File, system string) (*File, error) {
	return readUnits(f, StreamsOf(f), system, selection{})
}

// Streams are the sections that a File is read from, by name.
type Streams map[string]*elflayout.Stream

// StreamsOf returns those of f, which has to stay open while they are read.
func StreamsOf(f *image.File) Streams {
	streams := make(Streams)
	for name := range new(sections).byName() {
		streams[name] = elflayout.NewStream(f, elflayout.DebugSection(f.ELF, name))
	}
	return streams
}

// Size returns their bytes, once decompressed.
func (s Streams) Size() (size int64) {
	for _, stream := range s {
		size += int64(stream.Size())
	}
	return size
}

// ReadAhead decompresses them until stop is closed. The units come first, since they take longest.
func (s Streams) ReadAhead(stop <-chan struct{}) {
	s["info"].ReadAhead(stop)
	for _, stream := range s {
		stream.ReadAhead(stop)
	}
}

// ReadFor is Read for the units that may hold link-time addresses, which are in order. It
// inflates no more of the units than it must, so f has to stay open. streams is StreamsOf(f).
func ReadFor(f *image.File, streams Streams, system string, vaddrs []uint64) (*File, error) {
	aranges, err := elflayout.Data(f, elflayout.DebugSection(f.ELF, "aranges"))
	if err != nil || f.ELF.Type == elf.ET_REL {
		return Read(f, system)
	}
	lowest, _ := elflayout.Code(f.ELF, system)
	return readUnits(f, streams, system, selectUnits(aranges, wire.OrderOf(f.ELF.ByteOrder), lowest, vaddrs))
}

func readUnits(f *image.File, streams Streams, system string, wanted selection) (*File, error) {
	var loaded sections
	var group errgroup.Group
	for name, data := range loaded.byName() {
		group.Go(func() (err error) {
			end := uint64(math.MaxUint64)
			if data == &loaded.info {
				end = cmp.Or(wanted.end, end)
			}
			*data, err = streams[name].UpTo(end)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if f.ELF.Type == elf.ET_REL {
		if err := loaded.relocate(f, system); err != nil {
			return nil, err
		}
	}
	file, err := newFile(loaded, wire.OrderOf(f.ELF.ByteOrder))
	if err == nil {
		file.Units = slices.DeleteFunc(slices.Clone(file.Units), func(u *Unit) bool { return !wanted.has(u) })
		if info := streams["info"]; len(file.info) < info.Size() {
			file.wholeInfo = info
		}
	}
	if wanted.units != nil && (err != nil || len(file.Units) < len(wanted.units)) { // the index may be what is wrong
		return readUnits(f, streams, system, selection{})
	}
	return file, err
}

func newFile(s sections, order wire.Order) (*File, error) {
	f := &File{order: order, sections: s, abbrevTables: make(map[uint64]*abbrevTable)}
	err := f.indexUnits(0)
	f.Units = f.indexed
	return f, err
}

func (f *File) indexUnits(offset uint64) error {
	for offset < uint64(len(f.info)) {
		u, err := f.unitAt(offset)
		if err != nil {
			return fmt.Errorf("the unit at %#x: %w", offset, err)
		}
		if u.first < u.end { // linkers pad with empty ones
			f.indexed = append(f.indexed, u)
		}
		offset = u.end
	}
	return nil
}

var errCutShort = errors.New("it is cut short")

// from returns a cursor at an offset in a section.
func (f *File) from(section []byte, offset uint64) wire.Cursor {
	c := wire.Cursor{Rest: section, Order: f.order}
	c.Take(offset)
	return c
}

// entryAt takes an offset in the whole of .debug_info.
func (f *File) entryAt(offset uint64) (Entry, bool) {
	if known := uint64(len(f.info)); offset >= known && f.wholeInfo != nil {
		if info, err := f.wholeInfo.UpTo(math.MaxUint64); err == nil {
			f.info = info
			_ = f.indexUnits(known) // the caller learns that its entry cannot be read
		}
		f.wholeInfo = nil
	}
	i := sort.Search(len(f.indexed), func(i int) bool { return f.indexed[i].end > offset })
	if i == len(f.indexed) {
		return Entry{}, false
	}
	return f.indexed[i].EntryAt(offset)
}

// absolute has the types of relocation that store an address or an offset, in 4
// and in 8 bytes. Debug data has others only for variables.
var absolute = map[elf.Machine]map[uint32]int{
	elf.EM_X86_64:  {uint32(elf.R_X86_64_32): 4, uint32(elf.R_X86_64_64): 8},
	elf.EM_386:     {uint32(elf.R_386_32): 4},
	elf.EM_AARCH64: {uint32(elf.R_AARCH64_ABS32): 4, uint32(elf.R_AARCH64_ABS64): 8},
	elf.EM_ARM:     {uint32(elf.R_ARM_ABS32): 4},
	elf.EM_PPC:     {uint32(elf.R_PPC_ADDR32): 4},
	elf.EM_PPC64:   {uint32(elf.R_PPC64_ADDR32): 4, uint32(elf.R_PPC64_ADDR64): 8},
	elf.EM_S390:    {uint32(elf.R_390_32): 4, uint32(elf.R_390_64): 8},
}

// unloadedAddr is where code is said to be that the kernel frees: past any module.
const unloadedAddr = 1 << 31

// relocate does for a module's debug data what no linker has done.
func (s *sections) relocate(f *image.File, system string) error {
	symbols, err := elflayout.ReadSymbols(f, elf.SHT_SYMTAB)
	if err != nil {
		return err
	}
	r := relocator{file: f, symbols: symbols, addrs: elflayout.SectionAddrs(f.ELF, system)}
	for i, section := range f.ELF.Sections {
		if section.Flags&elf.SHF_ALLOC == 0 {
			r.addrs[i] = 0 // what refers to it is an offset
		} else if r.addrs[i] == elflayout.NotLoaded {
			r.addrs[i] = unloadedAddr
		}
	}
	for name, data := range s.byName() {
		target := slices.Index(f.ELF.Sections, elflayout.DebugSection(f.ELF, name))
		for _, section := range f.ELF.Sections {
			if !elflayout.IsRelocations(section) || int(section.Info) != target {
				continue
			}
			if err := r.apply(section, *data); err != nil {
				return err
			}
		}
	}
	return nil
}

type relocator struct {
	file    *image.File
	symbols elflayout.Symbols
	addrs   []uint64 // by section
}

func (r *relocator) apply(section *elf.Section, data []byte) error {
	sizes, order := absolute[r.file.ELF.Machine], wire.OrderOf(r.file.ELF.ByteOrder)
	if sizes == nil {
		return fmt.Errorf("relocating a module for %s: %w", r.file.ELF.Machine, errors.ErrUnsupported)
	}
	relocations, err := elflayout.Relocations(r.file, section)
	if err != nil {
		return err
	}
	for rel := range relocations {
		size := sizes[rel.Type]
		if size == 0 {
			continue
		}
		if rel.Symbol >= r.symbols.Len() || rel.At > uint64(len(data)) || len(data[rel.At:]) < size {
			return fmt.Errorf("section %s is malformed", section.Name)
		}
		symbol := r.symbols.At(rel.Symbol)
		value := symbol.Value + rel.Addend
		if int(symbol.Section) < len(r.addrs) {
			value += r.addrs[symbol.Section]
		}
		if section.Type == elf.SHT_REL {
			value += order.Word(data[rel.At:], size)
		}
		order.Put(data[rel.At:], size, value)
	}
	return nil
}
