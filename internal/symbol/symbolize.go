package symbol

import (
	"context"
	"debug/elf"
	"fmt"
	"maps"
	"runtime"
	"slices"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/base/parallel"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
	"github.com/mkgmon/mkgmon/internal/symbol/locate"
)

// Symbolize returns p with the names and lines that the files found now add.
// An image never loses what it has. The notes are by image of p.
func (r *Resolver) Symbolize(ctx context.Context, p *profile.Profile, stackBudget int64) (*profile.Profile, []Note, error) {
	draft := *p
	draft.Images, draft.Locations = slices.Clone(p.Images), slices.Clone(p.Locations)
	locations := draft.LocationsByImage()
	notes := make([]Note, len(p.Images))
	s := symbolizer{r, recalled(p), slices.ContainsFunc(p.Logs, func(l profile.Log) bool { return !l.NoLines })}

	err := parallel.For(ctx, runtime.GOMAXPROCS(0), len(p.Images), func(i int) (err error) {
		old := p.Images[i]
		draft.Images[i], notes[i], err = s.rename(ctx, s.identifyLinker(ctx, old), locations[old])
		for j := range locations[old] {
			locations[old][j].Image = draft.Images[i]
		}
		return err
	})
	if err != nil {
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

// A recollection is what a profile has kept of its logs that helps to find files.
// It is less than a conversion has to go by: no inodes, and no processes.
type recollection struct {
	log, release string
	host, arch   string
	kernelID     string
}

// recalled leaves out whatever the profile's logs do not share.
func recalled(p *profile.Profile) recollection {
	var r recollection
	if len(p.Logs) == 1 {
		r.log, r.release = p.Logs[0].Path, p.Logs[0].KernelRelease
	}
	if len(p.Logs) > 0 && !slices.ContainsFunc(p.Logs, func(l profile.Log) bool { return l.Host != p.Logs[0].Host }) {
		r.host = p.Logs[0].Host
	}
	kernels := 0
	for _, img := range p.Images {
		if img.Kind == image.Kernel {
			kernels, r.kernelID = kernels+1, img.BuildID
		}
		if img.Target.Machine == elf.EM_S390 { // the one machine whose kallsyms is read otherwise
			r.arch = "s390x"
		}
	}
	if kernels > 1 {
		r.kernelID = ""
	}
	return r
}

func (r recollection) request(img *profile.Image) locate.Request {
	request := locate.Request{
		Identity: image.Identity{Kind: img.Kind, Path: img.Path, File: img.File, BuildID: img.BuildID},
		Origin:   locate.Origin{System: img.System, Host: r.host, Release: r.release, KernelID: r.kernelID, Log: r.log},
		// The file at the recorded path was found to be another, by its inode.
		SuppliedOnly: img.Status == profile.Mismatch && img.BuildID == "",
	}
	if img.Kind == image.JIT {
		_, _ = fmt.Sscanf(img.Path, "[jit-%d]", &request.PID) // any other path finds nothing
	}
	if img.Kind == image.Kernel {
		request.KernelID = img.BuildID
	}
	if img.Kind == image.Module {
		request.Arch = r.arch
	}
	return request
}

// improves reports whether img, which has that table, may replace old.
func improves(img *profile.Image, table *symtab.Table, old *profile.Image, locations []profile.Location) (bool, error) {
	if !old.Status.Found() {
		return img.Status > old.Status, nil
	}
	known, err := old.Table()
	if err != nil {
		return false, err
	}
	// A file with equal names may still have lines to add. One without a build ID
	// must show that it only adds to what is known.
	switch lead := profile.CompareNames(table, known, locations); {
	case old.BuildID != "":
		return lead >= 0 && len(table.Funcs) > 0, nil
	case !slices.Equal(known.Segments, table.Segments):
		return false, nil
	case lead <= 0:
		return slices.Equal(known.Funcs, table.Funcs), nil
	}
	return !slices.ContainsFunc(locations, func(l profile.Location) bool {
		i, ok := table.Find(l.Vaddr)
		return l.Func.Size > 0 && (!ok || table.Funcs[i].Vaddr != l.Func.Vaddr || old.Kind == image.JIT && table.Funcs[i].Name != l.Func.Name)
	}), nil
}

// addNewLines gives the locations of old what is better in found, which are their
// counterparts in img, and img the origins that only old has. Without a build ID
// the files may be from another revision, so they only fill gaps.
func addNewLines(img *profile.Image, found []profile.Location, old *profile.Image, locations []profile.Location) {
	sameBuild := old.BuildID != ""
	for i := range locations {
		gain := namedCalls(found[i].Lines) - namedCalls(locations[i].Lines)
		if gain > 0 || gain == 0 && sameBuild {
			locations[i].Lines = found[i].Lines
		}
	}
	origins := make(map[uint64]profile.Origin, len(img.Origins))
	maps.Copy(origins, img.Origins) // which other images may share
	for vaddr, known := range old.Origins {
		if origins[vaddr].File == "" || known.StartLine != 0 && (origins[vaddr].StartLine == 0 || !sameBuild) {
			origins[vaddr] = known
		}
	}
	img.Origins = origins
}

// namedCalls is lower for lines that were read without a .dwo or dwz's supplement.
func namedCalls(lines []profile.Line) int {
	n := 0
	for _, line := range lines {
		if line.Inlined != symtab.Unknown {
			n++
		}
	}
	return n
}
