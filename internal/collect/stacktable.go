package collect

import (
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/mkgmon/mkgmon/internal/profile"
)

// A stackTable adds up the costs of equal stacks. They lie one after another in
// chunks of words, which the garbage collector need not scan, and are found by
// open addressing.
type stackTable struct {
	slots  []slot
	count  int
	chunks []*chunk
	filled int // the words of the last chunk that are in use
	bytes  int64

	fetched uint64 // keeps the compiler from dropping the loads that fill the cache
}

// A slot is empty if its tag is 0.
type slot struct {
	tag   uint32 // the high half of the hash
	entry uint32 // the chunk, then the position in it
}

// An entry is these words, then its frames, innermost first. It is told from
// others by its key, the words from its head on.
const (
	entrySamples = iota
	entryWeight
	entryHead // the counter, the process name and the depth
	entryFrames
)

// A chunk holds entries, then zeros. It is large enough for the deepest stack.
type chunk [1 << chunkBits]uint64

const (
	chunkBits    = 16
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

// The seeds keep a log from choosing stacks that collide.
var hashSeeds = [2]uint64{rand.Uint64(), rand.Uint64()}

// tagOf folds in two words with each wide product, as wyhash does. Calling
// hash/maphash costs more than the whole of this does for a short stack.
func tagOf(key []uint64) uint32 {
	hash := hashSeeds[0] ^ key[len(key)-1]*golden
	for i := 1; i < len(key); i += 2 {
		high, low := bits.Mul64(key[i-1]^hash, key[i]^hashSeeds[1])
		hash = high ^ low
	}
	return uint32(hash*golden>>32) | 1
}

// place returns the chunk of a slot's entry, and its position in that.
func (t *stackTable) place(s slot) (*chunk, uint16) {
	return t.chunks[s.entry>>chunkBits], uint16(s.entry)
}

// home returns the first slot to try for a tag.
func (t *stackTable) home(tag uint32) int { return int(uint64(tag) * uint64(len(t.slots)) >> 32) }

func entrySize(head uint64) int { return entryFrames + int(uint16(head)) }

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

// addGroup counts some entries, and returns the rest. It first loads what the
// whole group will be compared with. Each load misses the cache, but this way
// they all wait at once.
func (t *stackTable) addGroup(entries []uint64) []uint64 {
	if 2*(t.count+groupSize) > len(t.slots) {
		t.grow()
	}
	var room [groupSize]struct {
		tag, start, end uint32
		first           slot
	}
	n, end := 0, 0
	for ; end < len(entries) && n < groupSize; n++ {
		start := end
		end += entrySize(entries[start+entryHead])
		room[n].tag, room[n].start, room[n].end = tagOf(entries[start+entryHead:end]), uint32(start), uint32(end)
	}
	group := room[:n]
	for i := range group {
		group[i].first = t.slots[t.home(group[i].tag)]
	}
	var fetched uint64
	for i := range group {
		c, at := t.place(group[i].first)
		last := uint16(group[i].end - group[i].start - 1)
		fetched += c[at] + c[at+last/2] + c[at+last]
	}
	t.fetched += fetched
	for i := range group {
		t.addEntry(group[i].tag, entries[group[i].start:group[i].end])
	}
	return entries[end:]
}

func (t *stackTable) addEntry(tag uint32, added []uint64) {
	i, key := t.home(tag), added[entryHead:]
	for ; t.slots[i].tag != 0; i = (i + 1) & (len(t.slots) - 1) {
		if t.slots[i].tag != tag {
			continue
		}
		if c, at := t.place(t.slots[i]); c[at+entryHead] == key[0] && slices.Equal(c[at+entryHead:][:len(key)], key) {
			c[at+entrySamples]++
			c[at+entryWeight] += added[entryWeight]
			return
		}
	}
	t.slots[i] = slot{tag, t.store(added)}
	t.count++
}

func (t *stackTable) store(entry []uint64) uint32 {
	if t.filled+len(entry) > len(chunk{}) {
		t.addChunk()
	}
	last, at := len(t.chunks)-1, t.filled
	t.filled += copy(t.chunks[last][at:], entry)
	return uint32(last<<chunkBits | at)
}

func (t *stackTable) addChunk() {
	t.chunks, t.filled, t.bytes = append(t.chunks, new(chunk)), 0, t.bytes+8<<chunkBits
}

func (t *stackTable) grow() {
	old := t.slots
	if old == nil {
		t.addChunk() // which empty slots lead to
	}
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
	for i, c := range t.chunks {
		t.chunks[i] = nil
		for rest := c[:]; len(rest) > 0 && rest[entrySamples] > 0; {
			end := entrySize(rest[entryHead])
			visit(ownerOf(rest[entryHead]), rest[entryFrames:end], profile.Cost{Samples: rest[entrySamples], Weight: rest[entryWeight]})
			rest = rest[end:]
		}
	}
	*t = stackTable{}
}
