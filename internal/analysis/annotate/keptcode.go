package annotate

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/mkgmon/mkgmon/intern"
	"github.com/mkgmon/mkgmon/internal/analysis/annotate/disasm"
	"github.com/mkgmon/mkgmon/internal/base/wire"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
)

// keptCode is the Code of one function, as a profile keeps it: the answers that
// the binary gave. Instructions are decoded anew, so a later decoder improves them.
type keptCode struct {
	symbol *profile.Function
	data   []byte
	sets   elflayout.InstructionSets
	runs   []lineRun // by address
	slots  []keptSlot
	// targets are the addresses outside it to which it branches. They are not stored.
	targets []uint64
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

// copyCode returns what a listing of each symbol would ask of the binary. It leaves out those that cannot be read.
func copyCode(binary Code, symbols []*profile.Function) (copies []*keptCode, firstErr error) {
	sets := binary.InstructionSets()
	var vaddrs []uint64
	var owners []*keptCode
	for _, symbol := range symbols {
		data, err := binary.Bytes(symbol.Vaddr, symbol.Size)
		if err != nil {
			firstErr = cmp.Or(firstErr, err)
			continue
		}
		c := &keptCode{symbol: symbol, data: data, sets: sets.Within(symbol.Vaddr, symbol.Size)}
		decoded, _ := disasm.Decode(symbol.Image.Target, c.sets, data, symbol.Vaddr) // a later version may know the machine
		for _, d := range decoded {
			vaddrs, owners = append(vaddrs, d.Address), append(owners, c)
			if name, target, ok := binary.Slot(slotOf(d)); ok && d.Branch != disasm.NoBranch {
				c.slots = append(c.slots, keptSlot{slotOf(d), target, name})
			} else if d.Branch == disasm.Direct && d.Target-symbol.Vaddr >= symbol.Size {
				c.targets = append(c.targets, d.Target)
			}
		}
		copies = append(copies, c)
	}
	for i, lines := range binary.Lines(vaddrs) { // at once, which reads each unit once
		if c := owners[i]; len(c.runs) == 0 || !slices.Equal(c.runs[len(c.runs)-1].lines, lines) {
			c.runs = append(c.runs, lineRun{vaddrs[i], lines})
		}
	}
	return copies, firstErr
}

// keptKeys are those of a function's two records. Like records stand together, and so compress well.
func keptKeys(symbol *profile.Function) (code, notes string) {
	return fmt.Sprintf("code %x", symbol.Vaddr), fmt.Sprintf("notes %x", symbol.Vaddr)
}

// addTo stores the bytes as they are, and the rest as notes, with addresses as distances.
func (c *keptCode) addTo(records profile.Records) {
	var w notesWriter
	w.Len(len(c.sets))
	for _, change := range c.sets {
		w.Int(int64(change.Vaddr - c.symbol.Vaddr))
		w.Uint(uint64(change.Set))
	}
	w.Len(len(c.slots))
	for _, s := range c.slots {
		w.Uint(s.vaddr)
		w.Uint(s.target)
		w.name(s.symbol)
	}
	w.runs(c.symbol.Vaddr, c.runs)
	code, notes := keptKeys(c.symbol)
	records[code], records[notes] = string(c.data), string(w.Writer)
}

type notesWriter struct {
	wire.Writer
	names intern.Table
}

// name writes a name's number, and its text too the first time.
func (w *notesWriter) name(s string) {
	known := w.names.Len()
	w.Uint(uint64(w.names.ID([]byte(s))))
	if w.names.Len() > known {
		w.Text(s)
	}
}

// runs writes for each how many outer lines it shares with the one before, and then each
// other line as the number of its function and file, and its distance from their last line.
func (w *notesWriter) runs(start uint64, runs []lineRun) {
	var numbers []uint32
	ids, previous := make(map[profile.Line]int), lineRun{vaddr: start}
	for _, run := range runs {
		own, shared := len(run.lines), 0
		for own > 0 && shared < min(len(previous.lines), maxInlineDepth) && run.lines[own-1] == previous.lines[len(previous.lines)-1-shared] {
			own, shared = own-1, shared+1
		}
		w.Uint(run.vaddr - previous.vaddr)
		w.Len(shared)
		w.Len(own)
		for _, l := range run.lines[:own] {
			place := profile.Line{Inlined: l.Inlined, File: l.File, Origin: l.Origin}
			id, isKnown := ids[place]
			if isKnown {
				w.Len(len(numbers) - id)
			} else {
				id = len(numbers)
				ids[place], numbers = id, append(numbers, l.Origin.StartLine)
				w.Len(0)
				w.name(l.Inlined)
				w.name(l.File)
				w.name(l.Origin.File)
				w.Uint(uint64(l.Origin.StartLine))
			}
			w.Int(int64(l.Number) - int64(numbers[id]))
			numbers[id] = l.Number
		}
		previous = run
	}
}

// maxInlineDepth bounds what a few bytes of a damaged record can allocate.
const maxInlineDepth = 256

// keptCodeOf returns nil if the records lack the function.
func keptCodeOf(records profile.Records, symbol *profile.Function) (*keptCode, error) {
	code, notes := keptKeys(symbol)
	if records[code] == "" {
		return nil, nil
	}
	c, r := &keptCode{symbol: symbol, data: []byte(records[code])}, wire.NewReader([]byte(records[notes]))
	var texts []string
	text := func() string {
		i := r.Index(len(texts) + 1)
		if i == len(texts) {
			texts = append(texts, r.Text())
		}
		return texts[i]
	}
	for range r.Len() {
		c.sets = append(c.sets, elflayout.SetChange{Vaddr: symbol.Vaddr + uint64(r.Int()), Set: elflayout.InstructionSet(r.Index(int(elflayout.LiteralPool) + 1))})
	}
	for range r.Len() {
		c.slots = append(c.slots, keptSlot{r.Uint(), r.Uint(), text()})
	}
	var latest []profile.Line // of each function and file
	for previous := (lineRun{vaddr: symbol.Vaddr}); r.Left() > 0; {
		run := lineRun{vaddr: previous.vaddr + r.Uint()}
		shared := r.Index(min(len(previous.lines), maxInlineDepth) + 1)
		for range r.Len() {
			id := len(latest) - r.Index(len(latest)+1)
			if id == len(latest) {
				l := profile.Line{Inlined: text(), File: text(), Origin: profile.Origin{File: text(), StartLine: uint32(r.Uint())}}
				l.Number = l.Origin.StartLine
				latest = append(latest, l)
			}
			latest[id].Number += uint32(r.Int())
			run.lines = append(run.lines, latest[id])
		}
		run.lines = append(run.lines, previous.lines[len(previous.lines)-shared:]...)
		c.runs, previous = append(c.runs, run), run
	}
	if err := r.Err(); err != nil {
		return nil, fmt.Errorf("kept code of %s: %w", symbol.Name, err)
	}
	return c, nil
}
