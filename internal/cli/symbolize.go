package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/mkgmon/mkgmon/internal/analysis/annotate"
	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/collect"
	"github.com/mkgmon/mkgmon/internal/input"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
	"github.com/mkgmon/mkgmon/internal/symbol"
)

func symbolizeCommand() *command {
	return &command{
		Name: "symbolize", Usage: "name what a profile lacked, with files found since", ArgsUsage: "PROFILE|ARCHIVE@SELECTOR",
		Description: examples("The log is not needed. The profile, or each selected entry, is changed in place\nunless -o names another, and never loses a name that it has.",
			"mkgmon symbolize --search builds/ night.out"),
		Operands: []param{operand("PROFILE", readsInput)},
		Flags:    inputFlags(append(targetFlags(""), keepFlags()...)...),
		Action:   action((*values).symbolizeOptions, runSymbolize),
	}
}

type symbolizeOptions struct {
	path   string
	input  collect.Options
	keep   annotate.KeepOptions
	target target // with no path, the profile itself
}

func (v *values) symbolizeOptions() symbolizeOptions {
	o := symbolizeOptions{v.operands(1, 1)[0], v.inputOptions(), v.keepOptions(), target{profdir.Target{Replace: v.Bool("force")}}}
	if v.IsSet("output") {
		o.target = v.target()
	}
	return o
}

func runSymbolize(ctx context.Context, env *environment, o symbolizeOptions) error {
	path, t := o.path, o.target
	isReference := input.IsReference(path)
	switch _, err := os.Stat(path); {
	case isReference && t.Path == "":
		return symbolizeEntries(ctx, env, o)
	case isReference:
	case err != nil && path != "-":
		return fmt.Errorf("%w; name a profile that mkgmon convert wrote", err)
	case !input.IsProfile(path):
		t.Path = cmp.Or(t.Path, defaultProfile)
	}
	if t.Path == "" || input.IsProfile(path) && t.is(path) {
		t.Target = profdir.Update(path)
	} else if err := t.Check(); err != nil {
		return err
	}
	defer env.keepTarball(&o.input.Locate)()
	old, err := env.read(ctx, o.input, input.Source{Name: path})
	if err != nil {
		return err
	}
	if !old.IsStored { // converting has just used those files
		if old.Profile, err = env.keep(ctx, old.FileTime, old.Profile, o.keep, o.input.Locate); err != nil {
			return err
		}
		if err := env.writeProfile(ctx, t, old.Dir); err != nil {
			return err
		}
		summarize(env.console, t.Path, old.Dir, old.Warnings, old.Notes)
		return nil
	}
	resolver, err := symbol.NewResolver(ctx, o.input.Locate)
	if err != nil {
		return err
	}
	defer resolver.Close()
	dir, notes, err := withNames(ctx, env, resolver, old, o)
	if err != nil {
		return err
	}
	if err := env.writeProfile(ctx, t, dir); err != nil {
		return err
	}
	summarize(env.console, t.Path, dir, nil, notes)
	return nil
}

func withNames(ctx context.Context, env *environment, resolver *symbol.Resolver, old *input.Result, o symbolizeOptions) (profdir.Dir, []symbol.Note, error) {
	if old.Profile.HasKind(profile.Gmon) && slices.ContainsFunc(old.Profile.Images, func(img *profile.Image) bool { return !img.Status.Found() }) {
		env.warnf("only a gmon.out itself shows whether a program wrote it; for its names, read the file again with --program")
	}
	named, notes, err := resolver.Symbolize(ctx, old.Profile, o.input.StackBudget)
	env.guardFilesOf(notes)
	if err == nil {
		named, err = env.keep(ctx, latestDate(old), named, o.keep, o.input.Locate)
	}
	return profdir.Dir{Profile: named, Options: old.Options}, notes, err
}

// symbolizeEntries gives each entry its names. One that fails does not cost the others theirs.
func symbolizeEntries(ctx context.Context, env *environment, o symbolizeOptions) (failures error) {
	sources, err := input.Resolve(ctx, input.Source{Name: o.path}, env.inputOptions(o.input))
	if err != nil {
		return err
	}
	resolver, err := symbol.NewResolver(ctx, o.input.Locate)
	if err != nil {
		return err
	}
	defer resolver.Close()
	for _, source := range sources {
		err := symbolizeEntry(ctx, env, resolver, source, o)
		failures = errors.Join(failures, err)
		if archive.IsUnusable(err) {
			break
		}
	}
	return failures
}

func symbolizeEntry(ctx context.Context, env *environment, resolver *symbol.Resolver, source input.Source, o symbolizeOptions) error {
	old, err := env.read(ctx, o.input, source)
	if err != nil {
		return err
	}
	dir, notes, err := withNames(ctx, env, resolver, old, o)
	if err != nil {
		return err
	}
	done, err := source.Entry.Improve(ctx, dir)
	if err != nil {
		return err
	}
	warnOfImages(env.console, dir.Profile, notes)
	if len(done.Gained) == 0 && !done.Repaired {
		env.infof("%s: nothing was found that it lacks", source.Name)
	} else {
		env.infof("%s: %s", source.Name, formatAddResult(done))
	}
	return nil
}
