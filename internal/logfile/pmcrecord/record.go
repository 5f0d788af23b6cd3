package pmcrecord

import "github.com/mkgmon/mkgmon/internal/base/wire"

// Magic is the top byte of every record's first word.
const Magic = 0xEE

// The bits of a call chain's CPUFlags. The CPU is in the top half.
const (
	ChainUserMode  = 1
	chainMultipart = 2
)

// ChangeInsert is the ChangeKind that adds a mapping.
const ChangeInsert = 1

const cpuidSize = 64

// A Format is what must be known of a log to decode its records.
type Format struct {
	wire.Order
	// Major is the generation: 1 to 3, 9 or 10.
	Major int
	// WordSize is that of the kernel, 4 or 8.
	WordSize int
}

// Stamped reports whether records have cycle counts that put them in order.
func (f *Format) Stamped() bool { return f.Major >= 9 }

// HeaderSize returns the bytes before a record's fields.
func (f *Format) HeaderSize() int {
	if f.Stamped() {
		return 16
	}
	return 12
}

// Stamp returns the cycle count of a record in a Stamped log.
func (f *Format) Stamp(record []byte) uint64 { return f.U64(record[8:]) }

// IsChain reports whether a record is a call chain, which has one number in every generation.
func (f *Format) IsChain(record []byte) bool { return Type(f.U32(record)>>16) == CallChain }

// Written returns the wall-clock time of a record in a log that is not Stamped.
// The kernel keeps only 28 bits of the nanoseconds.
func (f *Format) Written(record []byte) (seconds, nanos uint32) {
	return f.U32(record[4:]), f.U32(record[8:])
}

// Uint reads an integer of 4 or 8 bytes. The kernel writes the low half of a
// long one first, whatever its byte order.
func (f *Format) Uint(b []byte, size int) uint64 {
	if size == 4 {
		return uint64(f.U32(b))
	}
	return uint64(f.U32(b)) | uint64(f.U32(b[4:]))<<32
}

// A Record is a decoded record. Only what its Layout lists is set, and its
// slices point into the data that it was decoded from.
type Record struct {
	Type Type
	// Number is the type as the log has it.
	Number         uint8
	Layout         []Field
	Values         [Pad + 1]uint64
	Seconds, Nanos int64
	Text           []byte
	// Chain is every address slot of a call chain; see Format.Frames.
	Chain []byte
}

// Int returns a signed field, such as a pid.
func (r *Record) Int(field Field) int32 { return int32(r.Values[field]) }

// CPU returns where a call chain was sampled.
func (r *Record) CPU() uint16 { return uint16(r.Values[CPUFlags] >> 16) }

// Decode fills r from a whole record. It reports false if that is too short.
func (f *Format) Decode(data []byte, r *Record) bool {
	if f.IsChain(data) {
		return f.decodeChain(data, r)
	}
	r.Number = uint8(f.U32(data) >> 16)
	r.Type = f.typeOf(r.Number)
	r.Layout = f.Layout(r.Type)
	if r.Type == AllocateDynamic && f.Stamped() && len(data) >= 40 && f.U32(data[36:]) != 0 {
		r.Layout = dynamicWithoutRate
	}
	rest := data[f.HeaderSize():]
	for _, field := range r.Layout {
		switch size := f.Size(field); {
		case len(rest) < size:
			return field == Pad
		case size > 0:
			r.Values[field], rest = f.Uint(rest, size), rest[size:]
		case field == WallClock:
			if len(rest) < 8+cpuidSize {
				return false
			}
			r.Seconds, r.Nanos = f.timespec(rest[:len(rest)-cpuidSize])
			rest = rest[len(rest)-cpuidSize:]
		default:
			r.Text = wire.BeforeNUL(rest)
		}
	}
	return true
}

// chainStart returns where the addresses of a call chain start, and whether they
// fill the rest of the record.
func (f *Format) chainStart(data []byte) (at int, ok bool) {
	at = 24
	if f.Stamped() {
		at = 32
	}
	return at, len(data) >= at && (len(data)-at)&(f.WordSize-1) == 0
}

// decodeChain does not walk the layout, since nearly every record is a call chain.
func (f *Format) decodeChain(data []byte, r *Record) bool {
	r.Number, r.Type, r.Layout = uint8(CallChain), CallChain, f.Layout(CallChain)
	at, ok := f.chainStart(data)
	if !ok {
		return false
	}
	pidAt := f.HeaderSize()
	r.Values[PID] = uint64(f.U32At(data, pidAt))
	if f.Stamped() {
		r.Values[TID] = uint64(f.U32At(data, pidAt+4))
	}
	r.Values[PMCID], r.Values[CPUFlags], r.Chain = uint64(f.U32At(data, at-8)), uint64(f.U32At(data, at-4)), data[at:]
	return true
}

// timespec reads the C struct, whose layout depends on the machine.
func (f *Format) timespec(b []byte) (seconds, nanos int64) {
	if len(b) < 16 {
		return int64(int32(f.U32(b))), int64(f.U32(b[4:]))
	}
	return int64(f.U64(b)), int64(f.Word(b[8:], f.WordSize))
}

// AppendAddresses decodes the slots of a call chain.
func (f *Format) AppendAddresses(addrs []uint64, slots []byte) []uint64 {
	if f.WordSize == 8 && !f.Big {
		return f.AppendU64s(addrs, slots)
	}
	for ; len(slots) >= f.WordSize; slots = slots[f.WordSize:] {
		addrs = append(addrs, f.Uint(slots, f.WordSize))
	}
	return addrs
}

// A multipart call chain opens with four pairs of bytes, each the type of a
// part and its length in slots. The parts hold the hardware's own registers,
// and the addresses follow them.
const descriptorSize = 8

// The types of part.
const (
	partEnd = iota
	partChain
	partIBSFetch
	partIBSOp
)

// Frames returns the slots of a call chain that are addresses. If AMD's IBS
// took the sample, tagged is the instruction that it measured, else 0. The
// chain starts further on, where the interrupt came.
func (f *Format) Frames(r *Record) (frames []byte, tagged uint64) {
	if r.Values[CPUFlags]&chainMultipart == 0 {
		return r.Chain, 0
	}
	if len(r.Chain) < descriptorSize {
		return nil, 0
	}
	frames = r.Chain[descriptorSize:]
	for i := 0; i < descriptorSize && r.Chain[i] != partEnd && r.Chain[i] != partChain; i += 2 {
		size := min(int(r.Chain[i+1])*f.WordSize, len(frames))
		if tagged == 0 {
			tagged = f.ibsAddress(r.Chain[i], frames[:size])
		}
		frames = frames[size:]
	}
	return frames, tagged
}

// ibsAddress reads the registers as sys/dev/hwpmc/hwpmc_ibs.h lays them out. A
// 32-bit kernel logs only their lower halves, which do not say if they are valid.
func (f *Format) ibsAddress(kind byte, part []byte) uint64 {
	const (
		control, opAddress, opData, fetchAddress = 0, 1, 2, 2
		opValid, opAddressInvalid, fetchValid    = 1 << 18, 1 << 38, 1 << 49
	)
	if f.WordSize != 8 || len(part) < 3*8 {
		return 0
	}
	register := func(i int) uint64 { return f.Uint(part[8*i:], 8) }
	switch {
	case kind == partIBSOp && register(control)&opValid != 0 && register(opData)&opAddressInvalid == 0:
		return register(opAddress)
	case kind == partIBSFetch && register(control)&fetchValid != 0:
		return register(fetchAddress)
	}
	return 0
}
