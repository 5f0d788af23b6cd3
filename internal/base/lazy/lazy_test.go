package lazy

import (
	"fmt"
	"testing"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestAFaultyExpressionFailsATestThatNeverUsesIt(t *testing.T) {
	defer func() { testenv.Contains(t, fmt.Sprint(recover()), "missing closing )") }()
	Regexp(`(`)
}
