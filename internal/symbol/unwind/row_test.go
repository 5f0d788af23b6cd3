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
	}
	var set rowSet
	for _, r := range rows {
		if shared := set.share(&r); !reflect.DeepEqual(*shared, r) || shared == &r || set.share(&r) != shared {
			t.Errorf("%+v is shared as %+v", r, *shared)
		}
	}
}

func TestSharingARowDoesNotCopyItsExpressions(t *testing.T) {
	long := make([]byte, 1<<20)
	var set rowSet
	for _, r := range []row{{}, {cfa: cfaRule{expression: long}}, {rules: []rule{{}}}, {rules: []rule{{expression: long}}}} {
		if shared := set.share(&r); !reflect.DeepEqual(*shared, r) || cap(set.key) >= len(long) {
			t.Errorf("a row was changed, or its key took %d bytes", cap(set.key))
		}
	}
}
