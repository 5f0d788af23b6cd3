package perfrecord

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/klauspost/compress/zstd"

	"github.com/mkgmon/mkgmon/internal/base/limit"
	"github.com/mkgmon/mkgmon/internal/logfile/timeorder"
	"github.com/mkgmon/mkgmon/process"
)

// A Log is a perf log whose header has been read.
type Log struct {
	// Header is kept up to date by Scan.
	Header  *Header
	records io.Reader
	threads []io.Reader
	// lacksThreads reports that the header speaks of files that were not given.
	lacksThreads bool
}

// Open reads the header of a log in either mode. threads are the files data.0,
// data.1 and so on of a directory that perf record --threads made.
func Open(file *io.SectionReader, threads []io.Reader, limits limit.Set) (*Log, error) {
	h, size, err := readMagic(io.NewSectionReader(file, 0, file.Size()), limits)
	if err != nil {
		return nil, err
	}
	h.dataStart, h.dataEnd = pipeHeaderSize, file.Size()
	if size != pipeHeaderSize {
		if err := h.readFile(file, size); err != nil {
			return nil, err
		}
	}
	records := io.NewSectionReader(file, h.dataStart, h.dataEnd-h.dataStart)
	return &Log{Header: h, records: records, threads: threads, lacksThreads: h.HasThreadFiles && len(threads) == 0}, nil
}

// OpenPipe reads the header of a pipe-mode log from a stream.
func OpenPipe(r io.Reader, limits limit.Set) (*Log, error) {
	h, size, err := readMagic(r, limits)
	if err != nil {
		return nil, err
	}
	if size != pipeHeaderSize {
		return nil, errors.New("not a pipe-mode log")
	}
	h.dataStart = pipeHeaderSize
	return &Log{Header: h, records: r}, nil
}

// An Item is a record, checked against its layout, and where it was found.
type Item struct {
	Record
	// File is "data.N" for a thread's file, else "".
	File string
	// Offset is where the record starts or, if it was compressed, where the
	// COMPRESSED record does that completed it.
	Offset int64
	// Attr indexes Header.Attrs, or is -1.
	Attr int
	// Time is 0 if the record has none.
	Time uint64
	// Parts is set for a sample whose Attr is known.
	Parts Parts
	// Window holds the record, for timeorder.Queue.Add.
	Window *timeorder.Window
}

// Scan calls visit for each record in file order, a COMPRESSED record and then
// those within it. The item is valid during the call. With a queue, which may
// be nil, its data can be added to that.
//
// The result is visit's error, a read error, or a *process.DamageError. Damage
// ends only the file that has it.
func (l *Log) Scan(queue *timeorder.Queue, visit func(*Item) error) error {
	var damage *process.DamageError
	for i, source := range append([]io.Reader{l.records}, l.threads...) {
		s := scanner{header: l.Header, queue: queue, visit: visit}
		start := l.Header.dataStart
		if i > 0 {
			s.item.File, start = "data."+strconv.Itoa(i-1), 0
		}
		err := s.scan(source, start)
		switch {
		case err != nil || i > 0:
		case l.Header.fault != "":
			err = s.damage(l.Header.fault)
		case l.lacksThreads && !s.sawKernelRecord:
			err = s.damage("the samples are in files data.N beside this one; name the directory that holds them all")
		}
		if found, ok := errors.AsType[*process.DamageError](err); !ok && err != nil {
			return err
		} else if damage == nil {
			damage = found
		}
	}
	if damage != nil {
		return damage
	}
	return nil
}

// maxType is far above any writer's record types. A higher one is damage, which
// would otherwise be skipped as a record of the future.
const maxType = 1 << 20

// A scanner reads the records of one file.
type scanner struct {
	header *Header
	queue  *timeorder.Queue
	visit  func(*Item) error

	outer  *timeorder.Window
	item   Item
	count  int64 // records read whole
	offset int64 // of the outer record being read
	// sawKernelRecord reports a sample or an exit that came through the kernel's buffers.
	// perf writes the off-CPU sums itself.
	sawKernelRecord bool

	compressed []byte // what is left of the current COMPRESSED record
	outerErr   error  // what ended the outer records while decompressing
}

func (s *scanner) damage(cause string) error {
	return &process.DamageError{File: s.item.File, Record: s.count + 1, Offset: s.offset, Cause: cause}
}

