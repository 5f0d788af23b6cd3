package debuginfo

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/base/wire"
	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
)

// A SplitFile holds the entries that -gsplit-dwarf keeps from the linker: those
// of one compilation (.dwo), or of a whole program (.dwp).
type SplitFile struct {
	order wire.Order
	sections
	// packed has each unit's share of the sections, by its ID. It is nil for a .dwo.
	packed map[uint64]sections
}

// ReadSplit reads f, which may be closed afterwards.
func ReadSplit(f *image.File) (*SplitFile, error) {
	s := &SplitFile{order: wire.OrderOf(f.ELF.ByteOrder)}
	wanted := map[string]*[]byte{
		".debug_info.dwo": &s.info, ".debug_abbrev.dwo": &s.abbrev, ".debug_str.dwo": &s.str,
		".debug_str_offsets.dwo": &s.strOffsets, ".debug_rnglists.dwo": &s.rnglists,
	}
	for _, section := range f.ELF.Sections {
		joined := wanted[strings.Replace(section.Name, ".zdebug_", ".debug_", 1)]
		if joined == nil {
			continue
		}
		data, err := elflayout.Data(f, section)
		if err != nil {
			return nil, err
		}
		if *joined == nil {
			*joined = data
		} else { // each type unit has a section of its own
			*joined = append(*joined, data...)
		}
	}
	if err := s.checkStrings(); err != nil {
		return nil, err
	}
	index, err := elflayout.Data(f, f.ELF.Section(".debug_cu_index"))
	if len(index) == 0 {
		return s, err
	}
	return s, s.readIndex(index)
}

var errMalformedIndex = errors.New("its index of units is malformed")

// readIndex follows DWARF 5, section 7.3.5.3, and the GNU version 2 before it.
func (s *SplitFile) readIndex(index []byte) error {
	c := wire.Cursor{Rest: index, Order: s.order}
	array := func(size uint64) wire.Cursor { return wire.Cursor{Rest: c.Take(size), Order: s.order} }
	isGNU := c.Uint(4) == 2
	columns, units, slots := c.Uint(4), c.Uint(4), c.Uint(4)
	const maxColumns = 16
	if columns > maxColumns {
		return errMalformedIndex
	}
	ids, rows, kinds := array(8*slots), array(4*slots), array(4*columns)
	offsets, sizes := array(4*columns*units), array(4*columns*units)
	if c.Bad {
		return errMalformedIndex
	}
	s.packed = make(map[uint64]sections)
	for range slots {
		id, row := ids.Uint(8), rows.Uint(4)
		if row == 0 {
			continue
		}
		kinds, offsets, sizes := kinds, offsets, sizes
		offsets.Take(4 * columns * (row - 1))
		sizes.Take(4 * columns * (row - 1))
		share := s.sections
		for range columns {
			section, offset, size := share.column(kinds.Uint(4), isGNU), offsets.Uint(4), sizes.Uint(4)
			if section == nil {
				continue
			}
			if offsets.Bad || offset+size > uint64(len(*section)) {
				return errMalformedIndex
			}
			*section = (*section)[offset:][:size]
		}
		s.packed[id] = share
	}
	return nil
}

// column returns nil for a section that is not read.
func (s *sections) column(kind uint64, isGNU bool) *[]byte {
	const info, abbrev, strOffsets, rnglists = 1, 3, 6, 8
	switch {
	case kind == info:
		return &s.info
	case kind == abbrev:
		return &s.abbrev
	case kind == strOffsets:
		return &s.strOffsets
	case kind == rnglists && !isGNU:
		return &s.rnglists
	}
	return nil
}

// ErrOtherBuild says that a file's ID is not the one that was asked for.
var ErrOtherBuild = errors.New("it is from another build")

