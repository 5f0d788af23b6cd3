package annotate

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strconv"

	"github.com/mkgmon/mkgmon/intern"
	"github.com/mkgmon/mkgmon/internal/analysis/annotate/disasm"
	"github.com/mkgmon/mkgmon/internal/base/wire"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
)

// keptCode is the Code of one function, as a profile keeps it: the answers that
// the binary gave. Instructions are decoded anew, so a later decoder improves them.
type keptCode struct {
	data  []byte
	sets  elflayout.InstructionSets
	runs  []lineRun // by address
	slots []keptSlot
}

// A lineRun is the instructions from an address on that have one position.
type lineRun struct {
	vaddr uint64
	lines []profile.Line
}

type keptSlot struct {
	vaddr, target uint64
	symbol        string
}

// codeKey is that of a function's record.
func codeKey(symbol *profile.Function) string { return strconv.FormatUint(symbol.Vaddr, 16) }

func (c *keptCode) Bytes(_, size uint64) ([]byte, error) {
	return c.data[:min(size, uint64(len(c.data)))], nil
}

func (c *keptCode) InstructionSets() elflayout.InstructionSets { return c.sets }

func (c *keptCode) Lines(vaddrs []uint64) [][]profile.Line {
	lines := make([][]profile.Line, len(vaddrs))
	for i, vaddr := range vaddrs {
		if next := sort.Search(len(c.runs), func(j int) bool { return c.runs[j].vaddr > vaddr }); next > 0 {
			lines[i] = c.runs[next-1].lines
		}
	}
	return lines
}

func (c *keptCode) Slot(vaddr uint64) (symbol string, target uint64, ok bool) {
	if i := slices.IndexFunc(c.slots, func(s keptSlot) bool { return s.vaddr == vaddr }); i >= 0 {
		return c.slots[i].symbol, c.slots[i].target, true
	}
	return "", 0, false
}

// copyCode returns what a listing of each symbol would ask of the binary. It is nil for one that cannot be read.
func copyCode(binary Code, symbols []*profile.Function) (copies []*keptCode, firstErr error) {
	copies, sets := make([]*keptCode, len(symbols)), binary.InstructionSets()
	var vaddrs []uint64
	var owners []*keptCode
	for i, symbol := range symbols {
		data, err := binary.Bytes(symbol.Vaddr, symbol.Size)
		if err != nil {
			firstErr = cmp.Or(firstErr, err)
			continue
		}
		c := &keptCode{data: data, sets: sets.Within(symbol.Vaddr, symbol.Size)}
		decoded, _ := disasm.Decode(symbol.Image.Target, c.sets, data, symbol.Vaddr) // a later version may know the machine
		for _, d := range decoded {
			vaddrs, owners = append(vaddrs, d.Address), append(owners, c)
			if name, target, ok := binary.Slot(slotOf(d)); ok && d.Branch != disasm.NoBranch {
				c.slots = append(c.slots, keptSlot{slotOf(d), target, name})
			}
		}
		copies[i] = c
	}
	for i, lines := range binary.Lines(vaddrs) { // at once, which reads each unit once
		if c := owners[i]; len(c.runs) == 0 || !slices.Equal(c.runs[len(c.runs)-1].lines, lines) {
			c.runs = append(c.runs, lineRun{vaddrs[i], lines})
		}
	}
	return copies, firstErr
}

// encode is described in docs/profile-directory.md.
func (c *keptCode) encode() string {
	var w wire.Writer
	var texts intern.Table
	text := func(s string) {
		known := texts.Len()
		w.Uint(uint64(texts.ID([]byte(s))))
		if texts.Len() > known {
			w.Text(s)
		}
	}
	w.Text(string(c.data))
	w.Len(len(c.sets))
	for _, change := range c.sets {
		w.Uint(change.Vaddr)
		w.Uint(uint64(change.Set))
	}
	w.Len(len(c.slots))
	for _, s := range c.slots {
		w.Uint(s.vaddr)
		w.Uint(s.target)
		text(s.symbol)
	}
	var previous uint64
	for _, run := range c.runs {
		w.Uint(run.vaddr - previous)
		w.Len(len(run.lines))
		for _, l := range run.lines {
			text(l.Inlined)
			text(l.File)
			text(l.Origin.File)
			w.Uint(uint64(l.Number))
			w.Uint(uint64(l.Origin.StartLine))
		}
		previous = run.vaddr
	}
	return string(w)
}

func decodeKeptCode(record string) (*keptCode, error) {
	r := wire.NewReader([]byte(record))
	var texts []string
	text := func() string {
		i := r.Index(len(texts) + 1)
		if i == len(texts) {
			texts = append(texts, r.Text())
		}
		return texts[i]
	}
	c := &keptCode{data: r.Bytes(r.Len())}
	for range r.Len() {
		c.sets = append(c.sets, elflayout.SetChange{Vaddr: r.Uint(), Set: elflayout.InstructionSet(r.Index(int(elflayout.LiteralPool) + 1))})
	}
	for range r.Len() {
		c.slots = append(c.slots, keptSlot{r.Uint(), r.Uint(), text()})
	}
	for vaddr := uint64(0); r.Left() > 0; {
		vaddr += r.Uint()
		run := lineRun{vaddr: vaddr}
		for range r.Len() {
			l := profile.Line{Inlined: text(), File: text(), Origin: profile.Origin{File: text()}}
			l.Number, l.Origin.StartLine = uint32(r.Uint()), uint32(r.Uint())
			run.lines = append(run.lines, l)
		}
		c.runs = append(c.runs, run)
	}
	if len(c.data) == 0 || r.Err() != nil {
		return nil, fmt.Errorf("kept code: %w", wire.ErrMalformed)
	}
	return c, nil
}
