package importer

import (
	"debug/elf"
	"encoding/binary"
)

// The first bytes of x86's call instructions.
const directCall, indirectCall = 0xe8, 0xff

func (p *program) isX86() bool { return p.ELF.Machine == elf.EM_X86_64 || p.ELF.Machine == elf.EM_386 }

func (p *program) withoutThumbBit(vaddr uint64) uint64 {
	if p.ELF.Machine == elf.EM_ARM {
		return vaddr &^ 1
	}
	return vaddr
}

// callSite returns an address in an arc's call instruction, where x86 or ARM code shows that. The file has the
// return address, rounded down to two words. That may be in the function before or, after a last call, in the next.
func (p *program) callSite(from, to uint64) (vaddr uint64, ok bool) {
	const longestCall = 5
	callee, ok := p.funcAt(to)
	from, code := p.withoutThumbBit(from), make([]byte, longestCall-1+2*p.wordSize())
	if !ok || !p.read(code, from-longestCall) {
		return 0, false
	}
	for next := from; len(code) >= longestCall; next, code = next+1, code[1:] {
		if p.isCall(code[0], binary.LittleEndian.Uint32(code[1:]), uint32(next), uint32(callee.start)) {
			return next - 1, true
		}
	}
	return 0, false
}

// isCall reports whether a direct call of callee ends at next. It takes the last four bytes as a word, and the byte before.
func (p *program) isCall(before byte, word, next, callee uint32) bool {
	switch p.ELF.Machine {
	case elf.EM_AARCH64:
		return next%4 == 0 && word>>26 == 0b100101 && next-4+signed(word<<2, 28) == callee
	case elf.EM_ARM:
		return next%4 == 0 && isARMCall(word, next, callee) || next%2 == 0 && isThumbCall(word&0xffff, word>>16, next, callee)
	}
	return p.isX86() && before == directCall && next+word == callee
}

func isARMCall(word, next, callee uint32) bool {
	target := next + 4 + signed(word<<2, 26)
	if isBLX := word>>25 == 0b1111101; isBLX {
		return target+(word>>24&1)<<1 == callee
	}
	return word>>24&0xf == 0b1011 && target == callee
}

func isThumbCall(first, second, next, callee uint32) bool {
	if isBLX := second>>12&1 == 0; isBLX {
		next &^= 3
	}
	sign := first >> 10 & 1
	i1, i2 := ^(second>>13^sign)&1, ^(second>>11^sign)&1 // as ARM's manual calls them
	offset := signed(sign<<24|i1<<23|i2<<22|(first&0x3ff)<<12|(second&0x7ff)<<1, 25)
	return first>>11 == 0b11110 && second>>14 == 0b11 && next+offset == callee
}

// signed extends the sign of a value's low bits.
func signed(value uint32, bits int) uint32 { return uint32(int32(value<<(32-bits)) >> (32 - bits)) }
