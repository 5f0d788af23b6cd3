package codec

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/base/wire"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// Sorted stacks are stored in blocks, each a set of columns that are compressed
// apart. A stack gives only the frames in which it differs from the one before,
// and each of those as a distance from the frame that last followed the same
// caller: 0 for a path seen before, and little for a neighbouring instruction.
const (
	columnDropped = iota // frames to drop from the previous stack; the process name is frame 0
	columnAdded          // frames to add
	columnFrames         // the added frames, but for the last
	columnLeaves         // the last added frame
	columnCosts          // samples, then the weight unless the event has one period
	stackColumns

	blockBytes    = 512 << 10
	maxBlockBytes = blockBytes + (profile.MaxDepth+8)*binary.MaxVarintLen64
)

// stackFormat is what both ends of the coding must know.
type stackFormat struct {
	period           uint64
	locations, comms int
}

func stackFormatOf(p *profile.Profile, e *profile.Event) stackFormat {
	return stackFormat{period: e.Period, locations: len(p.Locations), comms: len(p.Comms)}
}

// A predictor guesses each frame from its caller.
type predictor struct {
	lastCallee []profile.LocationID // by caller; the last entry serves outermost frames
}

func newPredictor(locations int) predictor {
	p := predictor{make([]profile.LocationID, locations+1)}
	for i := range locations {
		p.lastCallee[i] = profile.LocationID(i) // callees tend to lie near their callers
	}
	return p
}

// guess returns where the guess for the frame after callers is kept.
func (p predictor) guess(callers []profile.LocationID) *profile.LocationID {
	if len(callers) == 0 {
		return &p.lastCallee[len(p.lastCallee)-1]
	}
	return &p.lastCallee[callers[len(callers)-1]]
}

type stackEncoder struct {
	stackFormat
	predictor predictor
	columns   [stackColumns]wire.Writer
	blocks    blockWriter
	comm      uint32 // of the stack before
	depth     int
}

func encodeStacks(p *profile.Profile, e *profile.Event, spool *blob.Spool) (blob.Blob, error) {
	c := stackEncoder{stackFormat: stackFormatOf(p, e), predictor: newPredictor(len(p.Locations)), blocks: blockWriter{spool: spool}}
	readErr := e.EachStack(c.add)
	if len(c.columns[columnCosts]) > 0 {
		c.blocks.flush(c.columns[:])
	}
	data, writeErr := c.blocks.finish()
	return data, cmp.Or(readErr, writeErr)
}

func (c *stackEncoder) add(s profile.Stack) {
	if c.depth > 0 && s.Comm == c.comm {
		c.columns[columnDropped].Len(c.depth - s.Shared)
	} else {
		c.columns[columnDropped].Len(c.depth + 1)
		c.columns[columnDropped].Uint(uint64(s.Comm))
	}
	c.comm, c.depth = s.Comm, len(s.Frames)
	c.columns[columnAdded].Len(len(s.Frames) - s.Shared)
	for i := s.Shared; i < len(s.Frames); i++ {
		guess := c.predictor.guess(s.Frames[:i])
		c.columns[frameColumn(i, len(s.Frames))].Int(int64(s.Frames[i]) - int64(*guess))
		*guess = s.Frames[i]
	}
	c.columns[columnCosts].Uint(s.Samples)
	if c.period == 0 {
		c.columns[columnCosts].Uint(s.Weight)
	}
	size := 0
	for i := range c.columns {
		size += len(c.columns[i])
	}
	if size >= blockBytes {
		c.blocks.flush(c.columns[:])
	}
}

func frameColumn(frame, depth int) int {
	if frame == depth-1 {
		return columnLeaves
	}
	return columnFrames
}

// storedStacks is profile.Stacks in their stored form.
type storedStacks struct {
	format stackFormat
	data   blob.Blob
}

func (s storedStacks) Walk(yield func(profile.Stack) bool) error {
	d := stackDecoder{stackFormat: s.format, predictor: newPredictor(s.format.locations)}
	err := eachBlock(s.data, d.columns[:], maxBlockBytes, func() error {
		for d.columns[columnCosts].Left() > 0 {
			if !d.next() {
				return wire.ErrMalformed
			}
			if !yield(d.stack) {
				return errPastEnd
			}
		}
		return columnsErr(d.columns[:])
	})
	if errors.Is(err, errPastEnd) {
		return nil
	}
	return err
}

type stackDecoder struct {
	stackFormat
	predictor predictor
	columns   [stackColumns]wire.Reader
	stack     profile.Stack
}

// next moves d.stack on. It reports false unless that is well formed, and sorts after the one before.
func (d *stackDecoder) next() bool {
	s := &d.stack
	s.Shared = len(s.Frames) - d.columns[columnDropped].Index(len(s.Frames)+2)
	least := int64(0) // that the first added frame may be
	switch {
	case s.Shared < 0:
		comm := uint32(d.columns[columnDropped].Index(d.comms))
		if len(s.Frames) > 0 && comm <= s.Comm {
			return false
		}
		s.Shared, s.Comm = 0, comm
	case s.Shared < len(s.Frames):
		least = int64(s.Frames[s.Shared]) + 1
	}
	depth := s.Shared + d.columns[columnAdded].Index(profile.MaxDepth-s.Shared+1)
	if depth > cap(s.Frames) {
		s.Frames = slices.Grow(s.Frames, depth)
	}
	s.Frames = s.Frames[:depth]
	s.Samples = d.columns[columnCosts].Uint()
	s.Weight = s.Samples * d.period
	if d.period == 0 {
		s.Weight = d.columns[columnCosts].Uint()
	}
	return depth > s.Shared && d.readFrames(s.Frames, s.Shared) && int64(s.Frames[s.Shared]) >= least && s.Samples > 0 && int(s.Comm) < d.comms
}

// readFrames fills in the frames after the shared ones. It reports false if one is no location.
func (d *stackDecoder) readFrames(frames []profile.LocationID, shared int) bool {
	guesses, guess := d.predictor.lastCallee[:d.locations], d.predictor.guess(frames[:shared])
	for i := shared; i < len(frames); i++ {
		frame := uint64(int64(*guess) + unzigzag(d.columns[frameColumn(i, len(frames))].Uint()))
		if frame >= uint64(len(guesses)) {
			return false
		}
		frames[i], *guess = profile.LocationID(frame), profile.LocationID(frame)
		guess = &guesses[frame]
	}
	return true
}
