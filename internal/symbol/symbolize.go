package symbol

import (
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
)

// Symbolize returns p with the names and lines that the files found now add.
// An image never loses what it has. The notes are by image of p.
func (r *Resolver) Symbolize(ctx context.Context, p *profile.Profile, stackBudget int64) (*profile.Profile, []Note, error) {
	draft := *p
	draft.Images, draft.Locations = slices.Clone(p.Images), slices.Clone(p.Locations)
	locations := draft.LocationsByImage()
	notes := make([]Note, len(p.Images))
	s := symbolizer{r, recalled(p), slices.ContainsFunc(p.Logs, func(l profile.Log) bool { return !l.NoLines })}

	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, old := range p.Images {
		group.Go(func() (err error) {
			draft.Images[i], notes[i], err = s.rename(ctx, s.identifyLinker(ctx, old), locations[old])
			for j := range locations[old] {
				locations[old][j].Image = draft.Images[i]
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}
	named, err := p.Rename(ctx, stackBudget, draft.Images, draft.Locations)
	return named, notes, err
}

type symbolizer struct {
	*Resolver
	recollection
	wantsLines bool
}

// identifyLinker returns img, unless that stands for the run-time linker of a
// program which can now be found.
func (s *symbolizer) identifyLinker(ctx context.Context, img *profile.Image) *profile.Image {
	program, kernelIs64Bit, ok := elflayout.ProgramOf(img.Path, img.File)
	if !ok {
		return img
	}
	f, release, err := s.Open(s.Find(ctx, s.request(&profile.Image{Path: program, System: img.System})).Image)
	if err != nil {
		return img
	}
	defer release()
	linker := *img
	linker.Path, linker.File = elflayout.FreeBSDLinker(f.ELF, kernelIs64Bit), ""
	if linker.Path == "" {
		return img
	}
	return &linker
}

func (s *symbolizer) rename(ctx context.Context, old *profile.Image, locations []profile.Location) (*profile.Image, Note, error) {
	if old.Kind == image.BPF || old.NamesOnly { // only the input says what it is
		return old, Note{Path: old.Path}, nil
	}
	named, err := s.Name(ctx, s.request(old), false)
	if err != nil {
		return old, Note{}, err
	}
	named.assumeTarget(old.Target) // a profile has no other record of its machine
	trial := slices.Clone(locations)
	if s.wantsLines {
		s.addLinesTo(named, trial)
	}
	img, note := named.Image, named.Note
	table, err := img.Table()
	if err != nil {
		return old, note, err
	}
	img.Inferred = old.Inferred
	if old.Status.Found() {
		img.Status = old.Status // an ID that was filled in from a file proves nothing
	}
	note.Warnings = append(note.Warnings, s.doubts(ctx, old)...)
	better, err := improves(img, table, old, locations)
	if !better {
		if old.Status.Found() && img.Status.Found() && len(table.Funcs) > old.FuncCount {
			note.warn(ErrNamesDisagree)
		}
		note.Stripped = note.Stripped && len(table.Funcs) == old.FuncCount
		return old, note, err
	}
	addNewLines(img, trial, old, locations)
	return img, note, nil
}

func (s *symbolizer) addLinesTo(named *Named, locations []profile.Location) {
	pointers := make([]*profile.Location, len(locations))
	for i := range locations {
		pointers[i] = &locations[i]
	}
	s.AddLines(named, pointers)
}

// doubts warns of a supplied file that a conversion might have preferred. Nothing
// says which is right, and replacing names cannot be undone.
func (s *symbolizer) doubts(ctx context.Context, old *profile.Image) []error {
	if old.Status != profile.Unverified || old.Kind != image.Binary || old.BuildID == "" {
		return nil
	}
	request := s.request(old)
	request.BuildID, request.SuppliedOnly = "", true
	other := s.Find(ctx, request)
	if other.Status.Found() && other.BuildID != old.BuildID {
		return []error{&OtherBuildError{other.Image}}
	}
	return nil
}
