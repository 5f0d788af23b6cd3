package companion

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"

	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/base/wire"
)

// MaxBytes is the size of the largest companion that is read.
const MaxBytes = 1 << 31

// A companion with source ends in its undo, the undo's length, a CRC-32 of all
// that comes before, and undoMagic. Both numbers are 32 bits, little-endian.
const undoMagic = "mkgmon+l"

// An undo says how to get a companion back from one that WithSource added to.
type undo struct {
	size    int
	patches []patch
}

// A patch is bytes that were overwritten.
type patch struct {
	at  int
	was string
}

func (u *undo) save(at int, was []byte) { u.patches = append(u.patches, patch{at, string(was)}) }

func (u *undo) appendTo(file []byte) []byte {
	slices.SortFunc(u.patches, func(a, b patch) int { return a.at - b.at })
	w := wire.Writer(file)
	w.Len(u.size)
	for _, p := range u.patches {
		w.Len(p.at)
		w.Text(p.was)
	}
	out := binary.LittleEndian.AppendUint32(w, uint32(len(w)-len(file)))
	out = binary.LittleEndian.AppendUint32(out, crc32.ChecksumIEEE(out))
	return append(out, undoMagic...)
}

// WithoutSource returns the companion that file was before [WithSource], or
// file's own bytes if nothing was added to it.
func WithoutSource(file blob.Blob) blob.Blob {
	return func() (io.ReadCloser, error) {
		data, err := file.ReadAll(MaxBytes)
		if err != nil {
			return nil, err
		}
		companion, err := takeOffSource(data)
		if err != nil {
			return nil, err
		}
		return companion()
	}
}

var errSourceDamaged = errors.New("a companion file does not match its checksum")

func takeOffSource(file []byte) (blob.Blob, error) {
	data, hasSource := bytes.CutSuffix(file, []byte(undoMagic))
	if !hasSource {
		return blob.Bytes(file), nil
	}
	end := len(data) - 8
	if end < 0 || binary.LittleEndian.Uint32(data[end+4:]) != crc32.ChecksumIEEE(data[:end+4]) {
		return nil, errSourceDamaged
	}
	length := min(uint64(binary.LittleEndian.Uint32(data[end:])), uint64(end))
	r := wire.NewReader(data[end-int(length) : end])
	data = data[:r.Index(end)]

	companion := slices.Clone(data)
	for r.Left() > 0 {
		at, was := r.Index(len(data)), r.Text()
		if copy(companion[at:], was) < len(was) {
			return nil, wire.ErrMalformed
		}
	}
	return blob.Bytes(companion), r.Err()
}
