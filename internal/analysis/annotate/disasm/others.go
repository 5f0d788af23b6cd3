package disasm

import (
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/arch/loong64/loong64asm"
	"golang.org/x/arch/ppc64/ppc64asm"
	"golang.org/x/arch/riscv64/riscv64asm"
	"golang.org/x/arch/s390x/s390xasm"

	"github.com/mkgmon/mkgmon/internal/base/lazy"
)

func ppc64Decoder(order binary.ByteOrder) decoder {
	return func(code []byte, address uint64) Instruction {
		inst, err := ppc64asm.Decode(code, order)
		i := take(code, max(inst.Len, 4))
		if err != nil {
			return i
		}
		i.Text = strings.TrimSpace(ppc64asm.GNUSyntax(inst, address))
		for _, arg := range inst.Args {
			if distance, ok := arg.(ppc64asm.PCRel); ok {
				i.branchTo(address + uint64(distance))
			}
		}
		return i
	}
}

func nextS390x(code []byte, address uint64) Instruction {
	size := [4]int{2, 4, 4, 6}[code[0]>>6]
	i := take(code, size)
	if len(i.Bytes) < size {
		return i
	}
	inst, err := s390xasm.Decode(i.Bytes)
	if err != nil || inst.Op == 0 {
		return i
	}
	i.Text = strings.TrimSpace(s390xasm.GNUSyntax(inst, address))
	for _, arg := range inst.Args {
		switch halfwords := arg.(type) {
		case s390xasm.RegIm16:
			i.Branch, i.Target = Direct, address+2*uint64(int16(halfwords))
		case s390xasm.RegIm32: // which loads and stores have too
			if inst.Op == s390xasm.BRASL || inst.Op == s390xasm.BRCL || inst.Op == s390xasm.BRCTH {
				i.Branch, i.Target = Direct, address+2*uint64(int32(halfwords))
			}
		}
	}
	return i
}

var (
	riscvBranches = []riscv64asm.Op{riscv64asm.JAL, riscv64asm.BEQ, riscv64asm.BNE, riscv64asm.BLT, riscv64asm.BGE, riscv64asm.BLTU, riscv64asm.BGEU}
	// riscv64asm numbers the integer registers, where compilers and objdump use the ABI's names.
	riscvRegister = lazy.Regexp(`\bx\d+\b`)
	riscvNames    = strings.Fields("zero ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 t5 t6")
)

func nextRISCV(code []byte, address uint64) Instruction {
	i := take(code, [4]int{2, 2, 2, 4}[code[0]&3])
	inst, err := riscv64asm.Decode(i.Bytes)
	if err != nil {
		return i
	}
	i.Text = riscvRegister().ReplaceAllStringFunc(strings.TrimSpace(riscv64asm.GNUSyntax(inst)), func(register string) string {
		number, _ := strconv.Atoi(register[1:]) // the pattern has only digits
		return riscvNames[number%len(riscvNames)]
	})
	for _, arg := range inst.Args {
		if distance, ok := arg.(riscv64asm.Simm); ok && slices.Contains(riscvBranches, inst.Op) {
			i.branchTo(address + uint64(distance.Imm))
		}
	}
	return i
}

func nextLoong64(code []byte, address uint64) Instruction {
	i := take(code, 4)
	inst, err := loong64asm.Decode(i.Bytes)
	if err != nil {
		return i
	}
	i.Text = loong64asm.GNUSyntax(inst)
	for _, arg := range inst.Args {
		if distance, ok := arg.(loong64asm.OffsetSimm); ok && inst.Op != loong64asm.JIRL {
			i.branchTo(address + uint64(distance.Imm))
		}
	}
	return i
}
