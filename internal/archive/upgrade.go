package archive

import (
	"context"
	"maps"
	"slices"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
)

// A loan is what one copy of a night knows better than the other about an image.
type loan struct {
	to   *profile.Image
	from side
	// names means the lender's function table, and lines its source lines.
	names, lines bool
	// rival means that the borrower's names are from another build, so that its lines must go too.
	rival bool
}

// A side is an image, and its locations, in one copy.
type side struct {
	*profile.Image
	locations []profile.Location
}

// A spot is a location in terms that both copies share.
type spot struct {
	anchor image.Anchor
	offset uint64
}

func spotOf(l profile.Location) spot { return spot{l.Anchor, l.Offset} }

func (s side) linesBySpot() map[spot][]profile.Line {
	lines := make(map[spot][]profile.Line)
	for _, l := range s.locations {
		if len(l.Lines) > 0 {
			lines[spotOf(l)] = l.Lines
		}
	}
	return lines
}

// findLoans compares the images that both copies have.
func findLoans(stored, fresh *profile.Profile) (toStored, toFresh []loan, err error) {
	storedLocations, freshLocations := stored.LocationsByImage(), fresh.LocationsByImage()
	for s, f := range counterparts(stored.Images, fresh.Images) {
		older, newer := side{s, storedLocations[s]}, side{f, freshLocations[f]}
		forward, back := loan{to: s, from: newer}, loan{to: f, from: older}
		if s.Status.Found() && f.Status.Found() && s.BuildID != f.BuildID {
			// Both cannot be right. The file at a path is often a later build, so
			// the stored names give way only to those that the log vouches for.
			forward.names = f.Status == profile.Verified && s.Status != profile.Verified
			back.names, forward.rival, back.rival = !forward.names, true, true
		} else {
			lead, err := namesLead(newer, older)
			if err != nil {
				return nil, nil, err
			}
			// Functions that no sample is in are not worth writing an entry anew.
			forward.names, back.names = lead == profile.MoreLocations, lead < 0
			forward.lines, back.lines = hasMoreLines(newer, older), hasMoreLines(older, newer)
		}
		if forward.names || forward.lines {
			toStored = append(toStored, forward)
		}
		if back.names || back.lines {
			toFresh = append(toFresh, back)
		}
	}
	return toStored, toFresh, nil
}

// counterparts pairs images by path. Where a path has several builds, their IDs must agree too.
func counterparts(ours, theirs []*profile.Image) map[*profile.Image]*profile.Image {
	byPath := func(images []*profile.Image) map[string][]*profile.Image {
		groups := make(map[string][]*profile.Image)
		for _, img := range images {
			groups[img.Path] = append(groups[img.Path], img)
		}
		return groups
	}
	pairs, others := make(map[*profile.Image]*profile.Image), byPath(theirs)
	for path, builds := range byPath(ours) {
		for _, img := range builds {
			i := slices.IndexFunc(others[path], func(other *profile.Image) bool {
				return len(builds) == 1 && len(others[path]) == 1 || img.BuildID != "" && img.BuildID == other.BuildID
			})
			if i >= 0 && !img.NamesOnly && !others[path][i].NamesOnly { // made-up addresses have no counterparts
				pairs[img] = others[path][i]
			}
		}
	}
	return pairs
}

// namesLead compares the two sides' tables on the locations of both.
func namesLead(a, b side) (profile.Lead, error) {
	ours, err := a.Table()
	if err != nil {
		return 0, err
	}
	theirs, err := b.Table()
	if err != nil {
		return 0, err
	}
	return profile.CompareNames(ours, theirs, slices.Concat(a.locations, b.locations)), nil
}

// hasMoreLines reports a location of b's about which a says more.
func hasMoreLines(a, b side) bool {
	lines := a.linesBySpot()
	return slices.ContainsFunc(b.locations, func(l profile.Location) bool { return len(lines[spotOf(l)]) > len(l.Lines) })
}

// borrow returns dir with the names and lines that it is lent.
func borrow(ctx context.Context, dir profdir.Dir, loans []loan) (profdir.Dir, error) {
	if len(loans) == 0 {
		return dir, nil
	}
	p := dir.Profile
	images, locations := slices.Clone(p.Images), slices.Clone(p.Locations)
	byImage := (&profile.Profile{Locations: locations}).LocationsByImage()
	for _, l := range loans {
		img := l.image()
		images[slices.Index(p.Images, l.to)] = img
		lent, own := l.from.linesBySpot(), byImage[l.to]
		for i := range own {
			own[i].Image = img
			if lines := lent[spotOf(own[i])]; l.rival || len(lines) > len(own[i].Lines) {
				own[i].Lines = lines
			}
		}
	}
	renamed, err := p.Rename(ctx, profile.DefaultStackBudget, images, locations)
	if err != nil {
		return profdir.Dir{}, err
	}
	if slices.ContainsFunc(loans, func(l loan) bool { return l.lines }) {
		renamed.Logs = slices.Clone(renamed.Logs)
		for i := range renamed.Logs {
			renamed.Logs[i].NoLines = false
		}
	}
	return profdir.Dir{Profile: renamed, Options: dir.Options}, nil
}

// image returns the borrower's image as the loan leaves it.
func (l loan) image() *profile.Image {
	img := *l.to
	if l.names {
		img = *l.from.Image
		img.Inferred = l.to.Inferred
	}
	if l.rival {
		return &img
	}
	img.Origins = make(map[uint64]profile.Origin)
	maps.Copy(img.Origins, l.to.Origins)
	for vaddr, origin := range l.from.Origins {
		if img.Origins[vaddr].StartLine == 0 {
			img.Origins[vaddr] = origin
		}
	}
	return &img
}

// tableLoan offers an image a function table of which nothing else is known.
func tableLoan(to *profile.Image, table symtab.Loader) loan {
	from := *to
	from.Symbols, from.Origins = table, nil
	if !from.Status.Found() {
		from.Status = profile.Unverified
	}
	return loan{to: to, from: side{Image: &from}, names: true}
}

// withTables returns dir with those of the tables that name more than its own.
func withTables(ctx context.Context, dir profdir.Dir, offers []loan) (profdir.Dir, error) {
	locations := dir.Profile.LocationsByImage()
	var taken []loan
	for _, l := range offers {
		lead, err := namesLead(l.from, side{l.to, locations[l.to]})
		if err != nil {
			return profdir.Dir{}, err
		}
		if lead == profile.MoreLocations {
			taken = append(taken, l)
		}
	}
	return borrow(ctx, dir, taken)
}
