package profdir

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/base/parallel"
	"github.com/mkgmon/mkgmon/internal/base/stage"
	"github.com/mkgmon/mkgmon/internal/gprof"
	"github.com/mkgmon/mkgmon/internal/profile"
)

func (d Dir) fill(ctx context.Context, dir string) (warnings []error, err error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0)) // each part holds large tables while it runs
	var ofImages, ofPrograms []*gprof.Loss
	group.Go(func() (err error) {
		ofPrograms, err = d.writePrograms(dir)
		return err
	})
	layout, err := gprof.NewLayout(d.Profile, d.Format())
	if err != nil {
		return nil, cmp.Or(group.Wait(), err)
	}
	companions := d.companions()
	group.Go(func() (err error) {
		ofImages, err = d.writeGmons(ctx, dir, layout)
		return err
	})
	group.Go(func() error { return d.writeCompanions(ctx, dir, layout, companions) })
	group.Go(func() error { return d.writeData(ctx, dir, companions) })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, loss := range slices.Concat(ofImages, ofPrograms) {
		if loss != nil {
			warnings = append(warnings, loss)
		}
	}
	return warnings, nil
}

// writeCompanions adds this profile's lines to each. Load takes them off.
func (d Dir) writeCompanions(ctx context.Context, dir string, layout *gprof.Layout, companions []blob.Blob) error {
	names, images := newNames(d.Profile), d.Profile.Images
	return parallel.For(ctx, runtime.GOMAXPROCS(0), len(images), func(i int) error {
		return File{names.symbols(images[i]), layout.WithSource(images[i], companions[i])}.writeIn(dir)
	})
}

// writeData writes the sources other than the companions.
func (d Dir) writeData(ctx context.Context, dir string, companions []blob.Blob) error {
	files, err := d.sources(companions)
	if err != nil {
		return err
	}
	return parallel.For(ctx, runtime.GOMAXPROCS(0), len(files), func(i int) error {
		if strings.HasPrefix(files[i].Name, symbolsDir+"/") {
			return nil
		}
		return files[i].writeIn(dir)
	})
}

// earlySyncBytes is the size from which a file goes to the disk while the rest
// is still computed, which shortens the wait for the sync of the whole directory.
const earlySyncBytes = 1 << 20

func (f File) writeIn(dir string) error {
	path, err := placeIn(dir, f.Name)
	if err != nil {
		return err
	}
	out, err := os.Create(path)
	if err != nil {
		return err
	}
	size, err := f.Data.WriteTo(out)
	if err == nil && size >= earlySyncBytes {
		err = stage.Sync(out)
	}
	return cmp.Or(err, out.Close())
}

func (d Dir) writeGmons(ctx context.Context, dir string, layout *gprof.Layout) (all []*gprof.Loss, err error) {
	names := newNames(d.Profile)
	for _, e := range d.Profile.Events {
		histograms, err := layout.Histograms(e, d.Options)
		if err != nil {
			return nil, err
		}
		losses := make([]*gprof.Loss, len(histograms))
		err = parallel.For(ctx, runtime.GOMAXPROCS(0), len(histograms), func(i int) error {
			name := names.gmon(e, histograms[i].Image)
			path, err := placeIn(dir, name)
			if err != nil {
				return err
			}
			losses[i], err = histograms[i].Write(path, name)
			return err
		})
		if err != nil {
			return nil, err
		}
		all = append(all, losses...)
	}
	return all, nil
}

// hasProgram reports whether an event has gprof's files for the whole program.
func (d Dir) hasProgram(e *profile.Event) bool {
	return (e.Stacks != nil || len(e.Calls) > 0) && d.Format() >= gprof.FirstWithProgram
}

func (d Dir) writePrograms(dir string) (losses []*gprof.Loss, err error) {
	names := newNames(d.Profile)
	for _, e := range d.Profile.Events {
		if !d.hasProgram(e) {
			continue
		}
		program, err := gprof.NewProgram(d.Profile, e, d.Options)
		if err != nil {
			return nil, err
		}
		if err := (File{names.programSymbols(e), program.Symbols}).writeIn(dir); err != nil {
			return nil, err
		}
		loss, err := program.Write(filepath.Join(dir, names.programGmon(e)), names.programGmon(e))
		if err != nil {
			return nil, err
		}
		losses = append(losses, loss)
	}
	return losses, nil
}

// placeIn returns the path of a file in dir, after making its folder.
func placeIn(dir, name string) (string, error) {
	path := filepath.Join(dir, filepath.FromSlash(name))
	return path, os.MkdirAll(filepath.Dir(path), 0o777)
}
