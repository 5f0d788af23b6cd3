package debuginfo

import (
	"debug/dwarf"

	"github.com/mkgmon/mkgmon/internal/base/wire"
)

// An Attr is one of the few attributes that are kept of an entry.
type Attr uint8

// The attributes.
const (
	ignored Attr = iota
	Name
	LinkageName
	DeclFile
	DeclLine
	DeclColumn
	CallFile
	CallLine
	AbstractOrigin
	Specification
	External
	Language
	CompDir
	SplitName
	sibling
	lowPC
	highPC
	ranges
	stmtList
	addrBase
	strOffsetsBase
	rnglistsBase
	splitRangesBase
	splitID
	attrCount
)

var attrs = map[dwarf.Attr]Attr{
	dwarf.AttrName: Name, dwarf.AttrLinkageName: LinkageName,
	dwarf.AttrDeclFile: DeclFile, dwarf.AttrDeclLine: DeclLine, dwarf.AttrDeclColumn: DeclColumn,
	dwarf.AttrCallFile: CallFile, dwarf.AttrCallLine: CallLine,
	dwarf.AttrAbstractOrigin: AbstractOrigin, dwarf.AttrSpecification: Specification, dwarf.AttrExternal: External,
	dwarf.AttrLanguage: Language, dwarf.AttrCompDir: CompDir, dwarf.AttrDwoName: SplitName,
	dwarf.AttrSibling: sibling, dwarf.AttrLowpc: lowPC, dwarf.AttrHighpc: highPC, dwarf.AttrRanges: ranges,
	dwarf.AttrStmtList: stmtList, dwarf.AttrAddrBase: addrBase, dwarf.AttrStrOffsetsBase: strOffsetsBase,
	dwarf.AttrRnglistsBase: rnglistsBase,

	// The extensions that came before DWARF 4 and 5.
	0x2007: LinkageName, 0x2130: SplitName, 0x2131: splitID, 0x2132: splitRangesBase, 0x2133: addrBase,
}

// maxFields bounds the work for an entry, whose fields may take no bytes at all.
const maxFields = 256

// An abbrev is the layout of some entries.
type abbrev struct {
	tag         dwarf.Tag
	hasChildren bool
	fields      []field
}

type field struct {
	attr     Attr
	form     form
	constant int64
}

// An abbrevTable is read only as far as it is needed. Of most units, only the root is.
type abbrevTable struct {
	unread wire.Cursor
	// numbered has those whose codes count up from 1, as compilers write them.
	numbered []*abbrev
	others   map[uint64]*abbrev
}

func (f *File) abbrevTableAt(offset uint64) *abbrevTable {
	if f.abbrevTables[offset] == nil {
		f.abbrevTables[offset] = &abbrevTable{unread: f.from(f.abbrev, offset)}
	}
	return f.abbrevTables[offset]
}

// find returns nil if the table does not have the code.
func (t *abbrevTable) find(code uint64) *abbrev {
	for {
		if code-1 < uint64(len(t.numbered)) {
			return t.numbered[code-1]
		}
		if found := t.others[code]; found != nil || len(t.unread.Rest) == 0 {
			return found
		}
		t.readNext()
	}
}

func (t *abbrevTable) readNext() {
	c := &t.unread
	code := c.ULEB()
	a := &abbrev{tag: dwarf.Tag(c.ULEB()), hasChildren: c.Uint(1) != 0}
	for code != 0 && len(a.fields) <= maxFields {
		attr, encoding := c.ULEB(), form(c.ULEB())
		if attr == 0 && encoding == 0 {
			break
		}
		f := field{attr: attrs[dwarf.Attr(attr)], form: encoding}
		if encoding == formImplicitConst {
			f.constant = c.SLEB()
		}
		a.fields = append(a.fields, f)
	}
	switch {
	case code == 0 || c.Bad || a.tag == 0 || len(a.fields) > maxFields:
		c.Rest = nil
	case code == uint64(len(t.numbered))+1:
		t.numbered = append(t.numbered, a)
	case t.others == nil:
		t.others = map[uint64]*abbrev{code: a}
	default:
		t.others[code] = a
	}
}

// A form is how an attribute is encoded. See DWARF 5, section 7.5.6.
type form uint32

