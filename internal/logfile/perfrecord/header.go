package perfrecord

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/mkgmon/mkgmon/internal/base/limit"
	"github.com/mkgmon/mkgmon/internal/base/wire"
)

const (
	pipeHeaderSize    = 16
	ancientHeaderSize = 72 // has no feature bitmap
	fileHeaderSize    = 104
	sectionSize       = 16
	minAttrSize       = 64
	// maxSectionBytes bounds a part of the header that is read into memory.
	maxSectionBytes = 256 << 20
)

// A Header is what a log says about its events and its machine. In pipe mode
// that arrives as records, which Update adds.
type Header struct {
	Order wire.Order
	Attrs []*Attr

	Host, Release, Arch string
	CPUID, CPUDesc      string
	Start               time.Time
	BuildIDs            []BuildID
	Groups              []Group
	// HasThreadFiles reports that the kernel's records went to data.N files beside
	// this one. It stays set when perf inject makes one file of them all.
	HasThreadFiles bool

	limits     limit.Set
	attrByID   map[uint64]int
	eventDesc  []byte // kept until the attrs that it names have arrived
	namesBound bool
	// withoutLegacyName has indexes in Attrs, by config.
	withoutLegacyName map[uint64][]int

	dataStart, dataEnd int64
	// fault says why a regular file is incomplete even if its records are whole.
	fault string
}

// A Group is events that the kernel schedules together: Size of Header.Attrs, from Leader on.
type Group struct{ Leader, Size uint32 }

// A BuildID is an entry of the log's table of build IDs.
type BuildID struct {
	Misc uint16
	ID   []byte
	Path string
}

// Sniff reports whether head, the first 16 bytes or more of a file, starts a
// perf log, and whether that is in pipe mode.
func Sniff(head []byte) (isLog, isPipe bool) {
	order, ok := orderOf(head)
	return ok, ok && len(head) >= pipeHeaderSize && order.U64(head[8:]) == pipeHeaderSize
}

func orderOf(head []byte) (wire.Order, bool) {
	switch string(head[:min(8, len(head))]) {
	case "PERFILE2":
		return wire.Order{}, true
	case "2ELIFREP":
		return wire.Order{Big: true}, true
	case "PERFFILE": // the same in both orders, but the size that follows is small
		return wire.Order{Big: len(head) > 8 && head[8] == 0}, true
	}
	return wire.Order{}, false
}

var errHeaderCut = errors.New("the file ends within its header, before any record; copy it again")

func readMagic(r io.Reader, limits limit.Set) (h *Header, size uint64, err error) {
	head := make([]byte, pipeHeaderSize)
	if _, err := io.ReadFull(r, head); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, 0, errHeaderCut
	} else if err != nil {
		return nil, 0, err
	}
	order, ok := orderOf(head)
	if !ok {
		return nil, 0, errors.New("not a perf.data file")
	}
	h = &Header{Order: order, limits: limits, attrByID: make(map[uint64]int), withoutLegacyName: make(map[uint64][]int)}
	return h, order.U64(head[8:]), nil
}

// readSection reads a part of the file, after checking that the file has it.
func readSection(file *io.SectionReader, offset, size uint64) ([]byte, error) {
	if end := uint64(file.Size()); offset > end || size > end-offset {
		return nil, errHeaderCut
	}
	if size > maxSectionBytes {
		return nil, fmt.Errorf("offset %#x: a header section of %d bytes passes the limit of 256 MiB; the file is damaged", offset, size)
	}
	data := make([]byte, size)
	_, err := io.ReadFull(io.NewSectionReader(file, int64(offset), int64(size)), data)
	return data, err
}

