package debuginfo

import (
	"bytes"
	"debug/dwarf"
	"errors"
	"io"
	"math"
	"path"
	"strings"

	"github.com/mkgmon/mkgmon/internal/base/wire"
)

// EachRow calls visit for each row of the unit's line table, if it has one. The
// row is valid only during the call.
func (u *Unit) EachRow(visit func(*dwarf.LineEntry)) error {
	table, err := u.linked().lineTable()
	if table == nil {
		return err
	}
	var row dwarf.LineEntry
	for {
		if err := table.Next(&row); errors.Is(err, io.EOF) {
			u.linked().lineFiles = table.Files()
			return nil
		} else if err != nil {
			return err
		}
		visit(&row)
	}
}

// lineTable returns nil if there is none.
func (u *Unit) lineTable() (*dwarf.LineReader, error) {
	root, err := u.Root()
	if err != nil || !root.Has(stmtList) {
		return nil, err
	}
	absolute, err := u.absoluteFiles(root.Number(stmtList))
	if err != nil {
		return nil, err
	}
	// debug/dwarf takes the byte order and the size of an address from a unit, so
	// it gets one that has no entries.
	const lengthSize, headerSize, version = 4, 11, 4
	f, empty := u.file, make([]byte, headerSize+1)
	f.order.Put(empty, lengthSize, uint64(len(empty)-lengthSize))
	f.order.Put(empty[lengthSize:], 2, version)
	empty[headerSize-1] = byte(u.addrSize)
	data, err := dwarf.New([]byte{0}, nil, nil, empty, f.line, nil, nil, f.str)
	if err != nil {
		return nil, err
	}
	if err := data.AddSection(".debug_line_str", f.lineStr); err != nil {
		return nil, err
	}
	table, err := data.LineReader(&dwarf.Entry{Offset: headerSize, Field: []dwarf.Field{
		{Attr: dwarf.AttrStmtList, Val: int64(root.Number(stmtList))},
		{Attr: dwarf.AttrCompDir, Val: root.Text(CompDir)},
	}})
	if table == nil {
		return nil, err
	}
	for i, file := range table.Files() {
		if name, ok := absolute[i]; ok {
			file.Name = name
		}
	}
	return table, nil
}

// File returns the path that DeclFile or CallFile stands for, or "".
func (e *Entry) File(a Attr) string {
	u := e.Unit.linked()
	if u.lineFiles == nil {
		u.lineFiles = []*dwarf.LineFile{}
		table, _ := u.lineTable()
		if table != nil { // a damaged one names no files
			u.lineFiles = table.Files()
		}
	}
	if !e.Has(a) || e.numbers[a] >= uint64(len(u.lineFiles)) {
		return ""
	}
	return u.Path(u.lineFiles[e.numbers[a]])
}

// Path returns the path of a file of the unit's line table, or "" for nil.
func (u *Unit) Path(file *dwarf.LineFile) string {
	u = u.linked()
	if file == nil {
		return ""
	}
	if u.paths == nil {
		u.paths = make(map[*dwarf.LineFile]string)
	}
	if u.paths[file] == "" {
		u.paths[file] = wholePath(file.Name, u.root.Text(CompDir))
	}
	return u.paths[file]
}

// wholePath takes the folder in which the unit's source was compiled. It gives
// every unit the same spelling of one file, since that is part of what a function is.
func wholePath(name, folder string) string {
	switch {
	case name == "":
		return "?"
	case path.IsAbs(name), !path.IsAbs(folder) && strings.HasPrefix(name, path.Clean(folder)+"/"):
		return path.Clean(name)
	}
	return path.Join(folder, name) // debug/dwarf leaves the relative folders of DWARF 5 as they are
}

var errFileList = errors.New("a line table has a malformed list of files")

// absoluteFiles returns, by number, the files that the header of a line table of
// DWARF 5 names in full. It makes up for two faults of debug/dwarf, which puts a
// folder before such a name too, and allocates for the header's counts unchecked.
// No recover catches running out of memory.
func (u *Unit) absoluteFiles(offset uint64) (map[int]string, error) {
	f := u.file
	c, header := f.from(f.line, offset), Unit{file: f, wordSize: 4, addrSize: u.addrSize, end: uint64(len(f.line))}
	if c.Uint(4) == math.MaxUint32 {
		c.Take(8)
		header.wordSize = 8
	}
	if c.Uint(2) != 5 {
		return nil, nil
	}
	const beforeLength, afterLength = 2, 5 // the bytes of the fields around the header's length
	c.Take(beforeLength + header.wordSize + afterLength)
	c.Take(max(c.Uint(1), 1) - 1)     // the lengths of the opcodes
	_, err := header.readPathList(&c) // the folders
	if err != nil {
		return nil, err
	}
	return header.readPathList(&c)
}

// readPathList reads a list of folders or files, and returns the absolute ones.
func (u *Unit) readPathList(c *wire.Cursor) (map[int]string, error) {
	const pathContent = 1 // DW_LNCT_path
	fields, pathField := make([]field, c.Uint(1)), -1
	for i := range fields {
		if c.ULEB() == pathContent {
			pathField = i
		}
		fields[i].form = form(c.ULEB())
	}
	count := c.ULEB()
	if c.Bad || count > uint64(len(c.Rest)) {
		return nil, errFileList
	}
	absolute := make(map[int]string)
	for number := range int(count) {
		for i, f := range fields {
			left := len(c.Rest)
			kind, offset := u.readValue(c, f)
			if c.Bad || len(c.Rest) == left {
				return nil, errFileList
			}
			if i != pathField {
				continue
			}
			if name := u.file.text(kind, offset, u.file.line); bytes.HasPrefix(name, []byte("/")) {
				absolute[number] = string(name)
			}
		}
	}
	return absolute, nil
}
