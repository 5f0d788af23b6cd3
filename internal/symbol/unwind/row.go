package unwind

import (
	"slices"

	"github.com/mkgmon/mkgmon/internal/base/wire"
)

// A how says where a register of the caller is.
type how uint8

const (
	unchanged    how = iota
	undefined        // for the return address, this is the outermost frame
	savedAtCFA       // in memory, at the CFA plus operand
	isCFAPlus        // the CFA plus operand
	inRegister       // register operand
	savedAtValue     // in memory, where expression says
	isValue          // what expression says
)

type rule struct {
	how        how
	register   uint8
	operand    int64
	expression []byte
}

// A cfaRule gives the canonical frame address (CFA), which on most architectures
// is the caller's stack pointer.
type cfaRule struct {
	register   uint64
	offset     int64
	expression []byte
}

// A row says how to reach the caller from one instruction.
type row struct {
	cfa           cfaRule
	rules         []rule // of the registers that are not unchanged
	returnColumn  uint8
	isSignalFrame bool
	malformed     bool
	// innermostOnly marks a row that was inferred, and holds only where the code was interrupted.
	innermostOnly bool
}

// returnRegister returns the register that has the return address, unless that is
// in memory or unknown.
func (r *row) returnRegister() (uint64, bool) {
	i := slices.IndexFunc(r.rules, func(rule rule) bool { return rule.register == r.returnColumn })
	if i < 0 {
		return uint64(r.returnColumn), true
	}
	return uint64(r.rules[i].operand), r.rules[i].how == inRegister
}

// describesCall reports whether r is the usable row of a function that was called. r may be nil.
func (r *row) describesCall() bool { return r != nil && !r.malformed && !r.isSignalFrame }

// savedAt returns the offset from the CFA at which a register is saved.
func (r *row) savedAt(register uint8) (int64, bool) {
	i := slices.IndexFunc(r.rules, func(rule rule) bool { return rule.register == register && rule.how == savedAtCFA })
	if i < 0 {
		return 0, false
	}
	return r.rules[i].operand, true
}

// A rowSet keeps one copy of each row. A hundred thousand call sites have only
// hundreds between them, and those stay in the CPU's cache.
type rowSet struct {
	byKey map[string]*row
	key   wire.Writer
	bytes int // roughly
}

// share returns a lasting row that equals r.
func (s *rowSet) share(r *row) *row {
	s.key = s.key[:0]
	s.key.Bool(r.isSignalFrame)
	s.key.Bool(r.malformed)
	s.key.Bool(r.innermostOnly)
	s.key.Uint(uint64(r.returnColumn))
	s.key.Uint(r.cfa.register)
	s.key.Int(r.cfa.offset)
	s.key.Text(string(r.cfa.expression))
	for _, rule := range r.rules {
		s.key = append(s.key, byte(rule.how), rule.register)
		s.key.Int(rule.operand)
		s.key.Text(string(rule.expression))
	}
	shared := s.byKey[string(s.key)]
	if shared == nil {
		if s.byKey == nil {
			s.byKey = make(map[string]*row)
		}
		shared = s.keep(r)
		s.byKey[string(s.key)] = shared
	}
	return shared
}

// keep copies the expressions too, since they would hold a whole section in memory.
func (s *rowSet) keep(r *row) *row {
	const rowBytes = 512
	kept := *r
	kept.rules, kept.cfa.expression = slices.Clone(r.rules), slices.Clone(r.cfa.expression)
	for i, rule := range r.rules {
		kept.rules[i].expression = slices.Clone(rule.expression)
	}
	s.bytes += rowBytes + 2*len(s.key)
	return &kept
}
