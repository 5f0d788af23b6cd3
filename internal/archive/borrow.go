package archive

import (
	"context"
	"maps"
	"slices"

	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
)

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
