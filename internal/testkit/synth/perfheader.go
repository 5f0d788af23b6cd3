package synth

import (
	"encoding/binary"
	"slices"
)

const attrSize = 128

func (e Event) copiesStack() bool { return e.RegMask != 0 && !e.NoStackCopy }

func (e Event) attr() []byte {
	const always, branches, regs, stack, sampleIDAll = 0x101a7, 0x800, 0x1000, 0x2000, 1 << 18
	const totals, raw, groupWithIDs = 0x10, 0x400, 0xc
	var sampleType uint64 = always
	if e.BranchType != 0 {
		sampleType |= branches
	}
	if e.RegMask != 0 {
		sampleType |= regs
	}
	if e.copiesStack() {
		sampleType |= stack
	}
	if e.HasTotals {
		sampleType |= totals
	}
	if e.HasRaw {
		sampleType |= raw
	}
	attr := words(nil, pair(int(e.Type), attrSize), e.Config, 1e6, sampleType, groupWithIDs, sampleIDAll, 0, 0, 0, e.BranchType, e.RegMask)
	return append(attr, make([]byte, attrSize-len(attr))...)
}

func counted(text string) []byte {
	return append(binary.LittleEndian.AppendUint32(nil, uint32(len(padded(text)))), padded(text)...)
}

type feature struct {
	bit     uint64
	payload []byte
}

func (p *Perf) features() []feature {
	names := words(nil, pair(len(p.events), attrSize))
	for i, e := range p.events {
		names = slices.Concat(names, e.attr(), []byte{1, 0, 0, 0}, counted(e.Name), words(nil, uint64(i+1)))
	}
	features := []feature{{2, p.buildIDs}, {3, counted(p.Host)}, {6, counted(p.Arch)}, {9, counted(p.CPUID)}, {12, names}}
	if p.FromThreads {
		features = append(features, feature{24, words(nil, 1)})
	}
	return features
}

// Bytes returns the log as a regular file.
func (p *Perf) Bytes() []byte {
	const headerSize, stride = 104, attrSize + 16
	var ids, attrs, table, payloads []byte
	for i, e := range p.events {
		attrs = words(append(attrs, e.attr()...), uint64(headerSize+len(ids)), 8)
		ids = words(ids, uint64(i+1))
	}
	attrsAt := uint64(headerSize + len(ids))
	dataAt, dataSize := attrsAt+uint64(len(attrs)), uint64(len(p.records))

	var bitmap uint64
	features := p.features()
	for _, f := range features {
		bitmap |= 1 << f.bit
		table = words(table, dataAt+dataSize+uint64(16*len(features)+len(payloads)), uint64(len(f.payload)))
		payloads = append(payloads, f.payload...)
	}
	header := words([]byte("PERFILE2"), headerSize, stride, attrsAt, uint64(len(attrs)), dataAt, dataSize, 0, 0, bitmap, 0, 0, 0)
	return slices.Concat(header, ids, attrs, p.records, table, payloads)
}

// Pipe returns the log in pipe mode.
func (p *Perf) Pipe() []byte {
	log := words([]byte("PERFILE2"), 16)
	for i, e := range p.events {
		log = appendRecord(log, 64, 0, words(e.attr(), uint64(i+1)))
	}
	for _, f := range p.features() {
		log = appendRecord(log, 80, 0, append(words(nil, f.bit), f.payload...))
	}
	return append(log, p.records...)
}
