package stage

import (
	"errors"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mkgmon/mkgmon/internal/testkit/testenv"
)

func TestNoUpdateThatSucceedsIsLost(t *testing.T) {
	out := t.TempDir() + "/out"
	put(t, out, files{"a": "", "notes": "mine"})
	update := func() error {
		basis, err := os.ReadFile(out + "/a")
		if err != nil {
			return err
		}
		fill := func(dir string) error { return os.WriteFile(dir+"/a", append(basis, '+'), 0o600) }
		return Dir(t.Context(), out, "a", fill, func(dir string) ([]string, error) {
			if now, _ := os.ReadFile(dir + "/a"); len(now) != len(basis) {
				return []string{"a"}, errors.New("changed")
			}
			time.Sleep(time.Millisecond) // for another to come between the check and the swap
			return []string{"a"}, nil
		})
	}
	var running sync.WaitGroup
	var succeeded atomic.Int32
	for range 4 {
		running.Go(func() {
			for range 5 {
				if update() == nil {
					succeeded.Add(1)
				}
			}
		})
	}
	running.Wait()
	testenv.Equal(t, "files", testenv.Tree(t, out), files{"a": strings.Repeat("+", max(1, int(succeeded.Load()))), "notes": "mine"})
}
