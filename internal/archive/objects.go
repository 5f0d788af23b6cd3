package archive

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/base/lazy"
)

// An object is a run of bytes that is stored once, compressed, under its SHA-256.
type object struct {
	Hash string `json:"sha256"`
	Size int64  `json:"size"`
}

const maxWindow = 8 << 20

var (
	hashPattern = lazy.Regexp(`^[0-9a-f]{64}$`)
	objectFile  = lazy.Regexp(`^` + objectsDir + `/([0-9a-f]{2})/([0-9a-f]{62})$`)
)

func (o object) isValid() bool { return hashPattern().MatchString(o.Hash) && o.Size >= 0 }

func (o object) name() string { return objectName(o.Hash) }

func objectName(hash string) string { return objectsDir + "/" + hash[:2] + "/" + hash[2:] }

func describe(data blob.Blob) (object, error) {
	h := sha256.New()
	size, err := data.WriteTo(h)
	return object{hex.EncodeToString(h.Sum(nil)), size}, err
}

// storedObjects returns the compressed size of each object that is there, by hash.
func (a *Archive) storedObjects(ctx context.Context) (map[string]int64, error) {
	files, err := a.files.List(ctx, objectsDir)
	sizes := make(map[string]int64, len(files))
	for _, file := range files {
		if match := objectFile().FindStringSubmatch(file.Name); match != nil {
			sizes[match[1]+match[2]] = file.Size
		}
	}
	return sizes, err
}

// packed returns an object as it is stored.
func (a *Archive) packed(ctx context.Context, o object) blob.Blob {
	return func() (io.ReadCloser, error) {
		file, err := a.files.Get(ctx, o.name())
		if errors.Is(err, fs.ErrNotExist) {
			return nil, o.missing()
		}
		return file, err
	}
}

func (o object) missing() error { return &damageError{o.name(), "missing"} }

// check reads an object to its end.
func (a *Archive) check(ctx context.Context, o object) error {
	return o.unpack(a.packed(ctx, o)).Copy(io.Discard)
}

// has reports whether an object is there and whole, and so need not be stored
// again. The cache remembers which versions of a bucket's objects have been read.
func (a *Archive) has(ctx context.Context, o object) (bool, error) {
	file, err := a.files.Stat(ctx, o.name())
	key := fmt.Sprint("whole ", a, file)
	if _, isKnown := a.cache.get(key, 0); err == nil && !isKnown {
		err = a.check(ctx, o)
		if err == nil {
			a.cache.put(key, nil)
		}
	}
	if isDamage(err) || errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// With one worker a decoder starts no goroutine, and so needs no closing.
var decoders = sync.Pool{New: func() any {
	d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow)) // the options are valid
	return d
}}

// unpack returns an object's bytes. Reading fails at their end unless they are the right ones.
func (o object) unpack(packed blob.Blob) blob.Blob {
	return func() (io.ReadCloser, error) {
		file, err := packed()
		if err != nil {
			return nil, err
		}
		r := &objectReader{object: o, file: file, decoder: decoders.Get().(*zstd.Decoder), hash: sha256.New()}
		if err := r.decoder.Reset(file); err != nil {
			return nil, errors.Join(err, r.Close())
		}
		return r, nil
	}
}

// wholeDecoder serves every core, and writes no further than its buffer's capacity.
var wholeDecoder = sync.OnceValue(func() *zstd.Decoder {
	d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true)) // the options are valid
	return d
})

var wholeBuffers = sync.Pool{New: func() any { return new([]byte) }}

// decoderSlack is the room after the data that lets the decoder copy in wide steps.
const decoderSlack = 256 << 10

// unpackWhole is unpack for an object that is wanted in memory. It needs
// no window and no buffer that grows. The bytes last only until use returns.
func (o object) unpackWhole(packed []byte, use func([]byte) error) error {
	if o.Size > maxIndexSize {
		return &damageError{o.name(), "larger than the limit of 1 GiB"}
	}
	buffer := wholeBuffers.Get().(*[]byte)
	defer wholeBuffers.Put(buffer)
	*buffer = slices.Grow(*buffer, int(o.Size)+decoderSlack)
	data, err := wholeDecoder().DecodeAll(packed, *buffer)
	if err != nil {
		return &damageError{o.name(), "damaged: " + err.Error()}
	}
	sum := sha256.Sum256(data)
	if hex.EncodeToString(sum[:]) != o.Hash {
		return &damageError{o.name(), "damaged: its checksum differs"}
	}
	return use(data)
}

type objectReader struct {
	object
	file    io.Closer
	decoder *zstd.Decoder
	hash    hash.Hash
	read    int64
}

func (r *objectReader) Read(p []byte) (int, error) {
	n, err := r.decoder.Read(p)
	r.hash.Write(p[:n])
	r.read += int64(n)
	switch {
	case r.read > r.Size, errors.Is(err, io.EOF) && hex.EncodeToString(r.hash.Sum(nil)) != r.Hash:
		return 0, &damageError{r.name(), "damaged: its checksum differs"}
	case err != nil && !errors.Is(err, io.EOF):
		return 0, &damageError{r.name(), "damaged: " + err.Error()}
	}
	return n, err
}

func (r *objectReader) Close() error {
	if r.decoder != nil {
		decoders.Put(r.decoder)
		r.decoder = nil
	}
	return r.file.Close()
}

// largeObject is the size from which the best compression pays. It clears 34 MB
// of tables for each object, to save about a tenth.
const largeObject = 1 << 20

var (
	quickEncoders = newEncoderPool(zstd.SpeedDefault, largeObject)
	bestEncoders  = newEncoderPool(zstd.SpeedBestCompression, maxWindow)
)

func newEncoderPool(level zstd.EncoderLevel, window int) *sync.Pool {
	return &sync.Pool{New: func() any {
		e, _ := zstd.NewWriter(nil, // the options are valid
			zstd.WithEncoderLevel(level), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(window), zstd.WithZeroFrames(true))
		return e
	}}
}

// A packer compresses one object at a time, so that it needs one encoder's memory.
type packer struct {
	mu    sync.Mutex
	spool blob.Spool
}

// pack returns the stored form of o, whose bytes are data.
func (p *packer) pack(o object, data blob.Blob) (blob.Blob, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	quick, err := p.packWith(quickEncoders, o, data)
	if err != nil || o.Size < largeObject {
		return quick, err
	}
	size, err := quick.WriteTo(io.Discard)
	if err != nil || size > o.Size*9/10 { // stacks and timelines come compressed
		return quick, err
	}
	return p.packWith(bestEncoders, o, data)
}

func (p *packer) packWith(encoders *sync.Pool, o object, data blob.Blob) (blob.Blob, error) {
	encoder := encoders.Get().(*zstd.Encoder)
	defer encoders.Put(encoder)

	return p.spool.Record(func(w io.Writer) error {
		encoder.Reset(w)
		h := sha256.New()
		if err := data.Copy(io.MultiWriter(encoder, h)); err != nil {
			return err
		}
		if hex.EncodeToString(h.Sum(nil)) != o.Hash {
			return errors.New("the profile changed while it was being read; run again when nothing is writing it")
		}
		return encoder.Close()
	})
}
