package input

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/profile"
)

// Select returns the selected samples of p, which was loaded from name. If
// there are none, it returns that empty profile with a *profile.NothingSelectedError.
func Select(ctx context.Context, name string, p *profile.Profile, s profile.Selection) (*profile.Profile, error) {
	selected, err := p.Select(ctx, s)
	if err == nil {
		err = p.CheckSelected(s, selected.Events)
	}
	return selected, about(name, err)
}

// SelectEvents is Select for the wanted events alone, or all if none is named. It returns those too.
func SelectEvents(ctx context.Context, name string, p *profile.Profile, s profile.Selection, wanted []string) (*profile.Profile, []*profile.Event, error) {
	selected, err := p.Select(ctx, s)
	if err != nil {
		return nil, nil, about(name, err)
	}
	events, err := pickEvents(selected, wanted)
	if err != nil {
		return nil, nil, err
	}
	return selected, events, about(name, p.CheckSelected(s, events))
}

func about(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", name, err)
}

// pickEvents returns the events that the user named, or all. An exact name is
// not widened to the events that have it with modifiers.
func pickEvents(p *profile.Profile, wanted []string) ([]*profile.Event, error) {
	var exact, matching []*profile.Event
	var names []string
	for _, e := range p.Events {
		names = append(names, e.Name)
		if slices.Equal(wanted, []string{e.Name}) {
			exact = append(exact, e)
		} else if profile.EventMatches(wanted, e.Name) {
			matching = append(matching, e)
		}
	}
	if len(exact) > 0 {
		return exact, nil
	}
	for _, event := range wanted {
		// A list such as "a,b" is wanted both whole and in parts.
		isKnown := func(name string) bool { return profile.EventMatches([]string{event}, name) }
		if len(matching) == 0 || !strings.Contains(event, ",") && !slices.ContainsFunc(names, isKnown) {
			return nil, fmt.Errorf("the profile has no event %q; choose from: %s", event, cmp.Or(strings.Join(names, ", "), "none"))
		}
	}
	return matching, nil
}
