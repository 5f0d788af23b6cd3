package cli

import (
	"context"
	"slices"

	"github.com/mkgmon/mkgmon/internal/collect"
	"github.com/mkgmon/mkgmon/internal/input"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
)

func mergeCommand() *command {
	return &command{
		Name: "merge", Usage: "add profiles up, exactly", ArgsUsage: "-o DIR PROFILE...",
		Description: examples("The result is the same in any order or grouping. Builds of one image stay apart.",
			"mkgmon merge -o fleet.out web1.out web2.out"),
		Operands: []param{operand("PROFILE", readsInput)},
		Flags:    inputFlags(slices.Concat(targetFlags(""), gmonFlags())...),
		Action:   action((*values).mergeOptions, runMerge),
	}
}

type mergeOptions struct {
	paths  []string
	target target
	input  collect.Options
	gmon   func(profdir.Options) profdir.Options
}

func (v *values) mergeOptions() mergeOptions {
	return mergeOptions{v.operands(1, -1), v.target(), v.inputOptions(), v.gmonOptions()}
}

func runMerge(ctx context.Context, env *environment, o mergeOptions) error {
	if err := o.target.Check(); err != nil {
		return err
	}
	load := func(i int) (profdir.Dir, error) {
		loaded, err := env.readAndWarn(ctx, input.Source{Name: o.paths[i]}, o.input)
		if err != nil {
			return profdir.Dir{}, err
		}
		return profdir.Dir{Profile: loaded.Profile, Options: loaded.Options}, nil // even one alone is written in today's format
	}
	return writeSum(ctx, env, o.target, len(o.paths), load, o.input.StackBudget, o.gmon)
}

// writeSum writes the sum of n profiles.
func writeSum(ctx context.Context, env *environment, t target, n int, load func(int) (profdir.Dir, error), stackBudget int64, gmon func(profdir.Options) profdir.Options) error {
	dir, err := input.Sum(ctx, n, stackBudget, load)
	if err != nil {
		return err
	}
	dir.Options = gmon(dir.Options)
	if err := env.writeProfile(ctx, t, dir); err != nil {
		return err
	}
	summarize(env.console, t.Path, dir, nil, nil)
	return nil
}
