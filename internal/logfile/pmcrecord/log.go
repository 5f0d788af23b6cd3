package pmcrecord

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/mkgmon/mkgmon/internal/base/wire"
	"github.com/mkgmon/mkgmon/internal/logfile/timeorder"
	"github.com/mkgmon/mkgmon/process"
)

// A Log is an hwpmc log whose format is known.
type Log struct {
	Format
	// Init is the first record.
	Init    Record
	Wrapper Wrapper

	file       *io.SectionReader
	start      int64
	firstStamp uint64
}

// Sniff reports whether head is the start of an hwpmc log.
func Sniff(head []byte) bool {
	_, isWrapped := wrapperOrder(head)
	_, _, isPlain := framing(head)
	return isWrapped || isPlain
}

// framing recognises an INITIALIZE record, and says where its version is.
func framing(head []byte) (order wire.Order, versionAt int, ok bool) {
	for _, order := range []wire.Order{{}, {Big: true}} {
		if len(head) >= 4 && order.U32(head)&0xffff < 1024 {
			switch order.U32(head) >> 16 {
			case Magic<<8 | 2:
				return order, 12, true
			case Magic<<8 | 3:
				return order, 16, true
			}
		}
	}
	return wire.Order{}, 0, false
}

var errHeaderCut = errors.New("the log is cut short within its first record; copy it again")

// Open reads the start of a log. A major version or word size that is not 0
// replaces the inferred one.
func Open(file *io.SectionReader, major, wordSize int) (*Log, error) {
	l := &Log{file: file}
	w := timeorder.NewWindow(nil, l.From(0), 0)
	if err := l.Wrapper.read(w); err != nil {
		return nil, cmp.Or(w.Err(), err)
	}
	l.start = w.Offset()
	order, versionAt, ok := framing(w.Peek(4))
	if !ok {
		return nil, cmp.Or(w.Err(), fmt.Errorf("offset %#x: no INITIALIZE record; give the file that pmcstat -O wrote", l.start))
	}
	size := int(order.U32(w.Peek(4)) & 0xffff)
	first := bytes.Clone(w.Peek(size))
	if len(first) < max(size, versionAt+8) {
		return nil, cmp.Or(w.Err(), errHeaderCut)
	}
	version := order.U32(first[versionAt:])
	l.Format = Format{order, cmp.Or(major, int(version>>24)), wordSize}
	if err := l.checkVersion(version, versionAt); err != nil {
		return nil, err
	}
	if l.WordSize == 0 {
		l.WordSize = l.inferWordSize(size)
	}
	if !l.Decode(first, &l.Init) {
		return nil, errHeaderCut
	}
	l.firstStamp = l.Stamp(first)
	return l, nil
}

// A VersionError reports a log that cannot be read as the version that it was taken for.
type VersionError struct {
	Major int
	// Word is the whole version, as the log has it.
	Word uint32
	// Unknown is false if the version exists, but has other records.
	Unknown bool
}

func (e *VersionError) Error() string {
	if e.Unknown {
		return fmt.Sprintf("hwpmc log version %d (%#08x) is not one that mkgmon knows (1 to 3, 9 and 10)", e.Major, e.Word)
	}
	return fmt.Sprintf("the records are not framed as in hwpmc log version %d", e.Major)
}

func (l *Log) checkVersion(version uint32, versionAt int) error {
	unknown := !slices.Contains([]int{1, 2, 3, 9, 10}, l.Major)
	if unknown || l.HeaderSize() != versionAt {
		return &VersionError{Major: l.Major, Word: version, Unknown: unknown}
	}
	return nil
}

// From returns the log's bytes from offset on.
func (l *Log) From(offset int64) *io.SectionReader {
	return io.NewSectionReader(l.file, offset, l.file.Size()-offset)
}

// An Item is a record, and where it was found.
type Item struct {
	Record
	Data   []byte
	Offset int64
	// Window holds the record, for timeorder.Queue.Add.
	Window *timeorder.Window
}

// Scan calls visit for each record in file order. The item is valid during the
// call. With a queue, which may be nil, its data can be given to that. The
// result is visit's error, a read error, or a *process.DamageError.
func (l *Log) Scan(queue *timeorder.Queue, visit func(*Item) error) error {
	w := timeorder.NewWindow(queue, l.From(l.start), l.start)
	defer w.Close()
	item := Item{Window: w}
	for number := int64(1); len(w.AtLeast(1)) > 0; number++ {
		data, err := l.read(w, number, &item.Record)
		if err != nil {
			return err
		}
		item.Data, item.Offset = data, w.Offset()
		if err := visit(&item); err != nil {
			return err
		}
		w.Advance(len(data))
	}
	return w.Err()
}