func (h *Header) readFile(file *io.SectionReader, headerSize uint64) error {
	if headerSize != ancientHeaderSize && headerSize < fileHeaderSize {
		return fmt.Errorf("offset 0x8: impossible header size %d; the file is damaged", headerSize)
	}
	head, err := readSection(file, 0, min(headerSize, fileHeaderSize))
	if err != nil {
		return err
	}
	c := cursor{order: h.Order, data: head[pipeHeaderSize:]}
	if err := h.readAttrs(file, c.u64(), c.u64(), c.u64()); err != nil {
		return err
	}
	start, size, fileSize := c.u64(), c.u64(), uint64(file.Size())
	if start < ancientHeaderSize {
		return fmt.Errorf("offset 0x28: the records cannot start at %#x; the file is damaged", start)
	}
	if names, err := readSection(file, c.u64(), c.u64()); err == nil {
		for ; len(names) >= 72; names = names[72:] {
			h.addLegacyName(names[:72])
		}
	}
	h.dataStart, h.dataEnd = int64(min(start, fileSize)), file.Size()
	switch {
	case size == 0:
		h.fault = "the recording is unfinished: perf record was killed, or is still running"
	case start > fileSize || size > fileSize-start:
		h.fault = "the file is cut short"
	default:
		h.dataEnd = int64(start + size)
		return h.readFeatures(file, c.rest())
	}
	return nil
}

func (h *Header) readAttrs(file *io.SectionReader, stride, offset, size uint64) error {
	if stride < minAttrSize+sectionSize || size < stride {
		return errors.New("offset 0x10: the header describes no events; the file is damaged")
	}
	table, err := readSection(file, offset, size)
	if err != nil {
		return err
	}
	// The lists of IDs could all be one huge section, so they are limited together.
	for idBytes := uint64(0); uint64(len(table)) >= stride; table = table[stride:] {
		attr, section := table[:stride-sectionSize], table[stride-sectionSize:]
		ids, err := readSection(file, h.Order.U64(section), h.Order.U64(section[8:]))
		if err != nil {
			return err
		}
		idBytes += uint64(len(ids))
		if idBytes > min(maxSectionBytes, uint64(file.Size())) {
			return fmt.Errorf("offset %#x: the events' lists of IDs overlap; the file is damaged", offset)
		}
		if err := h.addAttr(attr, ids); err != nil {
			return err
		}
	}
	return nil
}

func (h *Header) addAttr(attr, ids []byte) error {
	for ; len(ids) >= 8; ids = ids[8:] {
		h.attrByID[h.Order.U64(ids)] = len(h.Attrs)
	}
	parsed := parseAttr(h.Order, attr)
	h.withoutLegacyName[parsed.Config] = append(h.withoutLegacyName[parsed.Config], len(h.Attrs))
	h.Attrs, h.namesBound = append(h.Attrs, parsed), false
	return h.limits.Check(limit.Events, len(h.Attrs))
}

// The header's optional sections that are read.
const (
	featureBuildID   = 2
	featureHostname  = 3
	featureRelease   = 4
	featureArch      = 6
	featureCPUDesc   = 8
	featureCPUID     = 9
	featureEventDesc = 12
	featureGroupDesc = 17
	featureDirFormat = 24
	featureClockData = 29
)

var featuresRead = []int{
	featureBuildID, featureHostname, featureRelease, featureArch, featureCPUDesc, featureCPUID,
	featureEventDesc, featureGroupDesc, featureDirFormat, featureClockData,
}

// featureBits lists the set bits of the bitmap, which is an array of the
// writer's longs. On big-endian machines their size matters, and shows only in
// where the host name's bit, which is always set, turns up.
func (h *Header) featureBits(bitmap []byte) []int {
	inWordsOf := func(size int) (set []int) {
		for bit := range len(bitmap) * 8 {
			at := bit / 8
			if h.Order.Big {
				at ^= size - 1
			}
			if bitmap[at]>>(bit%8)&1 != 0 {
				set = append(set, bit)
			}
		}
		return set
	}
	if narrow := inWordsOf(4); slices.Contains(narrow, featureHostname) && !slices.Contains(inWordsOf(8), featureHostname) {
		return narrow
	}
	return inWordsOf(8)
}

