package cli

import (
	"math"
	"runtime/debug"
	"testing"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestACommandRaisesOnlyAnAllowanceThatMkgmonSet(t *testing.T) {
	const raised = 1 << 40
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(math.MaxInt64))
	defer allowance.Store(0)

	raiseAllowance(raised) // as under the user's GOGC
	testenv.Equal(t, "the user's limit", debug.SetMemoryLimit(-1), math.MaxInt64)
	allowance.Store(usualAllowance)
	raiseAllowance(raised)
	testenv.Equal(t, "the raised limit", debug.SetMemoryLimit(-1), raised)
}
