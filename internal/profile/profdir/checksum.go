package profdir

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"

	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/gprof/companion"
)

// The checksums are against accidents, not forgers. CRC-32C is fast enough that
// a file is checked each time that it is read.
var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func formatChecksum(sum uint32) string { return fmt.Sprintf("crc32c:%08x", sum) }

func checksumOf(data blob.Blob) (string, error) {
	h := crc32.New(castagnoli)
	err := data.Copy(h)
	return formatChecksum(h.Sum32()), err
}

// checksum covers what the manifest says, and not how an editor lays it out.
func (m Manifest) checksum() (string, error) {
	m.Checksum = ""
	text, err := asReadBack(m)
	return formatChecksum(crc32.Checksum(text, castagnoli)), err
}

// asReadBack returns the JSON that m has once it has been stored and read. That
// differs where a name is not UTF-8.
func asReadBack(m Manifest) ([]byte, error) {
	text, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	var back Manifest
	if err := json.Unmarshal(text, &back); err != nil {
		return nil, err
	}
	return json.Marshal(back)
}

// checked returns the bytes of a file. Reading fails at their end unless they have the checksum.
func checked(file File, checksum string) blob.Blob {
	return func() (io.ReadCloser, error) {
		r, err := file.Data()
		if err != nil {
			return nil, err
		}
		return &checkedReader{r, crc32.New(castagnoli), file.Name, checksum}, nil
	}
}

// checkedCompanion is checked for a companion less its source lines. That is in
// memory already, and so need not be copied through a reader.
func checkedCompanion(file File, checksum string) blob.Blob {
	return func() (io.ReadCloser, error) {
		data, err := companion.WithoutSource(file.Data).ReadAll(companion.MaxBytes)
		if err != nil {
			return nil, err
		}
		if formatChecksum(crc32.Checksum(data, castagnoli)) != checksum {
			return nil, mismatch(file.Name)
		}
		return blob.Bytes(data)()
	}
}

func mismatch(name string) error { return fmt.Errorf("%s does not match its checksum", name) }

type checkedReader struct {
	io.ReadCloser
	hash           hash.Hash32
	name, checksum string
}

func (r *checkedReader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	r.hash.Write(p[:n])
	if errors.Is(err, io.EOF) && formatChecksum(r.hash.Sum32()) != r.checksum {
		return n, mismatch(r.name)
	}
	return n, err
}
