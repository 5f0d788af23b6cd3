// Package lazy puts off work that would slow the start of every command.
package lazy

import (
	"regexp"
	"sync"
	"testing"
)

// Regexp compiles a package's expression when it is first used. A command uses few of
// them, and compiling all takes 4 ms. A test compiles it at once, so that a fault shows.
func Regexp(expression string) func() *regexp.Regexp {
	compile := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
	if testing.Testing() {
		compile()
	}
	return compile
}