// read decodes the record at the window, which has that number, and returns its bytes.
func (l *Log) read(w *timeorder.Window, number int64, r *Record) ([]byte, error) {
	data, damage := l.Frame(w)
	if damage == "" && !l.Decode(data, r) {
		damage = fmt.Sprintf("%s record of impossible length %d", r.Type, len(data))
	}
	if damage != "" {
		return nil, cmp.Or[error](w.Err(), &process.DamageError{Record: number, Offset: w.Offset(), Cause: damage})
	}
	return data, nil
}

// Frame returns the record at the window, or says why there is none.
func (l *Log) Frame(w *timeorder.Window) (data []byte, damage string) {
	const cut = "the log is cut short"
	data = w.AtLeast(4)
	if len(data) < 4 {
		return nil, cut
	}
	head := l.U32(data)
	size := int(head & 0xffff)
	if head>>24 != Magic || size < l.HeaderSize() || size%4 != 0 {
		return nil, fmt.Sprintf("not a record (header %#08x)", head)
	}
	if len(data) < size {
		data = w.AtLeast(size)
	}
	if len(data) < size {
		return nil, cut
	}
	return data[:size:size], ""
}

// inferWordSize takes the first record that only one word size explains. No
// field states it, and x86 processors run kernels of either.
func (l *Log) inferWordSize(initSize int) int {
	const initSizeOnI386 = 104
	if l.Stamped() && initSize == initSizeOnI386 {
		return 4
	}
	narrow := Format{l.Order, l.Major, 4}
	for w := timeorder.NewWindow(nil, l.From(l.start), l.start); ; {
		data, damage := l.Frame(w)
		if damage != "" { // or the end; the real pass reports it
			return 8
		}
		if size := narrow.wordSizeOf(data); size != 0 {
			return size
		}
		w.Advance(len(data))
	}
}

// wordSizeOf returns 0 if the record fits either size. f has word size 4.
func (f *Format) wordSizeOf(data []byte) int {
	t := f.typeOf(uint8(f.U32(data) >> 16))
	rest := len(data) - f.HeaderSize()
	for _, field := range f.Layout(t) {
		rest -= f.Size(field)
	}
	switch {
	case rest < 0:
		return 0
	case t == CallChain && rest%8 != 0:
		return 4
	case (t == PCSample || t == MapOut) && rest == 0:
		return 4
	case t == PCSample || t == MapOut:
		return 8
	case t != MapIn:
		return 0
	}
	// In a 64-bit record this "path" starts with the top half of the address.
	path := data[len(data)-rest:]
	if end := bytes.IndexByte(path, 0); end > 0 && end >= len(path)-4 && bytes.IndexByte(path[:4], 0xff) < 0 {
		return 4
	}
	return 8
}

// A Chunk is neighbouring records of a Stamped log.
type Chunk struct {
	Start, End int64
	Oldest     uint64 // of their stamps
}

// Index divides the records that precede any fault into chunks of about size
// bytes. It calls visit for each record but the call chains.
func (l *Log) Index(size int, visit func(*Record) error) (chunks []Chunk, err error) {
	w := timeorder.NewWindow(nil, l.From(l.start), l.start)
	var record Record
	for number := int64(1); err == nil && len(w.AtLeast(1)) > 0; {
		ahead := w.AtLeast(1)
		length, count, oldest := l.leadingChains(ahead[:min(len(ahead), size)])
		if count == 0 {
			data, fault := l.read(w, number, &record)
			if fault != nil {
				return chunks, fault
			}
			length, count, oldest = len(data), 1, l.Stamp(data)
			if record.Type != CallChain {
				err = visit(&record)
			}
		}
		if len(chunks) == 0 || w.Offset()-chunks[len(chunks)-1].Start >= int64(size) {
			chunks = append(chunks, Chunk{Start: w.Offset(), Oldest: oldest})
		}
		w.Advance(length)
		number += count
		last := &chunks[len(chunks)-1]
		last.End, last.Oldest = w.Offset(), min(last.Oldest, oldest)
	}
	return chunks, cmp.Or(err, w.Err())
}

// leadingChains measures the sound call chains that data starts with. They are
// nearly all of a log, and nothing else can run until it has been indexed.
func (f *Format) leadingChains(data []byte) (length int, count int64, oldest uint64) {
	for oldest = math.MaxUint64; len(data)-length >= f.HeaderSize(); count++ {
		head := f.U32At(data, length)
		end := length + int(head&0xffff)
		if head>>16 != Magic<<8|uint32(CallChain) || end > len(data) {
			break
		}
		if _, whole := f.chainStart(data[length:end]); !whole {
			break
		}
		length, oldest = end, min(oldest, f.Stamp(data[length:end]))
	}
	return length, count, oldest
}