func (h *Header) readFeatures(file *io.SectionReader, bitmap []byte) error {
	const cut = "the file is cut short after its records, so build IDs and event names may be missing"
	bits := h.featureBits(bitmap)
	table, err := readSection(file, uint64(h.dataEnd), uint64(len(bits)*sectionSize))
	if errors.Is(err, errHeaderCut) {
		h.fault = cut
		return nil
	} else if err != nil {
		return err
	}
	c, fileSize := cursor{order: h.Order, data: table}, uint64(file.Size())
	for _, bit := range bits {
		offset, size := c.u64(), c.u64()
		switch {
		case size > 0 && (offset > fileSize || size > fileSize-offset):
			h.fault = cut
		case size > 0 && slices.Contains(featuresRead, bit):
			payload, err := readSection(file, offset, size)
			if err != nil {
				return err
			}
			h.addFeature(uint64(bit), payload)
		}
	}
	return nil
}

func (h *Header) addFeature(bit uint64, payload []byte) {
	c := cursor{order: h.Order, data: payload}
	switch bit {
	case featureBuildID:
		for len(c.rest()) >= HeaderSize {
			entry := c.take(uint64(h.Order.U16(c.rest()[6:])), 1)
			if len(entry) < HeaderSize+minBody[TypeBuildID] {
				return
			}
			var r Record
			r.Set(h.Order, entry)
			h.addBuildID(r)
		}
	case featureHostname:
		h.Host = c.str()
	case featureRelease:
		h.Release = c.str()
	case featureArch:
		h.Arch = c.str()
	case featureCPUDesc:
		h.CPUDesc = c.str()
	case featureCPUID:
		h.CPUID = c.str()
	case featureEventDesc:
		h.eventDesc, h.namesBound = slices.Clone(payload), false
	case featureGroupDesc:
		h.Groups = nil
		for n := c.u32(); n > 0 && !c.short(); n-- {
			c.str() // its name
			h.Groups = append(h.Groups, Group{c.u32(), c.u32()})
		}
	case featureDirFormat:
		h.HasThreadFiles = true
	case featureClockData:
		c.take(2, 4) // version, clock
		if wall := int64(c.u64()); wall > 0 {
			h.Start = time.Unix(0, wall).UTC()
		}
	}
}

func (h *Header) addBuildID(r Record) {
	const idSize = 20
	id := r.Body()[4:][:idSize]
	if r.Misc&miscBuildIDSize != 0 {
		id = id[:min(r.Body()[4+idSize], idSize)]
	}
	h.BuildIDs = append(h.BuildIDs, BuildID{r.Misc, slices.Clone(id), string(wire.BeforeNUL(r.Body()[28:]))})
}

// UpdatesHeader reports whether records of this type are for Header.Update.
func (t Type) UpdatesHeader() bool {
	return t == TypeAttr || t == TypeEventType || t == TypeBuildID || t == TypeEventUpdate || t == TypeFeature
}

// Update adds what a record says about the log. It fails only at a limit.
func (h *Header) Update(r *Record) error {
	const updateName = 2
	switch body := r.Body(); r.Type {
	case TypeAttr:
		size := min(max(int(h.Order.U32(body[4:])), minAttrSize), len(body))
		return h.addAttr(body[:size], body[size:])
	case TypeEventType:
		h.addLegacyName(body)
	case TypeBuildID:
		h.addBuildID(*r)
	case TypeEventUpdate:
		if index, ok := h.attrByID[h.Order.U64(body[8:])]; ok && h.Order.U64(body) == updateName {
			h.Attrs[index].Rename(string(wire.BeforeNUL(body[16:])))
		}
	case TypeFeature:
		if len(body) > 8 { // an empty one only marks the end
			h.addFeature(h.Order.U64(body), body[8:])
		}
	}
	return nil
}

// Clone returns a header that can be updated apart from h.
func (h *Header) Clone() *Header {
	clone := *h
	clone.attrByID, clone.BuildIDs, clone.Attrs = maps.Clone(h.attrByID), slices.Clone(h.BuildIDs), nil
	clone.withoutLegacyName = maps.Clone(h.withoutLegacyName)
	for config, waiting := range clone.withoutLegacyName {
		clone.withoutLegacyName[config] = slices.Clone(waiting)
	}
	for _, attr := range h.Attrs {
		own := *attr
		clone.Attrs = append(clone.Attrs, &own)
	}
	return &clone
}
