package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/analysis/annotate"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/base/safetext"
	"github.com/mkgmon/mkgmon/internal/base/stage"
	"github.com/mkgmon/mkgmon/internal/collect"
	"github.com/mkgmon/mkgmon/internal/input"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
)

const defaultProfile = "mkgmon.out"

func convertCommand() *command {
	own := append(targetFlags(defaultProfile),
		textFlag("jobs j", "1", "read `N` logs at once; 0 means one for each core"),
		boolFlag("strict", "exit with 3 if a log is incomplete, or a sampled image is not verified"),
		textFlag("min-mapped", "", "exit with 3 if less than `PERCENT` of the samples fall in an image"),
		pathFlag("map-file M", writesFile, "", "write pmcstat's map of images to gmon files to `FILE`"),
	)
	return &command{
		Name: "convert", Usage: "turn logs into one profile directory, with gmon files for gprof", ArgsUsage: "LOG...",
		Description: examples("A LOG is a perf.data file or directory, an hwpmc log, a gmon.out, a pprof file or\nfolded stacks, plain or compressed; - is standard input.",
			"mkgmon convert -o night.out --sysroot web1 perf.data"),
		Operands: []param{operand("LOG", readsInput)},
		Flags:    inputFlags(slices.Concat(own, sampleFlags(), keepFlags(), gmonFlags())...),
		Action:   action((*values).convertOptions, runConvert),
	}
}

type convertOptions struct {
	logs      []string
	target    target
	collect   collect.Options
	gmon      profdir.Options
	keep      annotate.KeepOptions
	strict    bool
	minMapped float64
	mapFile   string
}

func (v *values) convertOptions() convertOptions {
	o := convertOptions{
		logs: v.operands(1, -1), target: v.target(), collect: v.sampleOptions(), gmon: v.gmonOptions()(profdir.Options{}),
		strict: v.Bool("strict"), minMapped: v.percent("min-mapped"), mapFile: v.path("map-file"), keep: v.keepOptions(),
	}
	o.collect.Jobs = cmp.Or(v.count("jobs"), runtime.GOMAXPROCS(0))
	if o.minMapped > 100 {
		v.reject("min-mapped", v.String("min-mapped"), "give at most 100")
	}
	return o
}

func runConvert(ctx context.Context, env *environment, o convertOptions) error {
	raiseAllowance(convertAllowance)
	if i := slices.IndexFunc(o.logs, profdir.Is); i >= 0 {
		return fmt.Errorf("%s is a profile already; read it with mkgmon report, or combine it with mkgmon merge", o.logs[i])
	}
	if i := slices.IndexFunc(o.logs, input.NamesArchive); i >= 0 {
		return fmt.Errorf("%s is not a log; read an archive's entries as in mkgmon report ARCHIVE@latest, or restore them with mkgmon archive extract", o.logs[i])
	}
	if err := o.target.Check(); err != nil {
		return err
	}
	defer env.keepTarball(&o.collect.Locate)()
	result, err := env.read(ctx, o.collect, input.Named(o.logs...)...)
	if err != nil {
		return err
	}
	if result.IsStored { // in a tarball
		result.Dir, err = selectStored(ctx, env, o.logs[0], result.Dir, o.collect)
		if err != nil {
			return err
		}
	}
	result.Profile, err = env.keep(ctx, latestDate(result), result.Profile, o.keep, o.collect.Locate)
	if err != nil {
		return err
	}
	dir := profdir.Dir{Profile: result.Profile, Options: o.gmon}
	manifest := dir.Manifest()
	write := func() error { return env.writeProfile(ctx, o.target, dir) }
	if o.mapFile == "" {
		err = write()
	} else {
		err = writeMapAfter(ctx, env, o.mapFile, o.target, manifest, result.Mapped, write)
	}
	if err != nil {
		return err
	}
	summarize(env.console, o.target.Path, dir, result.Warnings, result.Notes)
	if err := checkStrict(o.strict, manifest); err != nil {
		return err
	}
	return checkMapped(o.minMapped, manifest)
}

func checkStrict(strict bool, m profdir.Manifest) error {
	if !strict {
		return nil
	}
	for _, log := range m.Logs {
		if !log.Complete {
			return gatef("--strict: %s is incomplete (%s)", log.Path, log.Fault)
		}
	}
	for _, e := range m.Events {
		for _, cost := range e.Images {
			img := cost.Image
			hasNoID := img.Kind == image.JIT || img.System == "freebsd"
			if img.Status != profile.Verified && (!hasNoID || !img.Status.Found()) {
				return gatef("--strict: %s has samples and is %s; -v shows where it was looked for", img.Path, img.Status)
			}
		}
	}
	return nil
}

func checkMapped(least float64, m profdir.Manifest) error {
	var mapped, kept uint64
	for _, e := range m.Events {
		mapped, kept = mapped+e.Mapped(), kept+e.Kept()
	}
	if view.Share(mapped, kept) < least {
		return gatef("--min-mapped: %s of %s fall in an image, which is less than %g%%", view.Percent(mapped, kept), view.Plural(kept, "sample"), least)
	}
	return nil
}

// writeMapAfter writes the map file together with the profile that m describes, or neither.
func writeMapAfter(ctx context.Context, env *environment, file string, t target, m profdir.Manifest, images []string, writeProfile func() error) error {
	mapPath, mapErr := stage.Resolve(file)
	dir, dirErr := stage.Resolve(t.Path)
	collides := func(name string) bool {
		own := filepath.Join(dir, name)
		return strings.HasPrefix(own+"/", mapPath+"/") || strings.HasPrefix(mapPath, own+"/")
	}
	if mapErr == nil && dirErr == nil && slices.ContainsFunc(m.Files(), collides) {
		return fmt.Errorf("%s: %w", file, &guardError{"part of the profile " + t.Path})
	}
	return env.writeAfter(ctx, file, func(w io.Writer, _ int) error { return writeMap(w, m, images) }, writeProfile)
}

// writeMap writes what pmcstat -M does.
func writeMap(w io.Writer, m profdir.Manifest, images []string) error {
	gmons, counts := make(map[string]string), make(map[string]string)
	for _, e := range m.Events {
		for _, img := range e.Images {
			gmons[img.Path] = path.Base(img.Gmon)
			counts[img.Path] += fmt.Sprintf(" %s/%d", e.Name, img.Samples)
		}
	}
	_, err := fmt.Fprintln(w, "MAP:")
	for i := 0; i < len(images) && err == nil; i++ {
		gmon := cmp.Or(gmons[images[i]], strings.Trim(path.Base(images[i]), "[]")+".gmon")
		_, err = fmt.Fprintln(w, safetext.Line(` "`+images[i]+`" => "`+gmon+`"`+counts[images[i]]))
	}
	return err
}
