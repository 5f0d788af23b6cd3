package unwind

import (
	"slices"

	"github.com/mkgmon/mkgmon/internal/wire"
)

// A rowSet keeps one copy of each row. A hundred thousand call sites have only
// hundreds between them, and those stay in the CPU's cache.
type rowSet struct {
	byKey map[string]*row
	key   wire.Writer
}

// share returns a lasting row that equals r.
func (s *rowSet) share(r *row) *row {
	key := &s.key
	*key = (*key)[:0]
	expression := func(code []byte) {
		key.Bool(code != nil)
		key.Text(string(code))
	}
	key.Bool(r.isSignalFrame)
	key.Bool(r.malformed)
	key.Bool(r.innermostOnly)
	key.Uint(uint64(r.returnColumn))
	key.Uint(r.cfa.register)
	key.Int(r.cfa.offset)
	expression(r.cfa.expression)
	for _, rule := range r.rules {
		*key = append(*key, byte(rule.how), rule.register)
		key.Int(rule.operand)
		expression(rule.expression)
	}
	shared := s.byKey[string(*key)]
	if shared == nil {
		if s.byKey == nil {
			s.byKey = make(map[string]*row)
		}
		shared = new(*r)
		shared.rules = slices.Clone(r.rules)
		s.byKey[string(*key)] = shared
	}
	return shared
}
