// Command mkgmon turns Linux perf.data files and FreeBSD hwpmc logs into
// gmon.out files for gprof, and archives them.
package main

import (
	"os"

	"github.com/mkgmon/mkgmon/internal/cli"
)

func main() { os.Exit(cli.Main()) }
