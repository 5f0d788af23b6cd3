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

func (d Dir) fill(ctx context.Context, dir output) (warnings []error, err error) {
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
		if err == nil {
			stage.StartCommit(string(dir)) // these are most of the bytes
		}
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
func (d Dir) writeCompanions(ctx context.Context, dir output, layout *gprof.Layout, companions []blob.Blob) error {
	names, images := newNames(d.Profile), d.Profile.Images
	return parallel.For(ctx, runtime.GOMAXPROCS(0), len(images), func(i int) error {
		return dir.writeBlob(names.symbols(images[i]), layout.WithSource(images[i], companions[i]))
	})
}

// writeData writes the sources other than the companions.
func (d Dir) writeData(ctx context.Context, dir output, companions []blob.Blob) error {
	files, err := d.sources(companions)
	if err != nil {
		return err
	}
	return parallel.For(ctx, runtime.GOMAXPROCS(0), len(files), func(i int) error {
		if strings.HasPrefix(files[i].Name, symbolsDir+"/") {
			return nil
		}
		return dir.writeBlob(files[i].Name, files[i].Data)
	})
}

func (d Dir) writeGmons(ctx context.Context, dir output, layout *gprof.Layout) (all []*gprof.Loss, err error) {
	names := newNames(d.Profile)
	for _, e := range d.Profile.Events {
		histograms, err := layout.Histograms(e, d.Options)
		if err != nil {
			return nil, err
		}
		losses := make([]*gprof.Loss, len(histograms))
		err = parallel.For(ctx, runtime.GOMAXPROCS(0), len(histograms), func(i int) (err error) {
			losses[i], err = dir.writeGmon(names.gmon(e, histograms[i].Image), &histograms[i])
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

func (d Dir) writePrograms(dir output) (losses []*gprof.Loss, err error) {
	names := newNames(d.Profile)
	for _, e := range d.Profile.Events {
		if !d.hasProgram(e) {
			continue
		}
		program, err := gprof.NewProgram(d.Profile, e, d.Options)
		if err != nil {
			return nil, err
		}
		if err := dir.writeBlob(names.programSymbols(e), program.Symbols); err != nil {
			return nil, err
		}
		loss, err := dir.writeGmon(names.programGmon(e), &program.Histogram)
		if err != nil {
			return nil, err
		}
		losses = append(losses, loss)
	}
	return losses, nil
}

// An output is the path of the folder that is being filled.
type output string

// write makes the folder of a file, and has create write it.
func (o output) write(name string, create func(path string) error) error {
	path := filepath.Join(string(o), filepath.FromSlash(name))
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	defer stage.StartWriteback(path)
	return create(path)
}

func (o output) writeBlob(name string, data blob.Blob) error {
	return o.write(name, func(path string) error {
		file, err := os.Create(path)
		if err != nil {
			return err
		}
		return cmp.Or(data.Copy(file), file.Close())
	})
}

func (o output) writeGmon(name string, h *gprof.Histogram) (loss *gprof.Loss, err error) {
	err = o.write(name, func(path string) (err error) {
		loss, err = h.Write(path, name)
		return err
	})
	return loss, err
}
