package stacksort

import (
	"bytes"
	"math/bits"
	"math/rand/v2"
)

// An entry is a stack in the table: these words, then its frames. It is told
// from others by its key, the words from wordEvent on.
const (
	wordSamples = 0 // and the next
	wordWeight  = 2 // and the next
	wordNumber  = 4 // how many entries the table had before it
	wordDepth   = 5
	wordEvent   = 6
	wordComm    = 7
	wordFrames  = 8

	wordBytes = 4
)

type entry []uint32

func appendEntry(words []uint32, event int, comm uint32, frames []uint32, c Count) []uint32 {
	words = append(words, uint32(c.Samples), uint32(c.Samples>>32), uint32(c.Weight), uint32(c.Weight>>32),
		0, uint32(len(frames)), uint32(event), comm)
	return append(words, frames...)
}

// firstEntry returns the entry with which words start.
func firstEntry(words []uint32) entry { return words[:wordFrames+words[wordDepth]] }

func (e entry) pair(at int) uint64 { return uint64(e[at]) | uint64(e[at+1])<<32 }

func (e entry) addPair(other entry, at int) {
	sum := e.pair(at) + other.pair(at)
	e[at], e[at+1] = uint32(sum), uint32(sum>>32)
}

func (e entry) cost() Count { return Count{e.pair(wordSamples), e.pair(wordWeight)} }

// An arena holds entries one after another, in chunks of words that the garbage
// collector need not scan.
type arena struct {
	chunks  [][]uint32 // those past its length are empty, and for use again
	fetched uint32     // keeps the compiler from dropping the calls of prefetch
}

const (
	chunkBits  = 16 // a chunk is large enough for the deepest stack
	chunkWords = 1 << chunkBits
	// maxArenaBytes is within what an entryRef can address, even if half of each chunk is wasted.
	maxArenaBytes = 4 << 30
)

// An entryRef is a chunk, then a position in it.
type entryRef uint32

// from returns the words from an entry's first to the end of its chunk.
func (a *arena) from(at entryRef) []uint32 { return a.chunks[at>>chunkBits][uint16(at):] }

// prefetch starts loading an entry into the cache, and returns nothing of use.
// Go has no instruction for that, but loads on which nothing depends wait all at once.
func (a *arena) prefetch(at entryRef) uint32 {
	const wordsPerLine = 16
	chunk := a.chunks[at>>chunkBits][:chunkWords]
	return chunk[uint16(at)] + chunk[uint16(at+wordsPerLine)] + chunk[uint16(at+2*wordsPerLine)]
}

// addChunk returns a new last chunk, which is empty.
func (a *arena) addChunk() *[]uint32 {
	if len(a.chunks) == cap(a.chunks) {
		a.chunks = append(a.chunks, nil)
	} else {
		a.chunks = a.chunks[:len(a.chunks)+1]
	}
	last := &a.chunks[len(a.chunks)-1]
	if *last == nil {
		*last = make([]uint32, chunkWords)
	}
	*last = (*last)[:0]
	return last
}

func (a *arena) store(e entry) entryRef {
	if len(a.chunks) == 0 || len(a.chunks[len(a.chunks)-1])+len(e) > chunkWords {
		a.addChunk()
	}
	last := len(a.chunks) - 1
	at := len(a.chunks[last])
	a.chunks[last] = a.chunks[last][:at+len(e)]
	copy(a.chunks[last][at:], e)
	return entryRef(last<<chunkBits | at)
}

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
	at  entryRef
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
			fetched += t.prefetch(first.at)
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
