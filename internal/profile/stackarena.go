package profile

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
	fetched uint32     // keeps the compiler from dropping the calls of fetch
}

const (
	chunkBits  = 16 // a chunk is large enough for the deepest stack
	chunkWords = 1 << chunkBits
	// maxArenaBytes is within what a place can address, even if half of each chunk is wasted.
	maxArenaBytes = 4 << 30
)

// A place is a chunk, then a position in it.
type place uint32

// from returns the words from an entry's first to the end of its chunk.
func (a *arena) from(at place) []uint32 { return a.chunks[at>>chunkBits][uint16(at):] }

// fetch starts loading an entry into the cache, and returns nothing of use.
// Go has no instruction for that, but loads on which nothing depends wait all at once.
func (a *arena) fetch(at place) uint32 {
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

func (a *arena) store(e entry) place {
	if len(a.chunks) == 0 || len(a.chunks[len(a.chunks)-1])+len(e) > chunkWords {
		a.addChunk()
	}
	last := len(a.chunks) - 1
	at := len(a.chunks[last])
	a.chunks[last] = a.chunks[last][:at+len(e)]
	copy(a.chunks[last][at:], e)
	return place(last<<chunkBits | at)
}
