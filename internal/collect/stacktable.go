package collect

import (
	"bytes"
	"hash/maphash"

	"github.com/mkgmon/mkgmon/internal/endian"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// A stackTable adds up the costs of equal stacks. They lie one after another in
// chunks of words, which the garbage collector need not scan, and are found by
// open addressing.
type stackTable struct {
	slots  []slot
	count  int
	chunks [][]uint64
	bytes  int64

	fetched uint64 // keeps the compiler from dropping the loads that fill the cache
}

// A slot is empty if its tag is 0.
type slot struct {
	tag   uint32 // the high half of the hash
	entry uint32 // the chunk, then the position in it
}

// An entry is these words, then its frames, innermost first.
const (
	entryHead = iota // the counter, the process name and the depth
	entrySamples
	entryWeight
	entryFrames
)

const (
	chunkBits    = 16 // a chunk holds the deepest stack
	slotBytes    = 8
	groupSize    = 32
	wordsPerLine = 8 // of the CPU's cache
	// maxTableBytes is what a slot can address.
	maxTableBytes = 16 << 30
)

// A stackOwner is what tells two equal call chains apart.
type stackOwner struct{ counter, comm uint32 }

// The bits of an entry's head. The counter has the other 22.
const depthBits, commBits = 16, 26

func (o stackOwner) head(depth int) uint64 {
	return (uint64(o.counter)<<commBits|uint64(o.comm))<<depthBits | uint64(depth)
}

func ownerOf(head uint64) stackOwner {
	return stackOwner{uint32(head >> (depthBits + commBits)), uint32(head>>depthBits) & (1<<commBits - 1)}
}

var hashSeed = maphash.MakeSeed()

func hashStack(head uint64, frames []frame) uint32 {
	return uint32((maphash.Bytes(hashSeed, endian.Memory(frames))+head*golden)>>32) | 1
}

// golden is 2^64 divided by the golden ratio. Multiplying by it spreads keys over the high bits.
const golden = 0x9e3779b97f4a7c15

func (t *stackTable) entry(at uint32) []uint64 { return t.chunks[at>>chunkBits][at&(1<<chunkBits-1):] }

// home returns the first slot to try for a tag.
func (t *stackTable) home(tag uint32) int { return int(uint64(tag) * uint64(len(t.slots)) >> 32) }

func entrySize(e []uint64) int { return entryFrames + int(uint16(e[entryHead])) }

// add counts the samples in entries.
func (t *stackTable) add(entries []uint64) {
	// Another core wrote them, and walking from each to the next would wait for one line at a time.
	var fetched uint64
	for i := 0; i < len(entries); i += wordsPerLine {
		fetched += entries[i]
	}
	t.fetched += fetched
	for len(entries) > 0 {
		entries = t.addGroup(entries)
	}
}

// addGroup counts some entries, and returns the rest. It first loads the slots of
// the whole group, and then what they lead to. Each load misses the cache, but
// this way they all wait at once.
func (t *stackTable) addGroup(entries []uint64) []uint64 {
	if 2*(t.count+groupSize) > len(t.slots) {
		t.grow()
	}
	var tags [groupSize]uint32
	var sizes [groupSize]int
	var homes [groupSize]slot
	n := 0
	for e := entries; len(e) > 0 && n < groupSize; e, n = e[sizes[n]:], n+1 {
		sizes[n] = entrySize(e)
		tags[n] = hashStack(e[entryHead], e[entryFrames:sizes[n]])
	}
	for i := range n {
		homes[i] = t.slots[t.home(tags[i])]
	}
	var fetched uint64
	for i := range n {
		if homes[i].tag != 0 {
			e := t.entry(homes[i].entry)
			last := min(sizes[i], len(e)) - 1
			fetched += e[0] + e[min(wordsPerLine, last)] + e[min(2*wordsPerLine, last)] + e[last]
		}
	}
	t.fetched += fetched
	for i := range n {
		t.addEntry(tags[i], entries[:sizes[i]])
		entries = entries[sizes[i]:]
	}
	return entries
}

func (t *stackTable) addEntry(tag uint32, added []uint64) {
	i := t.home(tag)
	for ; t.slots[i].tag != 0; i = (i + 1) & (len(t.slots) - 1) {
		if t.slots[i].tag != tag {
			continue
		}
		if e := t.entry(t.slots[i].entry); e[entryHead] == added[entryHead] &&
			bytes.Equal(endian.Memory(e[entryFrames:len(added)]), endian.Memory(added[entryFrames:])) {
			e[entrySamples]++
			e[entryWeight] += added[entryWeight]
			return
		}
	}
	t.slots[i] = slot{tag, t.store(added)}
	t.count++
}

func (t *stackTable) store(entry []uint64) uint32 {
	last := len(t.chunks) - 1
	if last < 0 || cap(t.chunks[last])-len(t.chunks[last]) < len(entry) {
		const words = 1 << chunkBits
		t.chunks, t.bytes, last = append(t.chunks, make([]uint64, 0, words)), t.bytes+8*words, last+1
	}
	at := uint32(last<<chunkBits | len(t.chunks[last]))
	t.chunks[last] = append(t.chunks[last], entry...)
	return at
}

func (t *stackTable) grow() {
	old := t.slots
	t.slots = make([]slot, max(2*len(old), 4*groupSize))
	t.bytes += int64(len(t.slots)-len(old)) * slotBytes
	for _, s := range old {
		if s.tag == 0 {
			continue
		}
		i := t.home(s.tag)
		for t.slots[i].tag != 0 {
			i = (i + 1) & (len(t.slots) - 1)
		}
		t.slots[i] = s
	}
}

// drain calls visit for each stack, and leaves the table empty.
func (t *stackTable) drain(visit func(stackOwner, []frame, profile.Cost)) {
	for i, chunk := range t.chunks {
		t.chunks[i] = nil
		for len(chunk) > 0 {
			end := entrySize(chunk)
			visit(ownerOf(chunk[entryHead]), chunk[entryFrames:end], profile.Cost{Samples: chunk[entrySamples], Weight: chunk[entryWeight]})
			chunk = chunk[end:]
		}
	}
	*t = stackTable{}
}
