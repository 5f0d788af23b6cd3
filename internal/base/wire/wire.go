// Package wire reads and writes binary layouts: the variable-length integers and
// strings of mkgmon's own formats, words of either byte order, and ELF notes.
package wire

import "errors"

// ErrMalformed reports data that is cut short or holds an impossible value.
var ErrMalformed = errors.New("data is cut short or malformed")

// A Writer is a buffer that values are appended to.
type Writer []byte

// Uint appends v. Assigning the result of binary.AppendUvarint would cost a write barrier.
func (w *Writer) Uint(v uint64) {
	for ; v >= 0x80; v >>= 7 {
		*w = append(*w, byte(v)|0x80)
	}
	*w = append(*w, byte(v))
}

// Int appends v, in few bytes if it is near zero.
func (w *Writer) Int(v int64) { w.Uint(uint64(v<<1 ^ v>>63)) }

// Len appends a count or an index.
func (w *Writer) Len(n int) { w.Uint(uint64(n)) }

// Bool appends b.
func (w *Writer) Bool(b bool) {
	if b {
		w.Uint(1)
	} else {
		w.Uint(0)
	}
}

// Text appends s and its length.
func (w *Writer) Text(s string) {
	w.Len(len(s))
	*w = append(*w, s...)
}

// A Reader decodes what a Writer wrote. After a fault every read yields zero,
// so a caller can decode a whole structure and check Err once.
type Reader struct {
	data []byte
	at   int // moving a slice instead would cost a write barrier
	bad  bool
}

// NewReader returns a Reader of data.
func NewReader(data []byte) Reader { return Reader{data: data} }

// Uint reads an unsigned integer.
func (r *Reader) Uint() uint64 {
	var v uint64
	for at, shift := r.at, 0; at < len(r.data) && shift < 64; at, shift = at+1, shift+7 {
		b := r.data[at]
		v |= uint64(b&0x7f) << shift
		if b < 0x80 {
			r.at = at + 1
			return v
		}
	}
	r.Fail()
	return 0
}

// Int reads a signed integer.
func (r *Reader) Int() int64 {
	v := r.Uint()
	return int64(v>>1) ^ -int64(v&1)
}

// Index reads an integer that must be below limit.
func (r *Reader) Index(limit int) int {
	v := r.Uint()
	if v >= uint64(limit) {
		r.Fail()
		return 0
	}
	return int(v)
}

// Len reads a count of things that each take a byte or more of what is left,
// so it is safe to allocate for.
func (r *Reader) Len() int {
	v := r.Uint()
	if v > uint64(r.Left()) {
		r.Fail()
		return 0
	}
	return int(v)
}

// Bool reads a truth value.
func (r *Reader) Bool() bool { return r.Index(2) == 1 }

// Text reads a string.
func (r *Reader) Text() string {
	n := r.Len()
	r.at += n
	return string(r.data[r.at-n : r.at])
}

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if r.at >= len(r.data) {
		r.Fail()
		return 0
	}
	r.at++
	return r.data[r.at-1]
}

// Bytes reads n bytes, which point into the data.
func (r *Reader) Bytes(n int) []byte {
	if n > r.Left() {
		r.Fail()
		return nil
	}
	r.at += n
	return r.data[r.at-n : r.at]
}

// Left returns the number of bytes not yet read.
func (r *Reader) Left() int { return len(r.data) - r.at }

// Fail marks the data as malformed.
func (r *Reader) Fail() { r.at, r.bad = len(r.data), true }

// Err returns ErrMalformed if any read failed.
func (r *Reader) Err() error {
	if r.bad {
		return ErrMalformed
	}
	return nil
}
