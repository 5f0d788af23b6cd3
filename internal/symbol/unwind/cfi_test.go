package unwind

import (
	"bytes"
	"debug/elf"
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func unhex(t testing.TB, text string) []byte {
	data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	testenv.Check(t, err)
	return data
}

// describe writes a row much as readelf does.
func describe(r *row) string {
	switch {
	case r == nil:
		return "none"
	case r.malformed:
		return "malformed"
	}
	text := fmt.Sprintf("r%d%+d", r.cfa.register, r.cfa.offset)
	if r.cfa.expression != nil {
		text = fmt.Sprintf("exp(%x)", r.cfa.expression)
	}
	for _, rule := range r.rules {
		text += fmt.Sprintf(" r%d=", rule.register) + map[how]string{
			undefined: "u", savedAtCFA: fmt.Sprintf("c%+d", rule.operand), isCFAPlus: fmt.Sprintf("v%+d", rule.operand),
			inRegister:   fmt.Sprintf("r%d", rule.operand),
			savedAtValue: fmt.Sprintf("exp(%x)", rule.expression), isValue: fmt.Sprintf("vexp(%x)", rule.expression),
		}[rule.how]
	}
	if r.isSignalFrame {
		text += " signal"
	}
	return text
}

func TestEachCallFrameInstruction(t *testing.T) {
	common := &cie{codeAlign: 2, dataAlign: -8, returnColumn: 16, initial: unhex(t, "0c0708 9001")}
	for _, c := range []struct{ name, instructions, want string }{
		{"nop, negate_ra_state, GNU_args_size", "00 2d 2e10", "r7+8 r16=c-8"},
		{"advance_loc", "44 0e10 41 0e18", "r7+16 r16=c-8"},
		{"advance_loc1, 2 and 4", "0201 030100 0402000000 0e10 0201 0e18", "r7+16 r16=c-8"},
		{"offset", "8602", "r7+8 r6=c-16 r16=c-8"},
		{"offset_extended, _sf and negative", "050302 11047f 2f0502", "r7+8 r3=c-16 r4=c+8 r5=c+16 r16=c-8"},
		{"restore", "8602 9003 c6 d0", "r7+8 r16=c-8"},
		{"restore_extended", "9003 0610", "r7+8 r16=c-8"},
		{"undefined", "0710", "r7+8 r16=u"},
		{"same_value", "0810", "r7+8"},
		{"register", "091003", "r7+8 r16=r3"},
		{"restore_state", "0e10 8602 0a 0e08 c6 0a 8303 0b 0b", "r7+16 r6=c-16 r16=c-8"},
		{"restore_state of nothing", "0b", "malformed"},
		{"too many remembered states", strings.Repeat("0a", maxRememberedStates+1), "malformed"},
		{"def_cfa", "0c0610", "r6+16 r16=c-8"},
		{"def_cfa_sf", "12067e", "r6+16 r16=c-8"},
		{"def_cfa_offset_sf", "137d", "r7+24 r16=c-8"},
		{"def_cfa_expression", "0f027708", "exp(7708) r16=c-8"},
		{"an expression that is too long", "0f8102" + strings.Repeat("96", 257), "malformed"},
		{"def_cfa_register", "0f027708 0d06", "r6+8 r16=c-8"},
		{"expression and val_expression", "1003027600 16040131", "r7+8 r3=exp(7600) r4=vexp(31) r16=c-8"},
		{"val_offset and _sf", "140301 15047f", "r7+8 r3=v-8 r4=v+8 r16=c-8"},
		{"PowerPC's link register", "11417e 090041", "r7+8 r0=r33 r16=c-8 r33=c+16"},
		{"a floating-point register", "054801 0648", "r7+8 r16=c-8"},
		{"an unknown instruction", "1c", "malformed"},
		{"one that is cut short", "0c06", "malformed"},
	} {
		var r row
		fde{cie: common, start: 0x100, size: 0x100, instructions: unhex(t, c.instructions)}.rowAt(0x108, &r)
		testenv.Equal(t, c.name, describe(&r), c.want)
	}
}

func TestAnEntryCoversOnlyItsFunction(t *testing.T) {
	for name, section := range map[string]*cfiSection{
		".debug_frame of 32 bits, with an entry of dropped code": newCFISection(unhex(t, "0c000000 ffffffff 0100 017c0e 0c0d00"+
			"0c000000 00000000 00000000 00200000"+"0c000000 00000000 00100000 20000000"), 0, false, arm.format),
		"64-bit DWARF, version 4": newCFISection(unhex(t, "ffffffff 1200000000000000 ffffffffffffffff 0400 0800 017c0e 0c0d00"+
			"ffffffff 1800000000000000 0000000000000000 0010000000000000 2000000000000000"), 0, false, amd64.format),
		"big-endian .eh_frame with a personality": newCFISection(unhex(t, "00000018 00000000 01 7a504c5200 017c0e 07 9b00000000 1b 1b 0c0d00"+
			"00000011 00000020 ffffefdc 00000020 04 00000000"), 0x2000, true, s390x.format),
	} {
		for vaddr, want := range map[uint64]bool{0x10: false, 0xfff: false, 0x1000: true, 0x101f: true, 0x1020: false} {
			_, found := section.find(vaddr)
			testenv.Equal(t, fmt.Sprintf("%s at %#x", name, vaddr), found, want)
		}
	}
}

func FuzzCFI(f *testing.F) {
	demo, err := elf.Open(testenv.Testdata("demo", "demo"))
	testenv.Check(f, err)
	defer demo.Close()
	section, err := demo.Section(".eh_frame").Data()
	testenv.Check(f, err)
	f.Add(section, make([]byte, 64), true)
	f.Add(section, bytes.Repeat([]byte{8, 0, 0, 0x70, 0, 0, 0, 0}, 8), false)

	f.Fuzz(func(t *testing.T, section, stack []byte, isEH bool) {
		for _, a := range archs {
			all := newCFISection(section, 0x200000, isEH, a.format)
			for _, s := range all.index[:min(len(all.index), 16)] {
				last := s.start + uint64(s.size) - 1
				if e, ok := all.find(last); ok {
					var r row
					e.rowAt(last, &r)
					checkCallerIsAbove(t, a, &r, stack)
				}
			}
		}
	})
}

func checkCallerIsAbove(t *testing.T, a *arch, r *row, stack []byte) {
	th := thread{arch: a, at: 0x1000, stack: stack, stackAddr: stackAddr}
	th.setRegister(a.sp, stackAddr, true)
	th.setRegister(a.fp, stackAddr+8, true)
	if th.follow(r) == Complete && !r.isSignalFrame && th.values[a.sp] < stackAddr {
		t.Errorf("the caller's frame is at %#x, below its callee's", th.values[a.sp])
	}
}
