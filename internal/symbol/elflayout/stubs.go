package elflayout

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"math/bits"
	"strings"

	"github.com/mkgmon/mkgmon/image"
)

// A Stub is code in a PLT that jumps through the slot at an address. Reading the
// code is right for every linker, whereas the stubs' order and size are not.
type Stub struct {
	Vaddr, Size, Slot uint64
	// Frameless is how many of its bytes run with nothing pushed.
	Frameless uint64
}

// Stubs returns those of f, by section and then by address.
func Stubs(f *image.File) ([]Stub, error) {
	var stubs []Stub
	for _, s := range f.ELF.Sections {
		if !strings.HasPrefix(s.Name, ".plt") && s.Name != ".iplt" {
			continue
		}
		code, err := Data(f, s)
		if err != nil {
			return nil, err
		}
		switch f.ELF.Machine {
		case elf.EM_X86_64:
			stubs = append(stubs, x86Stubs(s.Addr, code, amd64Slot)...)
		case elf.EM_386:
			stubs = append(stubs, x86Stubs(s.Addr, code, i386SlotFrom(gotAddress(f)))...)
		case elf.EM_AARCH64:
			stubs = append(stubs, arm64Stubs(s.Addr, code)...)
		case elf.EM_ARM:
			stubs = append(stubs, armStubs(s.Addr, code)...)
		case elf.EM_RISCV:
			stubs = append(stubs, riscvStubs(s.Addr, code)...)
		case elf.EM_S390:
			stubs = append(stubs, s390Stubs(s.Addr, code)...)
		}
	}
	return stubs, nil
}

// A slotReader decodes the instruction that reads a slot. Its size is 0 for any other.
type slotReader func(code []byte, vaddr uint64) (slot uint64, size int)

// x86Preludes may come before that instruction, in this order.
var x86Preludes = []struct {
	opcode  string
	operand int
}{
	{"\xf3\x0f\x1e", 1},          // endbr
	{"\x41\xbb", 4}, {"\xb9", 4}, // mold puts the stub's number in a register
	{"\xf2", 0}, // bnd
}

func x86Stubs(addr uint64, code []byte, readSlot slotReader) []Stub {
	const alignment, usualSize = 8, 16
	var stubs []Stub
	for start := 0; start < len(code); start += alignment {
		at := start
		for _, p := range x86Preludes {
			if bytes.HasPrefix(code[at:], []byte(p.opcode)) {
				at = min(at+len(p.opcode)+p.operand, len(code))
			}
		}
		slot, size := readSlot(code[at:], addr+uint64(at))
		if size == 0 {
			continue
		}
		found := Stub{Vaddr: addr + uint64(start), Size: uint64(min(usualSize, len(code)-start)), Slot: slot}
		used := at + size - start
		found.Frameless = uint64(used) + 1 // the push of a lazy stub has not run when the CPU is at it
		if n := len(stubs); n > 0 {
			stubs[n-1].Size = min(stubs[n-1].Size, found.Vaddr-stubs[n-1].Vaddr)
		}
		stubs = append(stubs, found)
		start += (used - 1) / alignment * alignment
	}
	return stubs
}

const (
	jumpViaAddress = "\xff\x25"
	jumpViaEBX     = "\xff\xa3"
	loadR11        = "\x4c\x8b\x1d" // for a retpoline
)

func operandOf(code []byte, opcode string) (operand uint32, size int) {
	if len(code) < len(opcode)+4 || string(code[:len(opcode)]) != opcode {
		return 0, 0
	}
	return binary.LittleEndian.Uint32(code[len(opcode):]), len(opcode) + 4
}

func amd64Slot(code []byte, vaddr uint64) (slot uint64, size int) {
	distance, size := operandOf(code, jumpViaAddress)
	if size == 0 {
		distance, size = operandOf(code, loadR11)
	}
	return vaddr + uint64(size) + uint64(int32(distance)), size
}

func i386SlotFrom(got uint64) slotReader {
	return func(code []byte, _ uint64) (uint64, int) {
		if slot, size := operandOf(code, jumpViaAddress); size > 0 {
			return uint64(slot), size
		}
		distance, size := operandOf(code, jumpViaEBX)
		return uint64(uint32(got) + distance), size
	}
}

// gotAddress returns what position-independent i386 code keeps in EBX.
func gotAddress(f *image.File) uint64 {
	names := []string{".got.plt", ".got"}
	comment, _ := Data(f, f.ELF.Section(".comment"))
	if bytes.Contains(comment, []byte("mold ")) {
		names = names[1:]
	}
	for _, name := range names {
		if s := f.ELF.Section(name); s != nil {
			return s.Addr
		}
	}
	return 0
}

