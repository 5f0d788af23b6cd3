package wire

import "bytes"

// A Cursor reads the fields of DWARF data. Decode a whole entry, then check Bad.
type Cursor struct {
	Rest  []byte
	Order Order
	Bad   bool // a read ran past the end; every later read yields zero
}

// Take reads n bytes, which it does not copy.
func (c *Cursor) Take(n uint64) []byte {
	if n > uint64(len(c.Rest)) {
		c.Rest, c.Bad = nil, true
		return nil
	}
	taken := c.Rest[:n]
	c.Rest = c.Rest[n:]
	return taken
}

// Uint reads an integer of at most 8 bytes.
func (c *Cursor) Uint(size uint64) uint64 {
	var value uint64
	for i, b := range c.Take(size) {
		if c.Order.Big {
			value = value<<8 | uint64(b)
		} else {
			value |= uint64(b) << (8 * i)
		}
	}
	return value
}

// Int is Uint for a signed integer.
func (c *Cursor) Int(size uint64) int64 {
	spare := 64 - 8*size
	return int64(c.Uint(size)<<spare) >> spare
}

// ULEB reads an unsigned LEB128 number. Unlike a varint, that may be padded.
func (c *Cursor) ULEB() uint64 {
	value, _ := c.leb()
	return value
}

// SLEB reads a signed LEB128 number.
func (c *Cursor) SLEB() int64 {
	value, bits := c.leb()
	spare := 64 - min(bits, 64)
	return int64(value<<spare) >> spare
}

func (c *Cursor) leb() (value uint64, bits uint) {
	for i, b := range c.Rest {
		value |= uint64(b&0x7f) << bits
		bits += 7
		if b < 0x80 {
			c.Rest = c.Rest[i+1:]
			return value, bits
		}
	}
	c.Rest, c.Bad = nil, true
	return 0, 0
}

// Block reads a length, and that many bytes.
func (c *Cursor) Block() []byte { return c.Take(c.ULEB()) }

// CString reads text that ends in a zero byte.
func (c *Cursor) CString() []byte {
	text, _, _ := bytes.Cut(c.Rest, []byte{0})
	c.Take(uint64(len(text)) + 1)
	return text
}

// BeforeNUL returns the C string that b starts with, without the padding or stale bytes after it.
func BeforeNUL(b []byte) []byte {
	text, _, _ := bytes.Cut(b, []byte{0})
	return text
}
