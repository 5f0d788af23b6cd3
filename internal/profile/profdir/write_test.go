package profdir

import (
	"testing"

	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestAProfileOfNamesAloneIsStoredAndAddsUpAgain(t *testing.T) {
	dir := t.TempDir()
	_, err := Target{Path: dir}.Write(t.Context(), Dir{Profile: profiletest.Names(t, "main;work", "main;work", "main", "main;")})
	testenv.Check(t, err)
	back, err := Open(dir)
	testenv.Check(t, err)
	sum, err := profile.Merge(t.Context(), profile.DefaultStackBudget, back.Profile, profiletest.Names(t, "main;alloc", "main;work"))
	testenv.Check(t, err)
	testenv.Equal(t, "images", len(sum.Images), 1)
	testenv.Equal(t, "stacks", profiletest.Folded(t, sum), map[string]uint64{"main;work": 3, "main": 1, "main;alloc": 1, "main;[unknown]": 1})
	testenv.Equal(t, "gprof", testenv.GprofCounts(t, dir+"/symbols/app.sym", dir+"/samples/app.gmon"), map[string]uint64{"work": 2, "main": 1, "[unknown]": 1})
}
