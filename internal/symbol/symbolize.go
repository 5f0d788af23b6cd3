package symbol

import (
	"context"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/locate"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/symtab"
)

// Symbolize returns p with the names and lines that the files found now add.
// An image never loses what it has. The notes are by image of p.
func (r *Resolver) Symbolize(ctx context.Context, p *profile.Profile, stackBudget int64) (*profile.Profile, []Note, error) {
	draft := *p
	draft.Images, draft.Locations = slices.Clone(p.Images), slices.Clone(p.Locations)
	locations := draft.LocationsByImage()
	notes := make([]Note, len(p.Images))

	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, old := range p.Images {
		group.Go(func() (err error) {
			draft.Images[i], notes[i], err = r.rename(ctx, p, old, locations[old])
			for j := range locations[old] {
				locations[old][j].Image = draft.Images[i]
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}
	named, err := profile.Merge(ctx, stackBudget, &draft)
	return named, notes, err
}

func (r *Resolver) rename(ctx context.Context, p *profile.Profile, old *profile.Image, locations []profile.Location) (*profile.Image, Note, error) {
	// Only the log says which code was at an address when, and what a BPF program is.
	if old.Status.Found() && (old.Kind == image.JIT || old.Kind == image.BPF || old.BuildID == "") {
		return old, Note{Path: old.Path}, nil
	}
	trial := slices.Clone(locations)
	var wantLines []*profile.Location
	if slices.ContainsFunc(p.Logs, func(l profile.Log) bool { return !l.NoLines }) {
		for i := range trial {
			wantLines = append(wantLines, &trial[i])
		}
	}
	img, note, err := r.Name(ctx, requestFor(p, old), false, wantLines)
	if err != nil {
		return old, note, err
	}
	table, err := img.Table()
	if err != nil {
		return old, note, err
	}
	if img.Inferred = old.Inferred; old.Status.Found() {
		img.Status = old.Status // an ID that was filled in from a file proves nothing
	}
	if !improves(img, table, old) {
		note.Stripped = note.Stripped && len(table.Funcs) == old.FuncCount
		return old, note, nil
	}
	copy(locations, trial)
	return img, note, nil
}

func improves(img *profile.Image, table *symtab.Table, old *profile.Image) bool {
	if old.Status.Found() {
		return len(table.Funcs) >= max(old.FuncCount, 1)
	}
	return img.Status > old.Status
}

// requestFor has less to go by than a conversion: no inodes, and no processes.
func requestFor(p *profile.Profile, img *profile.Image) locate.Request {
	request := locate.Request{
		Identity: image.Identity{Kind: img.Kind, Path: img.Path, File: img.File, BuildID: img.BuildID},
		Origin:   locate.Origin{System: img.System},
		// The file at the recorded path was found to be another, by its inode.
		SuppliedOnly: img.Status == profile.Mismatch && img.BuildID == "",
	}
	if img.Kind == image.JIT {
		_, _ = fmt.Sscanf(img.Path, "[jit-%d]", &request.PID) // any other path finds nothing
	}
	if len(p.Logs) == 1 {
		request.Log = p.Logs[0].Path
	}
	kernels := slices.DeleteFunc(slices.Clone(p.Images), func(other *profile.Image) bool { return other.Kind != image.Kernel })
	if img.Kind == image.Kernel {
		request.KernelID = img.BuildID
	} else if len(kernels) == 1 {
		request.KernelID = kernels[0].BuildID
	}
	return request
}
