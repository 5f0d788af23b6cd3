package disasm

import (
	"bytes"
	"debug/elf"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestInstructionsAreSpelledRightOrAsBytes(t *testing.T) {
	for machine, texts := range map[elf.Machine]map[string]string{
		elf.EM_X86_64: {
			"f30f1efa": "endbr64", "c5f877": "vzeroupper", "e8fb0f0000": "callq 0x2000", "418b0424": "mov (%r12),%eax",
			"c5fd6f5c0e20": "vmovdqa 0x20(%rsi,%rcx),%ymm3", "62e16540da6007": "vpminub 0x1c0(%rax),%zmm19,%zmm20",
			"c565ef1df3320c00": "vpxor 0xc32f3(%rip),%ymm3,%ymm11",
			"62f5744858c2":     ".byte 0x62,0xf5,0x74,0x48,0x58,0xc2", // vaddph, which x86asm takes for vaddps
		},
		elf.EM_386: {"c506": "lds (%esi),%eax", "40": "inc %eax"},
		elf.EM_AARCH64: {
			"00040094": "bl 0x2000", "c1ffff54": "b.ne 0xff8", "000000b0": "adrp x0, 0x2000", "3f2303d5": "paciasp", "2000e0b8": ".byte 0x20,0x00,0xe0,0xb8",
		},
		elf.EM_ARM:       {"fe0300eb": "bl 0x2000", "80b5": ".short 0xb580", "00f0feff": ".short 0xf000,0xfffe", "1eff2fe1": "bx lr"},
		elf.EM_PPC64:     {"01100048": "bl 0x2000", "f8ff8240": "bne 0xff8", "a602087c": "mflr r0", "0000100600006038": "pla r3,0"},
		elf.EM_S390:      {"c0e500000800": "brasl %r14,0x2000", "a774fffc": "jne 0xff8", "07fe": "br %r14", "c0e5": ".byte 0xc0,0xe5"},
		elf.EM_RISCV:     {"ef100000": "jal 0x2000", "65fd": "bnez a0,0xff8", "8280": "ret"},
		elf.EM_LOONGARCH: {"00001054": "bl 0x2000"},
	} {
		for encoded, want := range texts {
			code, err := hex.DecodeString(encoded)
			testenv.Check(t, err)
			got, err := Decode(symtab.Target{Machine: machine}, nil, code, 0x1000)
			testenv.Check(t, err)
			testenv.Equal(t, encoded, got[0].Text, want)
			testenv.Equal(t, encoded+": instructions", len(got), 1)
			if strings.HasSuffix(want, " 0x2000") && !strings.HasPrefix(want, "adrp") {
				testenv.Equal(t, encoded+": target", got[0].Target, 0x2000)
			}
		}
	}
	_, err := Decode(symtab.Target{Machine: elf.EM_MIPS}, nil, nil, 0)
	testenv.Contains(t, err.Error(), "MIPS")
}

func TestARMCodeIsCutByItsMappingSymbols(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFile(t, dir, "a.s", []byte(`.syntax unified
		.arm; inARM: bne inARM; .word 0xe12fff1e
		.thumb; .thumb_func; inThumb: nop; blx inARM; bl inThumb; b.w inThumb; .short 7`))
	testenv.Run(t, dir, "clang", "--target=armv7a-linux-gnueabi", "-c", "a.s")
	testenv.Run(t, dir, "ld.lld", "-Ttext=0x20000", "-o", "app", "a.o")
	f, err := image.Open(filepath.Join(dir, "app"))
	testenv.Check(t, err)
	defer f.Close()
	code, err := f.ELF.Section(".text").Data()
	testenv.Check(t, err)
	instructions, err := Decode(symtab.Target{Machine: elf.EM_ARM}, elflayout.ReadInstructionSets(f, "linux"), code, 0x20000)
	testenv.Check(t, err)
	var got []string
	for _, i := range instructions {
		got = append(got, fmt.Sprintf("%s to %x", i.Text, i.Target))
	}
	testenv.Equal(t, "instructions", got, []string{
		"bne 0x20000 to 20000", ".word 0xe12fff1e to 0", ".short 0xbf00 to 0", ".short 0xf7ff,0xeffa to 20000",
		".short 0xf7ff,0xfffb to 20008", ".short 0xf7ff,0xbff9 to 20008", ".byte 0x07,0x00 to 0",
	})
}

// objdumpLine has an instruction's address, its bytes and its text.
var objdumpLine = regexp.MustCompile(`(?m)^ *([0-9a-f]+):\t([0-9a-f ]+)\t(.*)`)

// disputed is what is no instruction, or where objdump cuts otherwise than a processor: at a misplaced REX, and at FWAIT.
var disputed = regexp.MustCompile(`\(bad\)|\.byte|rex|%tr\d|9b `)

func TestX86LengthsAreThoseOfObjdump(t *testing.T) {
	testenv.Need(t, "objdump")
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	if !strings.Contains(testenv.Run(t, dir, "objdump", "--help"), "i386:x86-64") {
		t.Skip("this objdump does not know x86")
	}
	starts := strings.Split(",,\x0f,\x66,\x66\x0f,\xf2\x0f,\xf3\x0f,\x67,\x48,\xc5,\xc4\xe2,\xc4\xe3,\x62\xf1,\x62\xf5,\x0f\x38,\x66\x0f\x3a,\x8f\xe8", ",")
	var code []byte
	for range 6000 {
		code = append(code, starts[random.IntN(len(starts))]...)
		for range 7 {
			code = append(code, byte(random.Uint32()))
		}
	}
	testenv.WriteFile(t, dir, "code", code)
	for mode, machine := range map[x86Mode]string{32: "i386", 64: "i386:x86-64"} {
		listing, compared := testenv.Run(t, dir, "objdump", "-Dz", "-b", "binary", "-m", machine, "--insn-width=15", "code"), 0
		for _, line := range objdumpLine.FindAllStringSubmatch(listing, -1) {
			at, err := strconv.ParseUint(line[1], 16, 64)
			testenv.Check(t, err)
			if disputed.MatchString(line[2]+line[3]) || mode == 64 && strings.Contains(line[2], "d5 ") { // REX2, in newer binutils
				continue
			}
			compared++
			if got := mode.next(code[at:], at); len(got.Bytes) != len(strings.Fields(line[2])) {
				t.Errorf("%s: % x, for %s", machine, got.Bytes, line[0])
			}
		}
		if compared < 10_000 {
			t.Errorf("%s: only %d instructions were compared", machine, compared)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\xc5\xfd\x6f\x5c\x0e\x20\x62\xe1\x65\x40\xda\x60\x07\x66\x0f\x3a\x63\x04\x16\x1a\xc4\xe2\xf8\xf3\xc8\xe8"))
	f.Fuzz(func(t *testing.T, code []byte) {
		for _, machine := range []elf.Machine{elf.EM_X86_64, elf.EM_386, elf.EM_AARCH64, elf.EM_ARM, elf.EM_PPC64, elf.EM_S390, elf.EM_RISCV, elf.EM_LOONGARCH} {
			instructions, err := Decode(symtab.Target{Machine: machine}, nil, code, 0)
			testenv.Check(t, err)
			var covered []byte
			for _, i := range instructions {
				if i.Address != uint64(len(covered)) || i.Text == "" {
					t.Fatalf("%v: %+v follows %d bytes", machine, i, len(covered))
				}
				covered = append(covered, i.Bytes...)
			}
			if !bytes.Equal(covered, code) {
				t.Fatalf("%v: the instructions are % x", machine, covered)
			}
		}
	})
}
