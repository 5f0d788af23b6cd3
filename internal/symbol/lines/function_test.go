package lines

import (
	"testing"

	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestStrayLinesDoNotSplitAFunction(t *testing.T) {
	lines := []*profile.Line{
		{File: "/s/move.h", Number: 9}, {File: "/s/move.h"}, {File: "/s/move.h"},
		{File: "/s/sort.h", Number: 4}, {File: "/s/sort.h", Number: 5},
	}
	inferFile(lines)
	for _, l := range lines {
		testenv.Equal(t, "file", l.Origin.File, "/s/sort.h")
	}
}
