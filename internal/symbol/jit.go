package symbol

import (
	"github.com/mkgmon/mkgmon/internal/symbol/jit"
	"github.com/mkgmon/mkgmon/internal/symbol/locate"
)

type loadedJIT struct {
	layout *jit.Layout
	fault  error
}

// JITLayout returns the code that a map or jitdump file names.
func (r *Resolver) JITLayout(path string) *jit.Layout { return r.loadJIT(path).layout }

func (r *Resolver) loadJIT(path string) loadedJIT {
	loaded, _ := r.jit.Get(path, func() (loadedJIT, error) {
		code, err := readFile(path, jit.Read)
		return loadedJIT{jit.NewLayout(code), err}, nil
	})
	return loaded
}

// jitWarnings takes whether the samples were placed by their times.
func (r *Resolver) jitWarnings(path string, timed bool) []error {
	var warnings []error
	loaded := r.loadJIT(path)
	if loaded.fault != nil {
		warnings = append(warnings, &locate.FileError{Path: path, Err: loaded.fault})
	}
	if n := loaded.layout.Replaced; n > 0 && !timed {
		warnings = append(warnings, &OverlapError{path, n})
	}
	return warnings
}