// Unit returns the rest of a skeleton, whose Root must have been read.
func (s *SplitFile) Unit(skeleton *Unit) (*Unit, error) {
	share := s.sections
	if s.packed != nil {
		share = s.packed[skeleton.id]
	}
	f, err := newFile(share, s.order)
	if err != nil {
		return nil, err
	}
	var match *Unit
	for _, u := range f.Units {
		if _, err := u.Root(); err != nil {
			return nil, fmt.Errorf("the unit at %#x: %w", u.start, err)
		}
		u.setSplitBases()
		if u.id == skeleton.id {
			u.skeleton, match = skeleton, u
		}
	}
	if match == nil {
		return nil, ErrOtherBuild
	}
	return match, match.checkStringOffsets()
}

// setSplitBases sets the offsets of a split unit's tables. It has no attributes for
// them, since each of its sections has one table, which starts after the header.
func (u *Unit) setSplitBases() {
	if u.version < 5 {
		return
	}
	lengthSize := 2*u.wordSize - 4
	u.strBase, u.rnglistBase = lengthSize+4, lengthSize+8
}

// A Link names a supplement: the file to which dwz moved what several files share.
type Link struct {
	Path string
	// ID is its build ID or, in DWARF 5's form, its checksum, in hex.
	ID string
}

// LinkOf returns the supplement that f needs, if any.
func LinkOf(f *image.File) (Link, bool) {
	if link, isSupplement := readSup(f); link.Path != "" && !isSupplement {
		return link, true
	}
	data, _ := elflayout.Data(f, f.ELF.Section(".gnu_debugaltlink")) // an unreadable link is none
	c := wire.Cursor{Rest: data}
	path := c.CString()
	return Link{string(path), hex.EncodeToString(c.Rest)}, !c.Bad
}

// Read reads f, if it is the supplement. f may be closed afterwards.
func (l Link) Read(f *image.File) (*File, error) {
	if !l.matches(f) {
		return nil, ErrOtherBuild
	}
	shared, err := Read(f, "")
	if err != nil {
		return nil, err
	}
	return shared, shared.checkStrings()
}

func (l Link) matches(f *image.File) bool {
	own, isSupplement := readSup(f)
	return l.ID != "" && (l.ID == f.BuildID || isSupplement && l.ID == own.ID)
}

// readSup reads .debug_sup, which both ends of a link have.
func readSup(f *image.File) (link Link, isSupplement bool) {
	data, _ := elflayout.Data(f, elflayout.DebugSection(f.ELF, "sup"))
	c := wire.Cursor{Rest: data}
	c.Take(2) // the version
	isSupplement = c.Uint(1) != 0
	return Link{string(c.CString()), hex.EncodeToString(c.Block())}, isSupplement
}

// Split files and supplements have no checksum of their content. A copy that broke
// off can leave zeros, which parse as shorter names, other names or fewer entries.
// These checks look for what no compiler or packer writes.

var errMalformedStrings = errors.New("its table of strings is malformed")

// checkStrings looks for a run of zeros. .debug_str has each string once, so it has no
// run of empty ones.
func (s *sections) checkStrings() error {
	const emptyStrings = "\x00\x00\x00\x00"
	if len(s.str) > 0 && s.str[len(s.str)-1] != 0 || bytes.Contains(s.str, []byte(emptyStrings)) {
		return errMalformedStrings
	}
	return nil
}

// checkStringOffsets relies on a split unit listing each of its strings once.
func (u *Unit) checkStringOffsets() error {
	f, sawFirst := u.file, false
	for c := f.from(f.strOffsets, u.strBase); uint64(len(c.Rest)) >= u.wordSize; {
		offset := c.Uint(u.wordSize)
		if offset >= uint64(len(f.str)) || offset == 0 && sawFirst {
			return errMalformedStrings
		}
		sawFirst = sawFirst || offset == 0
	}
	return nil
}

// checkEnd fails if more than padding follows the last entry of a split unit.
func (u *Unit) checkEnd(rest []byte) error {
	const maxPadding = 8
	if u.skeleton != nil && len(rest) > maxPadding {
		return errors.New("the entries of a split unit end early")
	}
	return nil
}