// arm64Stubs finds "adrp x16, page; ldr x17, [x16, offset]", and on to "br x17".
func arm64Stubs(addr uint64, code []byte) []Stub {
	const bti, branch, longest = 0xd503245f, 0xd61f0220, 20
	word := func(at int) uint32 { return binary.LittleEndian.Uint32(code[at:]) }
	var stubs []Stub
	for at := 0; at+8 <= len(code); at += 4 {
		adrp, ldr := word(at), word(at+4)
		if adrp&0x9f00001f != 0x90000010 || ldr&0xffc003ff != 0xf9400211 {
			continue
		}
		start, end := at, at+8
		for end-at < longest && end+4 <= len(code) && word(end-4) != branch {
			end += 4
		}
		if at >= 4 && word(at-4) == bti {
			start -= 4
		}
		pages := int64(int32((adrp>>5<<2|adrp>>29&3)<<11) >> 11)
		found := Stub{Vaddr: addr + uint64(start), Size: uint64(end - start), Frameless: uint64(end - start)}
		found.Slot = (addr+uint64(at))&^0xfff + uint64(pages<<12) + uint64(ldr>>10&0xfff)*8
		// The code that all lazy stubs go to looks the same, but follows a push.
		isPush := at >= 4 && word(at-4) == 0xa9bf7bf0
		if !isPush {
			stubs = append(stubs, found)
		}
	}
	return stubs
}

// armStubs finds the stubs in the ARM instruction set.
func armStubs(addr uint64, code []byte) []Stub {
	var stubs []Stub
	for at := 0; at < len(code); at += 4 {
		if distance, size := armSlotDistance(code[at:]); size > 0 {
			vaddr := addr + uint64(at)
			stubs = append(stubs, Stub{Vaddr: vaddr, Size: size, Frameless: size, Slot: uint64(uint32(vaddr) + distance)})
		}
	}
	return stubs
}

// armSlotDistance returns a size of 0 unless code starts with a stub.
func armSlotDistance(code []byte) (distance uint32, size uint64) {
	const (
		pcAhead                     = 8
		operand                     = 0xfff
		addToPC, addToIP, jumpViaIP = 0xe28fc000, 0xe28cc000, 0xe5bcf000
		loadDistance                = "\x04\xc0\x9f\xe5\x0f\xc0\x8c\xe0\x00\xf0\x9c\xe5" // ldr ip, [pc, 4]; add ip, ip, pc; ldr pc, [ip]
		longest                     = 16
	)
	if literal, n := operandOf(code, loadDistance); n > 0 {
		return literal + 4 + pcAhead, longest
	}
	distance = pcAhead
	for at := 0; at+4 <= min(len(code), longest); at += 4 {
		word := binary.LittleEndian.Uint32(code[at:])
		switch opcode := word &^ operand; {
		case at == 0 && opcode == addToPC, at > 0 && opcode == addToIP:
			distance += bits.RotateLeft32(word&0xff, -2*int(word>>8&0xf))
		case at > 0 && opcode == jumpViaIP:
			return distance + word&operand, uint64(at + 4)
		default:
			return 0, 0
		}
	}
	return 0, 0
}

// riscvStubs finds "auipc t3, upper; ld t3, lower(t3)", or lw, which the ABI prescribes.
func riscvStubs(addr uint64, code []byte) []Stub {
	const size = 16
	var stubs []Stub
	for at := 0; at+size <= len(code); at += 4 {
		auipc, load := binary.LittleEndian.Uint32(code[at:]), binary.LittleEndian.Uint32(code[at+4:])
		if auipc&0xfff == 0xe17 && load&0xfefff == 0xe2e03 {
			vaddr, distance := addr+uint64(at), int32(auipc&^0xfff)+int32(load)>>20
			stubs = append(stubs, Stub{Vaddr: vaddr, Size: size, Frameless: size, Slot: vaddr + uint64(distance)})
		}
	}
	return stubs
}

// s390Stubs finds "larl %r1, slot; lg %r1, 0(%r1); br %r1". The rest of a stub is for lazy binding.
func s390Stubs(addr uint64, code []byte) []Stub {
	const size, loadAddress, loadAndJump = 32, "\xc0\x10", "\xe3\x10\x10\x00\x00\x04\x07\xf1"
	var stubs []Stub
	for at := 0; at+size <= len(code); at += size / 2 {
		if stub := code[at:]; string(stub[:2]) == loadAddress && string(stub[6:14]) == loadAndJump {
			vaddr, halfwords := addr+uint64(at), int64(int32(binary.BigEndian.Uint32(stub[2:])))
			stubs = append(stubs, Stub{Vaddr: vaddr, Size: size, Frameless: size, Slot: vaddr + uint64(2*halfwords)})
		}
	}
	return stubs
}
