// Package intern gives dense IDs to byte strings, so that text which a log
// repeats is stored once and compared as a number.
package intern

// An ID names one string of a [Table]. IDs count up from 0 in order of first use.
type ID uint32

// A Table holds interned strings. The zero value is empty and ready to use.
// It is not safe for concurrent use.
type Table struct {
	ids     map[string]ID
	strings []string
}

// ID returns the ID of text, which it copies if it is new. Looking up a
// known string does not allocate.
func (t *Table) ID(text []byte) ID {
	if id, ok := t.ids[string(text)]; ok {
		return id
	}
	if t.ids == nil {
		t.ids = make(map[string]ID)
	}
	id, owned := ID(len(t.strings)), string(text)
	t.ids[owned] = id
	t.strings = append(t.strings, owned)
	return id
}

// String returns the string that id names.
func (t *Table) String(id ID) string { return t.strings[id] }

// Len returns the number of distinct strings.
func (t *Table) Len() int { return len(t.strings) }
