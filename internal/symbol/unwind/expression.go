package unwind

import "github.com/mkgmon/mkgmon/internal/base/wire"

// maxOperands is far more than any compiler's expression needs.
const maxOperands = 16

// evaluate runs the DWARF operations that compilers and hand-written code use in
// unwind data. It has no jumps, so it always ends.
func (t *thread) evaluate(expression []byte, first ...uint64) (uint64, Cause) {
	var space [maxOperands]uint64
	stack := append(space[:0], first...)
	c := wire.Cursor{Rest: expression, Order: t.order}
	for len(c.Rest) > 0 && len(stack) < maxOperands {
		op := c.Uint(1)
		if value, ok := t.operand(op, &c); ok {
			stack = append(stack, value)
			continue
		}
		if len(stack) == 0 {
			return 0, BadData
		}
		switch top := &stack[len(stack)-1]; {
		case op == 0x06: // deref
			var cause Cause
			*top, cause = t.load(*top)
			if cause != Complete {
				return 0, cause
			}
		case op == 0x12: // dup
			stack = append(stack, *top)
		case op == 0x13: // drop
			stack = stack[:len(stack)-1]
		case op == 0x23: // plus_uconst
			*top += c.ULEB()
		case len(stack) < 2:
			return 0, BadData
		default:
			result, ok := combine(op, stack[len(stack)-2], *top)
			stack, c.Bad = append(stack[:len(stack)-2], result), c.Bad || !ok
		}
	}
	if c.Bad || len(c.Rest) > 0 || len(stack) == 0 {
		return 0, BadData
	}
	return stack[len(stack)-1], Complete
}

// operand handles the operations that only push a value.
func (t *thread) operand(op uint64, c *wire.Cursor) (uint64, bool) {
	switch {
	case 0x08 <= op && op <= 0x0f && op%2 == 0: // const1u to const8u
		return c.Uint(1 << ((op - 0x08) / 2)), true
	case 0x08 <= op && op <= 0x0f: // const1s to const8s
		return uint64(c.Int(1 << ((op - 0x08) / 2))), true
	case op == 0x10: // constu
		return c.ULEB(), true
	case op == 0x11: // consts
		return uint64(c.SLEB()), true
	case 0x30 <= op && op <= 0x4f: // lit0 to lit31
		return op - 0x30, true
	case 0x70 <= op && op <= 0x8f: // breg0 to breg31
		value, known := t.register(op - 0x70)
		c.Bad = c.Bad || !known
		return value + uint64(c.SLEB()), true
	}
	return 0, false
}

func combine(op, a, b uint64) (uint64, bool) {
	truth := func(holds bool) (uint64, bool) {
		if holds {
			return 1, true
		}
		return 0, true
	}
	switch op {
	case 0x1a:
		return a & b, true
	case 0x1c:
		return a - b, true
	case 0x1e:
		return a * b, true
	case 0x21:
		return a | b, true
	case 0x22:
		return a + b, true
	case 0x24:
		return a << b, true
	case 0x25:
		return a >> b, true
	case 0x29:
		return truth(a == b)
	case 0x2a:
		return truth(int64(a) >= int64(b))
	case 0x2b:
		return truth(int64(a) > int64(b))
	case 0x2c:
		return truth(int64(a) <= int64(b))
	case 0x2d:
		return truth(int64(a) < int64(b))
	}
	return 0, false
}
