package disasm

import (
	"encoding/binary"
	"fmt"

	"golang.org/x/arch/arm/armasm"

	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
)

// armDecoder serves 32-bit ARM, where one file mixes two instruction sets and data.
func armDecoder(sets elflayout.InstructionSets) decoder {
	return func(code []byte, address uint64) Instruction {
		set := sets.At(address, code)
		switch toWordEnd := 4 - int(address%4); {
		case set == elflayout.Thumb:
			return nextThumb(code, address)
		case toWordEnd < 4 || len(code) < 4:
			return take(code, toWordEnd)
		case set == elflayout.LiteralPool:
			return Instruction{Bytes: code[:4], Text: fmt.Sprintf(".word %#08x", binary.LittleEndian.Uint32(code))}
		}
		return nextARM(code, address)
	}
}

func nextARM(code []byte, address uint64) Instruction {
	const pcAhead = 8
	i := take(code, 4)
	inst, err := armasm.Decode(i.Bytes, armasm.ModeARM)
	if err != nil {
		return i
	}
	i.Text = armasm.GNUSyntax(inst)
	if distance, ok := inst.Args[0].(armasm.PCRel); ok {
		i.branchTo(address + pcAhead + uint64(distance))
	}
	return i
}

// nextThumb gives an instruction as halfwords, since armasm decodes no Thumb.
func nextThumb(code []byte, address uint64) Instruction {
	if len(code) < 2 {
		return Instruction{Bytes: code}
	}
	first := binary.LittleEndian.Uint16(code)
	i := take(code, elflayout.ThumbLength(first))
	i.Text = fmt.Sprintf(".short %#04x", first)
	if len(i.Bytes) < 4 {
		i.Bytes = code[:2]
		return i
	}
	second := binary.LittleEndian.Uint16(code[2:])
	i.Text += fmt.Sprintf(",%#04x", second)
	if word := uint32(first)<<16 | uint32(second); word&0xf800c000 == 0xf000c000 || word&0xf800d000 == 0xf0009000 { // bl, blx; b.w
		i.Branch, i.Target = Direct, address+uint64(elflayout.ThumbBranchDistance(word))
		if word&0x1000 == 0 { // blx enters ARM code, which is aligned
			i.Target &^= 3
		}
	}
	return i
}
