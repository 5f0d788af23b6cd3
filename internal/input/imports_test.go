package input

import (
	"errors"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestAnotherToolsProfileStandsForALog(t *testing.T) {
	const folded = "main;f 3\nmain 1\n"
	file := testenv.WriteFile(t, t.TempDir(), "stacks", []byte(folded))
	var o Options
	o.Stdin = strings.NewReader(folded)
	testenv.Equal(t, "a file and a stream", load(t, o, file, "-").Profile.Events[0].Kept().Samples, 8)

	o.Filter.Comms = []string{"absent"}
	testenv.Equal(t, "a selection that keeps nothing is warned of",
		errors.As(errors.Join(load(t, o, file).Warnings...), new(*profile.NothingSelectedError)), true)
}
