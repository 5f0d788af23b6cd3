package cli

import (
	"context"
	"strings"
	"testing"

	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestAnInterruptedCommandSaysWhatItChanged(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	for want, changes := range map[string]archive.Changes{
		"nothing that was stored has changed":                                 {},
		"storing 1 entry, removing 2, and writing or removing 3 other files ": {EntriesStored: 1, EntriesRemoved: 2, OtherFiles: 3},
		"; 2 unconfirmed changes may have taken effect":                       {Unconfirmed: 2},
	} {
		var stderr strings.Builder
		testenv.Equal(t, "status", exitStatus(ctx, &console{stderr: &stderr}, changes, ctx.Err()), statusFailed)
		testenv.Contains(t, stderr.String(), want)
	}
}
