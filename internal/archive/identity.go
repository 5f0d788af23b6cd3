package archive

import (
	"crypto/sha256"
	"fmt"
	"hash"
	"io"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
)

// identify returns a night's ID, and the ID that it would have had with or
// without source lines. A night is stored under whichever came first.
//
// An ID hashes what the logs and the user's choices decide, and nothing that
// depends on the binaries or on a format: no names, no build IDs, no unwound
// callers, no timeline. The text that is hashed must never change, or nights
// that are stored would be added a second time.
func identify(e Entry, dir profdir.Dir) (id, alternate string, err error) {
	p, o := dir.Profile, dir.Options
	noLines := slices.ContainsFunc(p.Logs, func(l profile.Log) bool { return l.NoLines })
	start := func(noLines bool) hash.Hash {
		h := sha256.New()
		fmt.Fprintln(h, e.Date.Unix(), e.Labels.key(), e.Complete, noLines, o.CountSamples, o.BSD, o.WideCounters)
		return h
	}
	idHash, alternateHash := start(noLines), start(!noLines)
	for _, event := range p.Events {
		if err := hashEvent(io.MultiWriter(idHash, alternateHash), p, event); err != nil {
			return "", "", err
		}
	}
	return fmt.Sprintf("%.8x", idHash.Sum(nil)), fmt.Sprintf("%.8x", alternateHash.Sum(nil)), nil
}

func hashEvent(w io.Writer, p *profile.Profile, event *profile.Event) error {
	sampled, byName := make([]string, 0, len(event.Self)), make(map[*profile.Function]profile.Cost)
	for _, self := range event.Self {
		l := &p.Locations[self.Location]
		if l.Image != nil && l.Image.NamesOnly { // whose names are what the input decides
			self.Add(byName[l.Func])
			byName[l.Func] = self.Cost
		} else {
			sampled = append(sampled, fmt.Sprintf("%q %s %d %d %s", l.Func.ImagePath(), l.Reason, l.Anchor, l.Offset, formatCost(self.Cost)))
		}
	}
	for f, cost := range byName {
		sampled = append(sampled, fmt.Sprintf("%q %q %s", f.Image.Path, f.Name, formatCost(cost)))
	}
	for _, call := range event.Calls {
		sampled = append(sampled, fmt.Sprintf("%d %d %d", p.Locations[call.From].Offset, p.Locations[call.To].Offset, call.Count))
	}
	slices.Sort(sampled)
	comms, byComm := hashedComms(p), make(map[string]uint64)
	if err := event.EachStack(func(s profile.Stack) { byComm[comms[s.Comm]] += s.Samples }); err != nil {
		return err
	}
	_, err := fmt.Fprintln(w, event.Name, event.Unit, formatCost(event.Filtered), sampled, byComm)
	return err
}

// hashedComms leaves out the thread of FreeBSD's PROCESS{THREAD}, which IDs never had.
func hashedComms(p *profile.Profile) []string {
	if !slices.ContainsFunc(p.Logs, func(l profile.Log) bool { return l.Kind == "pmclog" }) {
		return p.Comms
	}
	comms := slices.Clone(p.Comms)
	for i, comm := range comms {
		if strings.HasSuffix(comm, "}") {
			comms[i], _, _ = strings.Cut(comm, "{")
		}
	}
	return comms
}

func formatCost(c profile.Cost) string { return fmt.Sprintf("{%d %d}", c.Samples, c.Weight) }
