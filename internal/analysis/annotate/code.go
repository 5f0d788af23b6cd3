package annotate

import (
	"fmt"
	"slices"
	"sync"

	"github.com/mkgmon/mkgmon/internal/analysis/annotate/disasm"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
)

// Code is the binary of one build. Its addresses are those of link time.
type Code interface {
	Bytes(vaddr, size uint64) ([]byte, error)
	// Lines returns for each address what profile.Location.Lines would have.
	Lines(vaddrs []uint64) [][]profile.Line
	// Slot returns the symbol, or else the address, that the loader stores at an
	// address. Both are zero if unknown, and ok is false if it stores nothing there.
	Slot(vaddr uint64) (symbol string, target uint64, ok bool)
	// InstructionSets says which parts of 32-bit ARM code are Thumb, and which are data.
	InstructionSets() elflayout.InstructionSets
}

// A build is an image whose code is being listed.
type build struct {
	*function
	Code
	image *profile.Image
	table *symtab.Table
	files *sourceFiles
}

// disassemble returns the function's instructions in each build whose code is
// kept, or whose binary is found. It fails if there is none.
func (f *function) disassemble(open func(*profile.Image) (Code, error), files *sourceFiles) (code []Instruction, warnings []error, err error) {
	var b *build
	var kept profile.Records
	var binary func() (Code, error)
	for _, symbol := range f.symbols() {
		if symbol.Size == 0 {
			return nil, nil, fmt.Errorf("%s is no function, so it has no instructions to list", symbol.Name)
		}
		if b == nil || b.image != symbol.Image {
			b = &build{function: f, image: symbol.Image, files: files}
			b.table, err = b.image.Table()
			if err != nil {
				return nil, nil, err
			}
			kept, err = keptRecords(f.view.Profile, b.image, profile.Code)
			if err != nil {
				return nil, nil, err
			}
			binary = sync.OnceValues(func() (Code, error) {
				code, err := open(symbol.Image)
				if err != nil {
					warnings = append(warnings, err)
				}
				return code, err
			})
		}
		own, err := keptCodeOf(kept, symbol)
		if err != nil {
			return nil, nil, err
		}
		if own != nil {
			b.Code = own
		} else if b.Code, err = binary(); err != nil {
			continue
		}
		decoded, err := b.decode(symbol)
		if err != nil {
			return nil, nil, err
		}
		if i := slices.IndexFunc(decoded, func(i disasm.Instruction) bool { return i.LengthUnknown }); i >= 0 {
			warnings = append(warnings, fmt.Errorf("the bytes at %#x in %s are no known instruction, so those after them may be cut at the wrong places",
				decoded[i].Address, f.view.Name(symbol.Name)))
		}
		code = append(code, b.describe(symbol, decoded)...)
	}
	if len(code) == 0 && len(warnings) > 0 {
		return nil, nil, warnings[0]
	}
	return code, warnings, nil
}

func (b *build) decode(symbol *profile.Function) ([]disasm.Instruction, error) {
	data, err := b.Bytes(symbol.Vaddr, symbol.Size)
	if err != nil {
		return nil, err
	}
	return disasm.Decode(b.image.Target, b.InstructionSets(), data, symbol.Vaddr)
}

// describe leaves out what is not the function's, in a symbol that it is inlined in.
func (b *build) describe(symbol *profile.Function, decoded []disasm.Instruction) []Instruction {
	vaddrs := make([]uint64, len(decoded))
	for i, d := range decoded {
		vaddrs[i] = d.Address
	}
	lines := b.Lines(vaddrs)
	// Where the profile has a location, its lines are used, even if the debug file is gone.
	isOurs, isWhole := make([]bool, len(decoded)), false
	for _, id := range b.locations {
		if l := &b.view.Profile.Locations[id]; l.Func == symbol {
			next, _ := slices.BinarySearch(vaddrs, l.Vaddr+1)
			isOurs[next-1], isWhole = true, b.view.At(id)[0] == b.id
			if len(l.Lines) > 0 {
				lines[next-1] = l.Lines
			}
		}
	}
	isInlinedCopy := func(l profile.Line) bool {
		return l.Inlined == b.frame().Symbol && l.Origin.StartLine == b.frame().StartLine
	}
	var code []Instruction
	for i, d := range decoded {
		if isWhole || isOurs[i] || slices.ContainsFunc(lines[i], isInlinedCopy) {
			code = append(code, Instruction{
				BuildID: b.image.BuildID, Address: d.Address, Bytes: d.Bytes, Text: d.Text + b.targetName(d),
				Position: b.position(lines[i]), InlinedAt: lines[i][min(1, len(lines[i])):], image: b.image,
			})
		}
	}
	return code
}

func (b *build) position(lines []profile.Line) Position {
	p := Position{Function: b.name()}
	if len(lines) == 0 {
		return p
	}
	if lines[0].Inlined != "" {
		p.Function = b.view.Name(lines[0].Inlined)
	}
	p.File, p.Number = lines[0].File, lines[0].Number
	return b.files.withText(p, false)
}

const targetBytes = 4

// slotOf returns where the loader may store a branch's target.
func slotOf(d disasm.Instruction) uint64 {
	if d.Branch == disasm.Direct { // in a kernel module, it fills in the instruction itself
		return d.Address + uint64(len(d.Bytes)) - targetBytes
	}
	return d.Target
}

// targetName returns what objdump puts after a call or a jump, as in " <main+0x1c>".
func (b *build) targetName(d disasm.Instruction) string {
	if d.Branch == disasm.NoBranch {
		return ""
	}
	vaddr := d.Target
	switch symbol, target, isFilledIn := b.Slot(slotOf(d)); {
	case len(d.Bytes) < targetBytes:
	case symbol != "":
		return " <" + b.view.Name(symbol) + ">"
	case target != 0:
		vaddr = target
	case isFilledIn || d.Branch == disasm.ThroughSlot:
		return ""
	}
	i, ok := b.table.Find(vaddr)
	if !ok {
		return ""
	}
	callee := b.table.Funcs[i]
	if vaddr == callee.Vaddr {
		return " <" + b.view.Name(callee.Name) + ">"
	}
	return fmt.Sprintf(" <%s+%#x>", b.view.Name(callee.Name), vaddr-callee.Vaddr)
}

// A codeAddress is a byte of one build's code.
type codeAddress struct {
	image *profile.Image
	vaddr uint64
}

// indexByAddress has every byte of the code, since a caller's location is the last of its call.
func indexByAddress(code []Instruction) map[codeAddress]int {
	indexes := make(map[codeAddress]int)
	for i := range code {
		for offset := range code[i].Bytes {
			indexes[codeAddress{code[i].image, code[i].Address + uint64(offset)}] = i
		}
	}
	return indexes
}