func (s *scanner) scan(source io.Reader, offset int64) error {
	s.outer = timeorder.NewWindow(s.queue, source, offset)
	defer s.outer.Close()
	err := s.scanToCompressed()
	if err == nil {
		err = s.scanCompressed()
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// next visits one record. It returns io.EOF at a clean end.
func (s *scanner) next(w *timeorder.Window) error {
	order := s.header.Order
	data := w.AtLeast(HeaderSize)
	if len(data) == 0 && w.Err() == nil {
		return io.EOF
	} else if len(data) < HeaderSize {
		return s.cutShort(w)
	}
	kind, misc, size := Type(order.U32(data)), order.U16(data[4:6]), int(order.U16(data[6:8:8]))
	if kind == 0 || kind >= maxType || size < HeaderSize {
		return s.damage(fmt.Sprintf("not a record (type %d, size %d)", kind, size))
	}
	if len(data) < size {
		data = w.AtLeast(size)
		if len(data) < size {
			return s.cutShort(w)
		}
	}
	item := &s.item
	item.Order, item.Type, item.Misc, item.Data = order, kind, misc, data[:size:size]
	item.Offset, item.Window = s.offset, w
	if !s.decode(item) {
		return s.damage(fmt.Sprintf("%s record too short", kind))
	}
	w.Advance(size)
	if kind.UpdatesHeader() {
		if err := s.header.Update(&item.Record); err != nil {
			return err
		}
	}
	if err := s.visit(item); err != nil {
		return err
	}
	if kind >= TypeTracingData {
		if err := s.payload(w, item.Record); err != nil {
			return err
		}
	}
	s.count++
	return nil
}

func (s *scanner) cutShort(w *timeorder.Window) error {
	if err := w.Err(); err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		if damage, ok := errors.AsType[*process.DamageError](err); ok && damage.Record == 0 {
			return s.damage(damage.Cause) // from the decompressor of a whole file
		}
		return err
	}
	return s.damage(cmp.Or(s.header.fault, "the log is cut short"))
}

// decode fills in the item, and reports whether the record is long enough.
func (s *scanner) decode(item *Item) bool {
	item.Attr, item.Time = -1, 0
	if int(item.Type) < len(minBody) && len(item.Data) < HeaderSize+minBody[item.Type] {
		return false
	}
	if item.Type >= TypeAttr {
		return true
	}
	item.Attr = s.header.AttrOf(&item.Record)
	if item.Attr < 0 {
		return true
	}
	attr := s.header.Attrs[item.Attr]
	if item.Type == TypeSample && !attr.Parts(item.Data, &item.Parts) {
		return false
	}
	item.Time = attr.Time(&item.Record)
	if !s.sawKernelRecord {
		s.sawKernelRecord = item.Type == TypeExit || item.Type == TypeSample && !attr.IsBPFOutput()
	}
	return true
}

// payload deals with the data that some records carry.
func (s *scanner) payload(w *timeorder.Window, r Record) error {
	var follows uint64 // not counted in the record's size
	switch c := r.cursor(); r.Type {
	case TypeTracingData:
		follows = uint64(c.u32())
	case TypeAuxtrace:
		follows = c.u64()
	case TypeCompressed, TypeCompressed2:
		if w != s.outer {
			return s.damage("a compressed record within another")
		}
		s.compressed = c.rest()
		if r.Type == TypeCompressed2 {
			s.compressed = c.take(c.u64(), 1)
		}
		if c.short() {
			return s.damage("COMPRESSED2 record too short")
		}
	}
	if !w.Skip(follows) {
		return s.cutShort(w)
	}
	return nil
}

// maxZstdWindow is what perf's highest compression level needs.
const maxZstdWindow = 128 << 20

// scanToCompressed reads outer records until one has compressed data.
func (s *scanner) scanToCompressed() error {
	for len(s.compressed) == 0 {
		s.offset = s.outer.Offset()
		if err := s.next(s.outer); err != nil {
			return err
		}
	}
	return nil
}

// scanCompressed reads the rest of the file. Its COMPRESSED records form one
// zstd frame that is never closed. The decoder asks Read for more only when it
// has given out all that it could, so the plain records between them, rounds
// above all, are visited in step with the decompressed ones.
func (s *scanner) scanCompressed() error {
	meter := limit.Meter{Ratio: s.header.limits.Of(limit.Expansion)}
	decoder, err := zstd.NewReader(meter.In(s), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	if err != nil {
		return err
	}
	defer decoder.Close()
	inner := timeorder.NewWindow(s.queue, meter.Out(openFrame{decoder, s}), 0)
	defer inner.Close()
	for err == nil {
		err = s.next(inner)
	}
	return err
}

// Read gives the decoder the bodies of the COMPRESSED records.
func (s *scanner) Read(p []byte) (int, error) {
	if s.outerErr == nil {
		s.outerErr = s.scanToCompressed()
	}
	if s.outerErr != nil {
		return 0, io.EOF
	}
	n := copy(p, s.compressed)
	s.compressed = s.compressed[n:]
	return n, nil
}

// An openFrame ends as the outer records did, since the frame itself never does.
type openFrame struct {
	decoder *zstd.Decoder
	scanner *scanner
}

func (f openFrame) Read(p []byte) (int, error) {
	n, err := f.decoder.Read(p)
	if err != nil {
		err = cmp.Or(f.scanner.outerErr, f.scanner.damage("the compressed data is damaged: "+err.Error()))
	}
	return n, err
}
