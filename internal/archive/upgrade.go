package archive

import (
	"context"
	"maps"
	"os"
	"slices"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
)

// An upgrade gives an image the better names or lines that another copy of the night has.
type upgrade struct {
	to   *profile.Image
	from imageCopy
	// names takes from's function table, and lines its source lines.
	names, lines bool
	// isOtherBuild reports that to's names are from another build, so its lines are replaced too.
	isOtherBuild bool
}

// An imageCopy is an image and its locations in one copy of a night.
type imageCopy struct {
	*profile.Image
	locations []profile.Location
}

// An address identifies a location in both copies.
type address struct {
	anchor image.Anchor
	offset uint64
}

func addressOf(l profile.Location) address { return address{l.Anchor, l.Offset} }

func (s imageCopy) linesByAddress() map[address][]profile.Line {
	lines := make(map[address][]profile.Line)
	for _, l := range s.locations {
		if len(l.Lines) > 0 {
			lines[addressOf(l)] = l.Lines
		}
	}
	return lines
}

// findUpgrades compares the images that both copies have.
func findUpgrades(storedDir profdir.Dir, fresh *profile.Profile) (toStored, toFresh []upgrade, err error) {
	stored := storedDir.Profile
	storedLocations, freshLocations := stored.LocationsByImage(), fresh.LocationsByImage()
	for s, f := range counterparts(stored.Images, fresh.Images) {
		older, newer := imageCopy{s, storedLocations[s]}, imageCopy{f, freshLocations[f]}
		forward, back := upgrade{to: s, from: newer}, upgrade{to: f, from: older}
		if s.Status.Found() && f.Status.Found() && s.BuildID != f.BuildID {
			// Both cannot be right. The file at a path is often a later build, so the stored
			// names stay, unless the log's build ID verifies the others or they are the wrong machine's.
			forward.names = s.Status != profile.Verified && (f.Status == profile.Verified || isFromWrongMachine(s, stored.Logs, storedDir.Format()))
			back.names, forward.isOtherBuild, back.isOtherBuild = !forward.names, true, true
		} else {
			lead, err := compareNames(newer, older)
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

// isFromWrongMachine reports names that another host's log got from this machine's
// file at the same path. Profiles up to format 2 were given those without a build ID.
func isFromWrongMachine(img *profile.Image, logs []profile.Log, format int) bool {
	host, _ := os.Hostname() // without one, no log is this host's
	if format > 2 || slices.ContainsFunc(logs, func(l profile.Log) bool { return l.Host == "" || l.Host == host }) {
		return false
	}
	file, err := image.Open(img.Path)
	if err != nil {
		return false
	}
	defer file.Close()
	return file.BuildID == img.BuildID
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

// compareNames compares two copies' tables on the locations of both.
func compareNames(a, b imageCopy) (profile.Lead, error) {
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
func hasMoreLines(a, b imageCopy) bool {
	lines := a.linesByAddress()
	return slices.ContainsFunc(b.locations, func(l profile.Location) bool { return len(lines[addressOf(l)]) > len(l.Lines) })
}

// applyUpgrades returns dir with the upgrades' names and lines.
func applyUpgrades(ctx context.Context, dir profdir.Dir, upgrades []upgrade) (profdir.Dir, error) {
	if len(upgrades) == 0 {
		return dir, nil
	}
	p := dir.Profile
	images, locations := slices.Clone(p.Images), slices.Clone(p.Locations)
	byImage := (&profile.Profile{Locations: locations}).LocationsByImage()
	for _, u := range upgrades {
		img := u.image()
		images[slices.Index(p.Images, u.to)] = img
		offered, own := u.from.linesByAddress(), byImage[u.to]
		for i := range own {
			own[i].Image = img
			if lines := offered[addressOf(own[i])]; u.isOtherBuild || len(lines) > len(own[i].Lines) {
				own[i].Lines = lines
			}
		}
	}
	renamed, err := p.Rename(ctx, profile.DefaultStackBudget, images, locations)
	if err != nil {
		return profdir.Dir{}, err
	}
	if slices.ContainsFunc(upgrades, func(u upgrade) bool { return u.lines }) {
		renamed.Logs = slices.Clone(renamed.Logs)
		for i := range renamed.Logs {
			renamed.Logs[i].NoLines = false
		}
	}
	return profdir.Dir{Profile: renamed, Options: dir.Options}, nil
}

// image returns the upgraded image.
func (u upgrade) image() *profile.Image {
	img := *u.to
	if u.names {
		img = *u.from.Image
		img.Inferred = u.to.Inferred
	}
	if u.isOtherBuild {
		return &img
	}
	img.Origins = make(map[uint64]profile.Origin)
	maps.Copy(img.Origins, u.to.Origins)
	for vaddr, origin := range u.from.Origins {
		if img.Origins[vaddr].StartLine == 0 {
			img.Origins[vaddr] = origin
		}
	}
	return &img
}

// tableUpgrade offers an image a function table of which nothing else is known.
func tableUpgrade(to *profile.Image, table symtab.Loader) upgrade {
	from := *to
	from.Symbols, from.Origins = table, nil
	if !from.Status.Found() {
		from.Status = profile.Unverified
	}
	return upgrade{to: to, from: imageCopy{Image: &from}, names: true}
}

// withTables returns dir with those of the tables that name more than its own.
func withTables(ctx context.Context, dir profdir.Dir, offers []upgrade) (profdir.Dir, error) {
	locations := dir.Profile.LocationsByImage()
	var taken []upgrade
	for _, u := range offers {
		lead, err := compareNames(u.from, imageCopy{u.to, locations[u.to]})
		if err != nil {
			return profdir.Dir{}, err
		}
		if lead == profile.MoreLocations {
			taken = append(taken, u)
		}
	}
	return applyUpgrades(ctx, dir, taken)
}
