package perfrecord

import (
	"bytes"

	"github.com/mkgmon/mkgmon/internal/endian"
)

// A cursor reads fields one after another. Decode a whole record, then check short.
type cursor struct {
	order endian.Order
	rest  []byte
	short bool // a read ran past the end; every later read yields zero
}

// take returns count items of size bytes each.
func (c *cursor) take(count uint64, size int) []byte {
	if count > uint64(len(c.rest)) || int(count)*size > len(c.rest) {
		c.rest, c.short = nil, true
		return nil
	}
	taken := c.rest[:int(count)*size]
	c.rest = c.rest[len(taken):]
	return taken
}

func (c *cursor) u32() uint32 {
	if b := c.take(1, 4); b != nil {
		return c.order.U32(b)
	}
	return 0
}

func (c *cursor) i32() int32 { return int32(c.u32()) }

func (c *cursor) u64() uint64 {
	if b := c.take(1, 8); b != nil {
		return c.order.U64(b)
	}
	return 0
}

// str reads a string that has its padded length in front.
func (c *cursor) str() string { return string(beforeNUL(c.take(uint64(c.u32()), 1))) }

func beforeNUL(b []byte) []byte {
	text, _, _ := bytes.Cut(b, []byte{0})
	return text
}
