package archive

import (
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

// storedAcceptance is a file of archive format 3, whose name must never change.
const storedAcceptanceID, storedAcceptance = "a99d550e42a5c112", `{
  "labels": {},
  "event": "cpu-clock",
  "image": "[jit]",
  "function": "fn0",
  "last_good": "2024-03-07T00:00:00Z",
  "date": "2024-03-08T00:00:00Z",
  "through": "2024-03-14T00:00:00Z",
  "reason": "wider",
  "added": "2026-12-30T07:50:39.239583339Z"
}
`

func TestAStoredAcceptanceOpensUnlessItWasChanged(t *testing.T) {
	name := acceptanceName(storedAcceptanceID)
	for _, text := range []string{storedAcceptance, "\ufeff" + strings.ReplaceAll(storedAcceptance, "\n", "\r\n")} {
		c, err := decodeAcceptance(name, []byte(text))
		testenv.Check(t, err)
		testenv.Equal(t, "the function and the reason", []string{c.Function, c.Reason}, []string{"fn0", "wider"})
	}
	_, err := decodeAcceptance(name, []byte(strings.Replace(storedAcceptance, "fn0", "fn1", 1)))
	testenv.Equal(t, "a changed one is damaged", isDamage(err), true)
}
