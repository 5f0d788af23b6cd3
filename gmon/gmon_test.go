package gmon

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

var amd64 = Target{8, binary.LittleEndian}

func roundTrip(t testing.TB, p *Profile) (back *Profile, lost uint64, path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "gmon.out")
	lost, err := WriteFile(path, p)
	testenv.Check(t, err)
	back, err = ReadFile(path, p.Target)
	testenv.Check(t, err)
	return back, lost, path
}

func TestNoCountIsLostInAnyTarget(t *testing.T) {
	for seed := range uint64(32) {
		random := rand.New(rand.NewPCG(seed, 0))
		p := &Profile{
			Format: []Format{GNU, BSDWide}[seed%2], Rate: 1000, Low: 0x1000, High: 0x9000, Arcs: []Arc{{0x1002, 0x2000, 7}},
			Target: Target{4 + 4*random.IntN(2), []binary.ByteOrder{binary.LittleEndian, binary.BigEndian}[random.IntN(2)]},
		}
		for vaddr := p.Low; vaddr < p.High; vaddr += BinSize * (1 + random.Uint64N(600)) {
			p.Bins = append(p.Bins, Bin{vaddr, 1 + random.Uint64N(1<<random.IntN(20))})
		}
		back, lost, _ := roundTrip(t, p)
		testenv.Equal(t, "bins", back.Bins, p.Bins)
		testenv.Equal(t, "arcs", back.Arcs, p.Arcs)
		testenv.Equal(t, "lost", lost, 0)
	}
}

func TestBSDCountersSaturateAndSayByHowMuch(t *testing.T) {
	back, lost, _ := roundTrip(t, &Profile{Format: BSD, Target: amd64, Low: 0x10, High: 0x20, Bins: []Bin{{0x10, 65000}, {0x11, 1000}, {0x40, 5}}})
	testenv.Equal(t, "bins", back.Bins, []Bin{{0x10, 65535}})
	testenv.Equal(t, "lost", lost, 465+5)
}

func TestJunkInTheSpareBytesOfABSDHeaderIsIgnored(t *testing.T) {
	data, _, err := Encode(&Profile{Format: BSD, Target: amd64, Low: 0x10, High: 0x20, Bins: []Bin{{0x12, 9}}})
	testenv.Check(t, err)
	copy(data[28:], "@\x00\x00\x00leftover")
	back, err := Decode(data)
	testenv.Check(t, err)
	testenv.Equal(t, "bins", back.Bins, []Bin{{0x12, 9}})
}

func TestGlibcsBinsFollowProfilsScale(t *testing.T) {
	const bins = 1 << 20 // the scale rounds down to exactly 4 bytes
	testenv.Equal(t, "the last bin", binOffset(bins-1, bins, 4*bins-12), 4*(bins-1))
	testenv.Equal(t, "a bin of another writer", binOffset(3, 10, 75), 22)
}

func TestAMappedFileThatShrinksIsAnError(t *testing.T) {
	path := filepath.Join(t.TempDir(), "gmon.out")
	err := writeMapped(path, 1<<20, func(file []byte) {
		testenv.Check(t, os.Truncate(path, 0))
		file[len(file)-1] = 1
	})
	testenv.Contains(t, fmt.Sprint(err), "shrank")
}

func FuzzRead(f *testing.F) {
	for _, format := range []Format{GNU, BSD, BSDWide} {
		_, _, path := roundTrip(f, &Profile{Format: format, Target: amd64, Low: 2, High: 8, Bins: []Bin{{4, 9}}, Arcs: []Arc{{2, 4, 1}}})
		f.Add(testenv.ReadFile(f, path), true)
	}
	f.Fuzz(func(t *testing.T, data []byte, is64 bool) {
		target := Target{4, binary.BigEndian}
		if is64 {
			target = amd64
		}
		_, _ = Decode(data) // which must only return
		p, err := read(bytes.NewReader(data), target)
		if err == nil && len(p.Bins)+len(p.Arcs) > len(data) {
			t.Errorf("%d bins and %d arcs in %d bytes", len(p.Bins), len(p.Arcs), len(data))
		}
	})
}
