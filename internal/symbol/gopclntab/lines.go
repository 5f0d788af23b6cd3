package gopclntab

import (
	"debug/elf"
	"slices"

	"github.com/mkgmon/mkgmon/internal/base/wire"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
	"github.com/mkgmon/mkgmon/internal/symbol/lines"
)

// Positions of the 32-bit fields of the runtime's _func.
const (
	funcFrameSizes = 4
	funcFiles      = 5
	funcLines      = 6
	funcTableCount = 7
	funcUnit       = 8
	funcStartLine  = 9
	funcFields118  = 10 // Go 1.20 added one; the last ends in the count of funcdata

	inlineIndexTable = 2
	inlineTreeData   = 3
	maxInlineDepth   = 256
)

// A lineReader holds the decoded tables of one function at a time.
type lineReader struct {
	*Table
	loads         []elf.ProgHeader
	names, files  map[uint32]string
	entry, end    uint32
	unit          uint32
	tree          uint64
	origin        profile.Origin
	calls         map[int32]inlinedCall // by index in the tree
	file, line    pcValueTable
	inlinedCallAt pcValueTable
	found, last   []profile.Line // last is the latest result, which the next may share
}

// HasStartLines reports whether the table says where functions start, as it does from Go 1.20 on.
func (t *Table) HasStartLines() bool { return t.magic == magic120 }

// Covers reports whether an address is in the text that Positions describes.
func (t *Table) Covers(vaddr uint64) bool {
	index := t.from(headerFuncs, 0)
	return t.isRelative() && vaddr-t.text < uint64(t.u32(index, 2*int(t.header(headerFuncCount))))
}

// Positions returns the source position of each address. They should be in order.
// Tables from before Go 1.18 give none.
func (t *Table) Positions(vaddrs []uint64) []lines.Position {
	all := make([]lines.Position, len(vaddrs))
	r := lineReader{
		Table: t, loads: elflayout.Loads(t.binary.ELF, 0),
		names: make(map[uint32]string), files: make(map[uint32]string), calls: make(map[int32]inlinedCall),
	}
	for i, vaddr := range vaddrs {
		offset := uint32(vaddr - t.text)
		if t.Covers(vaddr) && r.seek(offset) {
			all[i] = lines.Position{Lines: r.linesAt(offset - r.entry), Origin: r.origin}
		}
	}
	return all
}

// seek decodes the function that holds an offset in the text, if one does.
func (r *lineReader) seek(offset uint32) bool {
	if r.entry <= offset && offset < r.end {
		return true
	}
	var f []byte
	f, r.entry, r.end = r.funcAt(offset)
	if f == nil {
		return false
	}
	fields := r.funcFields()
	r.unit, r.inlinedCallAt = r.u32(f, funcUnit), r.inlinedCallAt[:0]
	r.file, r.line = r.decode(r.file, r.u32(f, funcFiles), r.end-r.entry), r.decode(r.line, r.u32(f, funcLines), r.end-r.entry)
	if tables := int(r.u32(f, funcTableCount)); tables > inlineIndexTable && f[4*fields-1] > inlineTreeData {
		r.inlinedCallAt = r.decode(r.inlinedCallAt, r.u32(f, fields+inlineIndexTable), r.end-r.entry)
		r.tree = r.funcData + uint64(r.u32(f, fields+tables+inlineTreeData))
	}
	clear(r.calls)
	r.origin = profile.Origin{}
	if atEntry := r.linesAt(0); len(atEntry) > 0 {
		r.origin.File = atEntry[len(atEntry)-1].File
	}
	if r.HasStartLines() {
		r.origin.StartLine = r.u32(f, funcStartLine)
	}
	return true
}

func (r *lineReader) linesAt(offset uint32) []profile.Line {
	if cap(r.found)-len(r.found) < maxInlineDepth { // growing it would copy what earlier results keep alive
		r.found = make([]profile.Line, 0, 16*maxInlineDepth)
	}
	first := len(r.found)
	for range maxInlineDepth {
		file, number := r.file.at(offset), r.line.at(offset)
		if file < 0 || number < 0 {
			break
		}
		fileOffset := r.u32(r.from(headerUnits, 0), int(r.unit)+int(file))
		line := profile.Line{File: r.stringAt(r.files, headerFiles, fileOffset), Number: uint32(number)}
		call := r.inlinedCallAt.at(offset)
		if call < 0 {
			r.found = append(r.found, line)
			if slices.Equal(r.found[first:], r.last) { // as for most neighbouring addresses
				r.found = r.found[:first]
			} else {
				r.last = slices.Clip(r.found[first:])
			}
			return r.last
		}
		callee, ok := r.inlinedCall(call)
		if !ok {
			break
		}
		line.Inlined, line.Origin = callee.name, profile.Origin{File: line.File, StartLine: callee.startLine}
		offset = callee.site
		r.found = append(r.found, line)
	}
	r.found = r.found[:first]
	return nil
}

// An inlinedCall is an entry of a function's inline tree.
type inlinedCall struct {
	name      string
	startLine uint32
	site      uint32 // the offset of an instruction whose position is that of the call
}

func (r *lineReader) inlinedCall(index int32) (inlinedCall, bool) {
	if call, seen := r.calls[index]; seen {
		return call, true
	}
	size, nameAt := uint64(16), 4
	if r.magic == magic118 {
		size, nameAt = 20, 12
	}
	entry := make([]byte, size)
	if !r.readAt(entry, r.tree+uint64(index)*size) {
		return inlinedCall{}, false
	}
	call := inlinedCall{name: r.stringAt(r.names, headerNames, r.U32(entry[nameAt:])), site: r.U32(entry[nameAt+4:])}
	if r.HasStartLines() {
		call.startLine = r.U32(entry[nameAt+8:])
	}
	r.calls[index] = call
	return call, true
}

func (r *lineReader) readAt(data []byte, vaddr uint64) bool {
	for _, p := range r.loads {
		if vaddr-p.Vaddr < p.Filesz {
			_, err := r.binary.ReadAt(data, int64(vaddr-p.Vaddr+p.Off))
			return err == nil
		}
	}
	return false
}

func (r *lineReader) stringAt(seen map[uint32]string, part int, offset uint32) string {
	text, ok := seen[offset]
	if !ok {
		text = string(wire.BeforeNUL(r.from(part, uint64(offset))))
		seen[offset] = text
	}
	return text
}
