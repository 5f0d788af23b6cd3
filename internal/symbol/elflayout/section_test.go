package elflayout

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestReadingAheadChangesNeitherTheBytesNorWhereDamageShows(t *testing.T) {
	const whole, sound = 300_000, 200_000
	content, damage := make([]byte, sound), errors.New("damaged")
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	section := &elf.Section{SectionHeader: elf.SectionHeader{Size: whole, FileSize: whole}}
	stopped := make(chan struct{})
	close(stopped)
	for stop, ahead := range map[chan struct{}]int{stopped: 0, make(chan struct{}): sound} {
		s := newStream(whole, section, func() (io.Reader, error) {
			return io.MultiReader(bytes.NewReader(content), iotest.ErrReader(damage)), nil
		})
		s.ReadAhead(stop)
		testenv.Equal(t, "bytes read ahead", len(s.data), ahead)
		for _, n := range []uint64{10, sound + 1, sound, 10} {
			data, err := s.UpTo(n)
			testenv.Equal(t, "damage", errors.Is(err, damage), n > sound)
			testenv.Equal(t, "the bytes", n > sound || bytes.Equal(data, content[:n]), true)
		}
	}
}

func TestASectionThatClaimsTooMuchIsRefused(t *testing.T) {
	section := &elf.Section{SectionHeader: elf.SectionHeader{Size: 1 << 20, FileSize: 10}}
	_, err := newStream(10, section, func() (io.Reader, error) { return bytes.NewReader(nil), nil }).UpTo(1)
	testenv.Contains(t, fmt.Sprint(err), "past the limit")
}
