package blob

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestASpoolGivesEachBlobBackWhole(t *testing.T) {
	spool, random := Spool{Memory: 100}, rand.NewChaCha8([32]byte{})
	var wants [][]byte
	var blobs []Blob
	for _, size := range []int{100, 0, 1, copyBufferSize, 3*copyBufferSize + 1, 500} {
		data := make([]byte, size)
		_, _ = random.Read(data)
		b, err := spool.Put(data)
		testenv.Check(t, err)
		wants, blobs = append(wants, data), append(blobs, b)
	}
	for i, want := range wants {
		read, err := blobs[i].ReadAll(int64(len(want)))
		testenv.Check(t, err)
		var copied bytes.Buffer
		testenv.Check(t, blobs[i].Copy(&copied))
		if !bytes.Equal(read, want) || !bytes.Equal(copied.Bytes(), want) {
			t.Errorf("a blob of %d bytes came back changed", len(want))
		}
		if _, err := blobs[i].ReadAll(int64(len(want)) - 1); err == nil {
			t.Errorf("a blob of %d bytes passed a lower limit", len(want))
		}
	}
}
