// Package disasm cuts machine code into instructions, and spells them in GNU syntax.
package disasm

import (
	"debug/elf"
	"fmt"
	"strings"

	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
)

// An Instruction is one instruction, or bytes that are none.
type Instruction struct {
	Address uint64
	Bytes   []byte
	// Text starts with ".byte" if the instruction has no known spelling.
	Text string
	// LengthUnknown reports that the next instruction may not start where it is taken to.
	LengthUnknown bool
	Branch        Branch
	Target        uint64
}

// A Branch says how an instruction calls or jumps to its Target.
type Branch uint8

// The kinds of branch. One through a register has no known target.
const (
	NoBranch    Branch = iota
	Direct             // Target is the code
	ThroughSlot        // Target holds the address of the code
)

// branchTo makes i a direct branch, and puts the target in place of its last operand.
func (i *Instruction) branchTo(target uint64) {
	i.Branch, i.Target = Direct, target
	i.Text = fmt.Sprintf("%s%#x", i.Text[:strings.LastIndexAny(i.Text, " ,")+1], target)
}

// A decoder returns the first instruction of code, which is not empty.
type decoder func(code []byte, address uint64) Instruction

// take returns an instruction without a spelling, of that size or of all the code that is left.
func take(code []byte, size int) Instruction { return Instruction{Bytes: code[:min(size, len(code))]} }

// Decode returns instructions that together are all of code, which starts at address.
// Only 32-bit ARM needs sets.
func Decode(target symtab.Target, sets elflayout.InstructionSets, code []byte, address uint64) ([]Instruction, error) {
	var next decoder
	switch target.Machine {
	case elf.EM_X86_64:
		next = x86Mode(64).next
	case elf.EM_386:
		next = x86Mode(32).next
	case elf.EM_AARCH64:
		next = nextARM64
	case elf.EM_ARM:
		next = armDecoder(sets)
	case elf.EM_PPC64:
		next = ppc64Decoder(target.ByteOrder())
	case elf.EM_S390:
		next = nextS390x
	case elf.EM_RISCV:
		next = nextRISCV
	case elf.EM_LOONGARCH:
		next = nextLoong64
	default:
		return nil, fmt.Errorf("%s code cannot be disassembled", strings.TrimPrefix(target.Machine.String(), "EM_"))
	}
	var instructions []Instruction
	for len(code) > 0 {
		i := next(code, address)
		i.Address = address
		if i.Text == "" {
			i.Text = ".byte " + strings.ReplaceAll(fmt.Sprintf("% #x", i.Bytes), " ", ",")
		}
		instructions = append(instructions, i)
		code, address = code[len(i.Bytes):], address+uint64(len(i.Bytes))
	}
	return instructions, nil
}
