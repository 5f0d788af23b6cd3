package companion

import (
	"debug/dwarf"
	"encoding/binary"

	"github.com/mkgmon/mkgmon/internal/base/safetext"
)

// The DWARF is version 4, which every gprof reads: one unit, with an entry for
// each function and one sequence of lines.
const dwarfVersion = 4

// The constants of DWARF that debug/dwarf does not export.
const (
	formAddr, formString, formData1, formSecOffset = 0x01, 0x08, 0x0b, 0x17
	// languageC tells gprof to take a function's name as it is given, and not from the nearest symbol.
	languageC = 0x02

	opExtended, opCopy, opAdvancePC, opAdvanceLine, opSetFile = 0, 1, 2, 3, 4
	opEndSequence, opSetAddress                               = 1, 2
)

const abbrevUnit, abbrevFunction = 1, 2

var debugAbbrev = []byte{
	abbrevUnit, byte(dwarf.TagCompileUnit), 1, // has children
	byte(dwarf.AttrLanguage), formData1, byte(dwarf.AttrStmtList), formSecOffset,
	byte(dwarf.AttrLowpc), formAddr, byte(dwarf.AttrHighpc), formAddr, 0, 0,

	abbrevFunction, byte(dwarf.TagSubprogram), 0,
	byte(dwarf.AttrName), formString, byte(dwarf.AttrLowpc), formAddr, byte(dwarf.AttrHighpc), formAddr, 0, 0,
	0,
}

// appendFixed appends each value in size bytes.
func (w *elfWriter) appendFixed(out []byte, size int, values ...uint64) []byte {
	for _, v := range values {
		out = append(out, make([]byte, size)...)
		w.order.Put(out[len(out)-size:], size, v)
	}
	return out
}

// beginUnit appends room for a unit's length, and its version.
func (w *elfWriter) beginUnit(out []byte) []byte {
	return w.appendFixed(w.appendFixed(out, 4, 0), 2, dwarfVersion)
}

// endUnit fills in the length of the unit that begins at start.
func (w *elfWriter) endUnit(out []byte, start int) []byte {
	w.order.Put(out[start:], 4, uint64(len(out)-start-4))
	return out
}

func (w *elfWriter) appendDebugInfo(out []byte, funcs []SourceFunc) []byte {
	start, word := len(out), w.WordSize()
	out = w.beginUnit(out)
	out = w.appendFixed(out, 4, 0) // where its abbreviations start
	out = append(out, byte(word), abbrevUnit, languageC)
	out = w.appendFixed(out, 4, 0) // where its lines start
	out = w.appendFixed(out, word, funcs[0].Entry, funcs[len(funcs)-1].End)
	for _, f := range funcs {
		out = append(out, abbrevFunction)
		out = append(append(out, f.shownName()...), 0)
		out = w.appendFixed(out, word, f.Entry, f.End)
	}
	return w.endUnit(append(out, 0), start)
}

func (w *elfWriter) appendDebugLine(out []byte, funcs []SourceFunc) []byte {
	p := lineProgram{fileIDs: make(map[string]uint64), last: SourceLine{Cell: funcs[0].Entry, Number: 1}}
	p.code = w.appendFixed([]byte{opExtended, byte(1 + w.WordSize()), opSetAddress}, w.WordSize(), funcs[0].Entry)
	for i, f := range funcs {
		if i > 0 && funcs[i-1].End < f.Entry { // line 0 is none
			p.addRow(SourceLine{Cell: funcs[i-1].End, File: p.last.File})
		}
		for _, line := range f.Lines {
			p.addRow(line)
		}
	}
	p.advanceTo(funcs[len(funcs)-1].End)

	header := []byte{
		1, 1, 1, // instructions are of a byte or more, have one operation, and are statements
		0, 1, opSetFile + 1, // the special opcodes, which go unused
		0, 1, 1, 1, // the operands of the standard ones
		0, // no folders
	}
	header = append(append(header, p.files...), 0)
	start := len(out)
	out = append(w.appendFixed(w.beginUnit(out), 4, uint64(len(header))), header...)
	out = append(out, p.code...)
	return w.endUnit(append(out, opExtended, 1, opEndSequence), start)
}

type lineProgram struct {
	code, files []byte
	fileIDs     map[string]uint64
	last        SourceLine
}

func (p *lineProgram) addRow(line SourceLine) {
	if line.File != p.last.File {
		p.code = binary.AppendUvarint(append(p.code, opSetFile), p.fileID(line.File))
	}
	p.advanceTo(line.Cell)
	p.code = appendSigned(append(p.code, opAdvanceLine), int64(line.Number)-int64(p.last.Number))
	p.code, p.last = append(p.code, opCopy), line
}

func (p *lineProgram) advanceTo(cell uint64) {
	p.code = binary.AppendUvarint(append(p.code, opAdvancePC), cell-p.last.Cell)
}

func (p *lineProgram) fileID(file string) uint64 {
	id, ok := p.fileIDs[file]
	if !ok {
		id = uint64(len(p.fileIDs) + 1)
		p.fileIDs[file] = id
		p.files = append(append(p.files, safetext.Line(file)...), 0, 0, 0, 0) // no folder, time or size
	}
	return id
}

// appendSigned appends v as signed LEB128, which is not binary.AppendVarint's zigzag.
func appendSigned(out []byte, v int64) []byte {
	for v < -64 || v > 63 {
		out, v = append(out, byte(v)|0x80), v>>7
	}
	return append(out, byte(v)&0x7f)
}