const (
	formAddr          form = 0x01
	formBlock2        form = 0x03
	formBlock4        form = 0x04
	formData2         form = 0x05
	formData4         form = 0x06
	formData8         form = 0x07
	formString        form = 0x08
	formBlock         form = 0x09
	formBlock1        form = 0x0a
	formData1         form = 0x0b
	formFlag          form = 0x0c
	formSdata         form = 0x0d
	formStrp          form = 0x0e
	formUdata         form = 0x0f
	formRefAddr       form = 0x10
	formRef1          form = 0x11
	formRef2          form = 0x12
	formRef4          form = 0x13
	formRef8          form = 0x14
	formRefUdata      form = 0x15
	formIndirect      form = 0x16
	formSecOffset     form = 0x17
	formExprloc       form = 0x18
	formFlagPresent   form = 0x19
	formStrx          form = 0x1a
	formAddrx         form = 0x1b
	formRefSup4       form = 0x1c
	formStrpSup       form = 0x1d
	formData16        form = 0x1e
	formLineStrp      form = 0x1f
	formRefSig8       form = 0x20
	formImplicitConst form = 0x21
	formLoclistx      form = 0x22
	formRnglistx      form = 0x23
	formRefSup8       form = 0x24
	formStrx1         form = 0x25
	formStrx2         form = 0x26
	formStrx3         form = 0x27
	formStrx4         form = 0x28
	formAddrx1        form = 0x29
	formAddrx2        form = 0x2a
	formAddrx3        form = 0x2b
	formAddrx4        form = 0x2c
	formGNUAddrIndex  form = 0x1f01
	formGNUStrIndex   form = 0x1f02
	formGNURefAlt     form = 0x1f20
	formGNUStrpAlt    form = 0x1f21
)

// A class says what the number of a value means.
type class uint8

const (
	unknownForm class = iota
	opaque            // it has none
	constant
	address
	addressIndex
	rangeListIndex
	unitReference
	fileReference
	supplementReference
	inlineString // the offsets in .debug_info, .debug_str and so on
	strOffset
	lineStrOffset
	supplementStrOffset
	strIndex
)

// readValue is the only place that knows the forms.
func (u *Unit) readValue(c *wire.Cursor, f field) (class, uint64) {
	if f.form == formIndirect {
		f.form = form(c.ULEB())
	}
	switch f.form {
	case formData1, formFlag:
		return constant, c.Uint(1)
	case formData2, formData4, formData8:
		return constant, c.Uint(2 << (f.form - formData2))
	case formUdata:
		return constant, c.ULEB()
	case formSdata:
		return constant, uint64(c.SLEB())
	case formSecOffset:
		return constant, c.Uint(u.wordSize)
	case formFlagPresent:
		return constant, 1
	case formImplicitConst:
		return constant, uint64(f.constant)

	case formAddr:
		return address, c.Uint(u.addrSize)
	case formAddrx, formGNUAddrIndex:
		return addressIndex, c.ULEB()
	case formAddrx1, formAddrx2, formAddrx3, formAddrx4:
		return addressIndex, c.Uint(1 + uint64(f.form-formAddrx1))
	case formRnglistx:
		return rangeListIndex, c.ULEB()

	case formRef1, formRef2, formRef4, formRef8:
		return unitReference, c.Uint(1 << (f.form - formRef1))
	case formRefUdata:
		return unitReference, c.ULEB()
	case formRefAddr:
		if u.version == 2 {
			return fileReference, c.Uint(u.addrSize)
		}
		return fileReference, c.Uint(u.wordSize)
	case formGNURefAlt:
		return supplementReference, c.Uint(u.wordSize)
	case formRefSup4:
		return supplementReference, c.Uint(4)
	case formRefSup8:
		return supplementReference, c.Uint(8)

	case formString:
		offset := u.end - uint64(len(c.Rest))
		c.CString()
		return inlineString, offset
	case formStrp:
		return strOffset, c.Uint(u.wordSize)
	case formLineStrp:
		return lineStrOffset, c.Uint(u.wordSize)
	case formGNUStrpAlt, formStrpSup:
		return supplementStrOffset, c.Uint(u.wordSize)
	case formStrx, formGNUStrIndex:
		return strIndex, c.ULEB()
	case formStrx1, formStrx2, formStrx3, formStrx4:
		return strIndex, c.Uint(1 + uint64(f.form-formStrx1))
	}
	return skipValue(c, f.form), 0
}

func skipValue(c *wire.Cursor, f form) class {
	switch f {
	case formBlock, formExprloc:
		c.Block()
	case formBlock1:
		c.Take(c.Uint(1))
	case formBlock2:
		c.Take(c.Uint(2))
	case formBlock4:
		c.Take(c.Uint(4))
	case formLoclistx:
		c.ULEB()
	case formRefSig8:
		c.Take(8)
	case formData16:
		c.Take(16)
	default:
		return unknownForm
	}
	return opaque
}
