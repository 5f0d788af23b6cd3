package profile

import (
	"bytes"
	"math/bits"
	"math/rand/v2"
)

// The seeds keep a log from choosing stacks that collide.
var hashSeeds = [2]uint64{rand.Uint64(), rand.Uint64()}

// tag hashes the key, and is never 0. It folds in four words with each wide
// product, as wyhash does. Calling hash/maphash costs more for a short stack.
func (e entry) tag() uint32 {
	hash := hashSeeds[0]
	fold := func(first, second uint64) {
		high, low := bits.Mul64(first^hash, second^hashSeeds[1])
		hash = high ^ low
	}
	for rest := e[wordDepth:]; len(rest) > 4; rest = rest[4:] {
		fold(rest.pair(0), rest.pair(2))
	}
	last := e[len(e)-4:]
	fold(last.pair(0), last.pair(2))
	return uint32(hash^hash>>32) | 1
}

// A stackTable adds up the costs of equal stacks, which it finds by open addressing.
type stackTable struct {
	arena
	slots []slot
	count int
	words int
}

// A slot is empty if its tag is 0.
type slot struct {
	tag uint32
	at  place
}

// groupSize is how many stacks are looked up at once.
const groupSize = 32

// bytes returns the memory that the table's stacks take, now or while they are sorted.
func (t *stackTable) bytes() int64 { return int64(t.words)*wordBytes + int64(t.count)*sortItemBytes }

// home returns the first slot to try for a tag.
func (t *stackTable) home(tag uint32) int { return int(uint64(tag) * uint64(len(t.slots)) >> 32) }

// add counts at most groupSize entries, and stores the number of each in numbers.
// It first loads what all of them will be compared with. Each load misses the
// cache, but this way they all wait at once.
func (t *stackTable) add(entries []uint32, numbers *[groupSize]uint32) {
	if 2*(t.count+groupSize) > len(t.slots) {
		t.grow()
	}
	var tags [groupSize]uint32
	var firsts [groupSize]slot
	n := 0
	for rest := entries; len(rest) > 0; n++ {
		e := firstEntry(rest)
		tags[n], rest = e.tag(), rest[len(e):]
	}
	for i, tag := range tags[:n] {
		firsts[i] = t.slots[t.home(tag)]
	}
	var fetched uint32
	for i, first := range firsts[:n] {
		if first.tag == tags[i] {
			fetched += t.fetch(first.at)
		}
	}
	t.fetched += fetched
	for i, tag := range tags[:n] {
		e := firstEntry(entries)
		numbers[i], entries = t.addEntry(tag, e), entries[len(e):]
	}
}

func (t *stackTable) addEntry(tag uint32, added entry) uint32 {
	i := t.home(tag)
	for ; t.slots[i].tag != 0; i = (i + 1) & (len(t.slots) - 1) {
		if t.slots[i].tag != tag {
			continue
		}
		known := firstEntry(t.from(t.slots[i].at))
		if bytes.Equal(bytesOf(known[wordEvent:]), bytesOf(added[wordEvent:])) {
			known.addPair(added, wordSamples)
			known.addPair(added, wordWeight)
			return known[wordNumber]
		}
	}
	added[wordNumber] = uint32(t.count)
	t.slots[i] = slot{tag, t.store(added)}
	t.count++
	t.words += len(added)
	return uint32(t.count - 1)
}

func (t *stackTable) grow() {
	old := t.slots
	t.slots = make([]slot, max(2*len(old), 4*groupSize))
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

// reset empties the table, and keeps its memory.
func (t *stackTable) reset() {
	clear(t.slots)
	t.chunks, t.count, t.words = t.chunks[:0], 0, 0
}
