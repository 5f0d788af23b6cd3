package profile

import (
	"cmp"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/mkgmon/mkgmon/internal/profile/stacksort"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
)

// Restore returns the Profile whose stored parts a codec has read: all that a
// Draft has, and each event's Stacks and Samples. It fails unless they are in
// canonical order, and works out the rest. describe adds the source lines and
// origins, while the stacks are counted.
func Restore(stored Profile, locate symtab.Locator, describe func(*Profile) error) (*Profile, error) {
	p := &stored
	if !p.isInOrder() {
		return nil, errors.New("its tables are out of order")
	}
	var group errgroup.Group
	group.Go(func() error {
		if err := describe(p); err != nil {
			return err
		}
		return p.bind(locate)
	})
	group.Go(p.countStacks)
	if err := group.Wait(); err != nil {
		return nil, err
	}
	p.bindOrigins()
	return p, nil
}

func (p *Profile) isInOrder() bool {
	for i := 1; i < len(p.Locations); i++ {
		if a, b := &p.Locations[i-1], &p.Locations[i]; a.Image == b.Image && compareAddresses(a, b) >= 0 {
			return false
		}
	}
	return ascends(p.Comms, cmp.Compare) && ascends(p.Events, compareEvents) &&
		(p.Timeline == nil || ascends(p.Timeline.Threads, compareThreads))
}

func ascends[T any](values []T, compare func(a, b T) int) bool {
	for i := 1; i < len(values); i++ {
		if compare(values[i-1], values[i]) >= 0 {
			return false
		}
	}
	return true
}

func (p *Profile) countStacks() error {
	self := make([]stacksort.Count, len(p.Locations))
	for _, e := range p.Events {
		if e.Stacks == nil {
			continue
		}
		err := e.EachStack(func(s Stack) {
			self[s.Leaf()].Add(stacksort.Count(s.Cost))
			e.StackCount++
		})
		if err != nil {
			return fmt.Errorf("stacks of %s: %w", e.Name, err)
		}
		e.Self = selfCosts(self)
		clear(self)
	}
	return nil
}
