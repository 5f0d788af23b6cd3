package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/mkgmon/mkgmon/internal/collect"
	"github.com/mkgmon/mkgmon/internal/input"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
	"github.com/mkgmon/mkgmon/internal/symbol"
)

func symbolizeCommand() *command {
	return &command{
		Name: "symbolize", Usage: "name what a profile lacked, with files found since", ArgsUsage: "PROFILE",
		Description: examples("The log is not needed. The profile is changed in place unless -o names another,\nand never loses a name that it has.",
			"mkgmon symbolize --search builds/ night.out"),
		Operands: []param{operand("PROFILE", readsInput)},
		Flags:    inputFlags(targetFlags("")...),
		Action:   action((*values).symbolizeOptions, runSymbolize),
	}
}

type symbolizeOptions struct {
	path   string
	input  collect.Options
	target target // with no path, the profile itself
}

func (v *values) symbolizeOptions() symbolizeOptions {
	o := symbolizeOptions{v.operands(1, 1)[0], v.inputOptions(), target{profdir.Target{Replace: v.Bool("force")}}}
	if v.IsSet("output") {
		o.target = v.target()
	}
	return o
}

func runSymbolize(ctx context.Context, env *environment, o symbolizeOptions) error {
	path, t, options := o.path, o.target, o.input
	isReference := input.IsReference(path)
	switch _, err := os.Stat(path); {
	case isReference && t.Path == "":
		return usagef("an archive's entry is not changed in place; name a profile with -o, and add that to the archive")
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
	defer env.keepTarball(&options.Locate)()
	old, err := env.read(ctx, options, input.Source{Name: path})
	if err != nil {
		return err
	}
	if !old.IsStored { // converting has just used those files
		if err := env.writeProfile(ctx, t, old.Dir); err != nil {
			return err
		}
		summarize(env.console, t.Path, old.Dir, old.Warnings, old.Notes)
		return nil
	}
	resolver, err := symbol.NewResolver(ctx, options.Locate)
	if err != nil {
		return err
	}
	defer resolver.Close()
	named, notes, err := resolver.Symbolize(ctx, old.Profile, options.StackBudget)
	if err != nil {
		return err
	}
	env.guardFilesOf(notes)
	dir := profdir.Dir{Profile: named, Options: old.Options}
	if err := env.writeProfile(ctx, t, dir); err != nil {
		return err
	}
	summarize(env.console, t.Path, dir, nil, notes)
	return nil
}
