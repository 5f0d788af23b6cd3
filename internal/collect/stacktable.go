package collect

import (
	"math/bits"
	"slices"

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

	// Samples wait here, as entries, until there is a batch of them.
	waiting []uint64
	batched int
	fetched uint64 // keeps the compiler from dropping the loads that fill the cache
}

// A slot is empty if its tag is 0.
type slot struct {
	tag   uint32 // the high half of the hash
	entry uint32 // the chunk, then the position in it
}

// An entry is these words, then its frames, innermost first.
const (
	entryHead = iota // the process name, then the depth
	entrySamples
	entryWeight
	entryFrames
)

const (
	chunkBits = 16 // a chunk holds the deepest stack
	slotBytes = 8
	batchSize = 32
	// maxTableBytes is what a slot can address.
	maxTableBytes = 16 << 30
)

func hashStack(head uint64, frames []frame) uint32 {
	const odd1, odd2 = 0x9e3779b97f4a7c15, 0xd6e8feb86659fd93
	mix := func(a, b uint64) uint64 {
		high, low := bits.Mul64(a^odd1, b^odd2)
		return high ^ low
	}
	hash := head
	for ; len(frames) >= 2; frames = frames[2:] {
		hash = bits.RotateLeft64(hash, 23) + mix(frames[0], frames[1]+uint64(len(frames)))
	}
	if len(frames) == 1 {
		hash += mix(frames[0], 0)
	}
	return uint32(mix(hash, head)>>32) | 1
}

func (t *stackTable) entry(at uint32) []uint64 { return t.chunks[at>>chunkBits][at&(1<<chunkBits-1):] }

// home returns the first slot to try for a tag.
func (t *stackTable) home(tag uint32) int { return int(uint64(tag) * uint64(len(t.slots)) >> 32) }

func entrySize(e []uint64) int { return entryFrames + int(uint32(e[entryHead])) }

// add counts a sample, and returns the bytes by which the table grew.
func (t *stackTable) add(comm uint32, frames []frame, weight uint64) int64 {
	t.waiting = append(append(t.waiting, uint64(comm)<<32|uint64(len(frames)), 1, weight), frames...)
	if t.batched++; t.batched < batchSize {
		return 0
	}
	before := t.bytes
	t.addBatch()
	return t.bytes - before
}

// addBatch first loads the slots of the whole batch, and then the entries that
// they lead to. Each load misses the cache, but this way they all wait at once.
func (t *stackTable) addBatch() {
	if 2*(t.count+batchSize) > len(t.slots) {
		t.grow()
	}
	var tagSpace [batchSize]uint32
	var homes [batchSize]slot
	tags := tagSpace[:0]
	for e := t.waiting; len(e) > 0; e = e[entrySize(e):] {
		tags = append(tags, hashStack(e[entryHead], e[entryFrames:entrySize(e)]))
	}
	for i, tag := range tags {
		homes[i] = t.slots[t.home(tag)]
	}
	for _, s := range homes {
		if s.tag != 0 {
			t.fetched += t.entry(s.entry)[entryHead]
		}
	}
	rest := t.waiting
	for _, tag := range tags {
		t.addEntry(tag, rest[:entrySize(rest)])
		rest = rest[entrySize(rest):]
	}
	t.waiting, t.batched = t.waiting[:0], 0
}

func (t *stackTable) addEntry(tag uint32, added []uint64) {
	i := t.home(tag)
	for ; t.slots[i].tag != 0; i = (i + 1) & (len(t.slots) - 1) {
		if t.slots[i].tag != tag {
			continue
		}
		if e := t.entry(t.slots[i].entry); e[entryHead] == added[entryHead] && slices.Equal(e[entryFrames:len(added)], added[entryFrames:]) {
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
		// Chunks start small, since a log can have thousands of events.
		words := min(max(int(t.bytes/8), len(entry)), 1<<chunkBits)
		t.chunks, t.bytes, last = append(t.chunks, make([]uint64, 0, words)), t.bytes+8*int64(words), last+1
	}
	at := uint32(last<<chunkBits | len(t.chunks[last]))
	t.chunks[last] = append(t.chunks[last], entry...)
	return at
}

func (t *stackTable) grow() {
	old := t.slots
	t.slots = make([]slot, max(2*len(old), 4*batchSize))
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
func (t *stackTable) drain(visit func(comm uint32, frames []frame, cost profile.Cost)) {
	t.addBatch()
	for _, chunk := range t.chunks {
		for len(chunk) > 0 {
			end := entrySize(chunk)
			visit(uint32(chunk[entryHead]>>32), chunk[entryFrames:end], profile.Cost{Samples: chunk[entrySamples], Weight: chunk[entryWeight]})
			chunk = chunk[end:]
		}
	}
	*t = stackTable{}
}
