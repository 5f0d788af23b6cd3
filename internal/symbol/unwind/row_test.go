package unwind

import (
	"reflect"
	"testing"
)

func TestOnlyEqualRowsAreShared(t *testing.T) {
	rows := []row{
		{}, {isSignalFrame: true}, {malformed: true}, {innermostOnly: true}, {returnColumn: 1},
		{cfa: cfaRule{register: 1}}, {cfa: cfaRule{offset: 1}},
		{rules: []rule{{how: undefined}}}, {rules: []rule{{register: 1}}}, {rules: []rule{{operand: 1}}},
		{rules: []rule{{}}}, {rules: []rule{{}, {}}},
		{cfa: cfaRule{expression: []byte{1}}}, {cfa: cfaRule{expression: []byte{2}}}, {rules: []rule{{expression: []byte{1}}}},
	}
	var set rowSet
	for _, r := range rows {
		if shared := set.share(&r); !reflect.DeepEqual(*shared, r) || shared == &r || set.share(&r) != shared {
			t.Errorf("%+v is shared as %+v", r, *shared)
		}
	}
}
