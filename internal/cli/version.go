package cli

import (
	"cmp"
	"fmt"
	"runtime/debug"
)

// The release build sets these with -ldflags=-X.
var releaseVersion, releaseCommit string

// version falls back on what the go command recorded in the binary.
func version() string {
	number, commit := releaseVersion, releaseCommit
	if info, ok := debug.ReadBuildInfo(); ok {
		number = cmp.Or(number, info.Main.Version)
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				commit = cmp.Or(commit, setting.Value)
			}
		}
	}
	if commit == "" {
		return number
	}
	return fmt.Sprintf("%s (commit %s)", number, commit)
}
