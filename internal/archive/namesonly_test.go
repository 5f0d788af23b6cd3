package archive

import (
	"testing"

	"github.com/mkgmon/mkgmon/internal/profile/profdir"
	"github.com/mkgmon/mkgmon/internal/testkit/profiletest"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestNightsOfNamesAloneAreToldApartByTheirNames(t *testing.T) {
	p := inFolder(t)
	add := func(stacks ...string) Addition {
		return p.add(Night{Dir: profdir.Dir{Profile: profiletest.Names(t, stacks...)}, Date: date(1)})
	}
	first := add("b;f")
	testenv.Equal(t, "another function is new", add("b;g").IsNew, true)
	testenv.Equal(t, "a retry", add("b;f"), Addition{Entry: first.Entry})
	deeper := add("a;b;f")
	testenv.Equal(t, "gained", deeper.Gained, []Respect{Stacks})
	testenv.Equal(t, "stacks", profiletest.Folded(t, p.profile(deeper.Entry).Profile), map[string]uint64{"a;b;f": 1})
}
