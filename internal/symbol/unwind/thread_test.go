package unwind

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// threadWith returns a thread at 0x1000 that has some words on its stack, and fp in its frame pointer.
func threadWith(a *arch, fp uint64, words ...uint64) *thread {
	th := &thread{arch: a, at: 0x1000, stack: make([]byte, len(words)*int(a.wordSize)), stackAddr: stackAddr}
	for i, word := range words {
		a.order.Put(th.stack[i*int(a.wordSize):], int(a.wordSize), word)
	}
	th.setRegister(a.sp, stackAddr, true)
	th.setRegister(a.fp, fp, true)
	return th
}

func TestEachRuleGivesTheCallersRegister(t *testing.T) {
	const unknown, register = 0, 3
	for name, c := range map[string]struct {
		rule rule
		want uint64
	}{
		"saved":                   {rule{how: savedAtCFA, operand: -16}, 0xaa},
		"saved, but popped":       {rule{how: savedAtCFA, operand: -24}, 0x33},
		"saved past the copy":     {rule{how: savedAtCFA, operand: 64}, unknown},
		"the CFA plus":            {rule{how: isCFAPlus, operand: 8}, stackAddr + 24},
		"in a register":           {rule{how: inRegister, operand: 6}, 0x66},
		"in an unknown register":  {rule{how: inRegister, operand: 9}, unknown},
		"undefined":               {rule{how: undefined}, unknown},
		"saved at an expression":  {rule{how: savedAtValue, expression: unhex(t, "40 1c")}, 0xaa},
		"the value of expression": {rule{how: isValue, expression: unhex(t, "40 1c")}, stackAddr},
	} {
		th := threadWith(&amd64, 0x66, 0xaa, 0x2000)
		th.setRegister(register, 0x33, true)
		c.rule.register = register
		r := row{cfa: cfaRule{register: 7, offset: 16}, returnColumn: 16, rules: []rule{c.rule, amd64.entry.rules[0]}}
		testenv.Equal(t, name, th.follow(&r), Complete)
		got, known := th.register(register)
		testenv.Equal(t, name, known, c.want != unknown)
		testenv.Equal(t, name, known && got != c.want, false)
		testenv.Equal(t, name, []uint64{th.at, th.values[th.sp]}, []uint64{0x2000, stackAddr + 16})
	}
}

func TestARowThatMakesNoProgressIsBad(t *testing.T) {
	for name, r := range map[string]row{
		"an unchanged link register": {cfa: cfaRule{register: 31, offset: 16}, returnColumn: 30},
		"a frame further down":       {cfa: cfaRule{register: 31, offset: -16}, returnColumn: 29},
		"an unknown base":            {cfa: cfaRule{register: 9}, returnColumn: 29},
	} {
		th := threadWith(&arm64, 0x2000)
		th.setRegister(30, th.at, true)
		testenv.Equal(t, name, th.follow(&r), BadData)
	}
}

func TestASignatureIsRemovedFromAReturnAddress(t *testing.T) {
	th := threadWith(&arm64, 0)
	th.setRegister(30, 0x3a<<48|0x2000, true)
	testenv.Equal(t, "cause", th.follow(&arm64.entry), Complete)
	testenv.Equal(t, "caller", th.at, 0x2000)
}

func TestFramePointersHaveTheLayoutOfTheirArchitecture(t *testing.T) {
	for name, c := range map[string]struct {
		th   *thread
		want string
	}{
		"x86-64":             {threadWith(&amd64, stackAddr+8, 0, 0xf0, 0x2000), "0x2000 24"},
		"i386":               {threadWith(&i386, stackAddr+4, 0, 0xf0, 0x2000), "0x2000 12"},
		"RISC-V":             {threadWith(&riscv64, stackAddr+24, 0, 0xf0, 0x2000), "0x2000 24"},
		"PowerPC":            {threadWith(&ppc64, 0, stackAddr+8, 0, 0, 0x2000), "0x2000 8"},
		"the outermost":      {threadWith(&amd64, 0), "0x0 0"},
		"the last back link": {threadWith(&ppc64, 0, 0), "0x0 0"},
		"below the stack":    {threadWith(&amd64, stackAddr-16, 0, 0), string(NoData)},
		"Thumb has none":     {threadWith(&arm, stackAddr, 0xf0, 0x2000), string(NoData)},
	} {
		got := string(c.th.followFramePointer())
		if got == "" {
			got = fmt.Sprintf("%#x %d", c.th.at, c.th.values[c.th.sp]-stackAddr)
		}
		testenv.Equal(t, name, got, c.want)
	}
}

func TestEachOperationOfAnExpression(t *testing.T) {
	const bad = -99
	for expression, want := range map[string]int64{
		"08ff": 255, "09ff": -1, "0a3412": 0x1234, "0dfeffffff": -2, "108001": 128, "117f": -1, "35": 5,
		"7602": 0x68, "7708 06": 0xbb, "33 12 22": 6, "33 34 13": 3, "33 2304": 7,
		"36 33 1a": 2, "36 33 1c": 3, "36 33 1e": 18, "36 33 21": 7, "36 33 24": 48, "36 31 25": 3,
		"33 33 29": 1, "33 33 2a": 1, "33 33 2b": 0, "33 33 2c": 1, "117f 33 2d": 1,
		"": bad, "22": bad, "31 22": bad, "31 31 2f": bad, "7900": bad, "30 06": bad, strings.Repeat("31", maxOperands+1): bad,
	} {
		got, cause := threadWith(&amd64, 0x66, 0xaa, 0xbb).evaluate(unhex(t, expression))
		if cause != Complete {
			got = 1<<64 + bad
		}
		testenv.Equal(t, expression, int64(got), want)
	}
}
