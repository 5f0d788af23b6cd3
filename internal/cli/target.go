package cli

import (
	"context"
	"os"
	"slices"

	"github.com/mkgmon/mkgmon/internal/input"
	"github.com/mkgmon/mkgmon/internal/profile/profdir"
)

// A target is a profile directory that a command is to write.
type target struct{ profdir.Target }

func targetFlags(defaultPath string) []param {
	return []param{
		pathFlag("output o D", writesDir, defaultPath, "the profile `DIR` to write"),
		boolFlag("force f", "replace the profile that is there, keeping any files of your own in it"),
	}
}

func (v *values) target() target {
	t := target{profdir.Target{Path: input.ExpandHome(v.required("output")), Replace: v.Bool("force")}}
	if t.Path == "-" {
		v.reject("output", "-", "a profile is a directory, and cannot go to standard output; see mkgmon export")
	}
	if t.Replace && slices.ContainsFunc(v.Args().Slice(), t.is) {
		t.Target = profdir.Update(t.Path)
	}
	return t
}

// is reports whether path is another name of the target.
func (t target) is(path string) bool {
	ours, err := os.Stat(t.Path)
	if err != nil {
		return false
	}
	theirs, err := os.Stat(path)
	return err == nil && os.SameFile(ours, theirs)
}

func (env *environment) writeProfile(ctx context.Context, t target, dir profdir.Dir) error {
	if err := env.checkOutput(t.Path); err != nil {
		return err
	}
	wasSomewhere := hasCurrentDir()
	warnings, err := t.Write(ctx, dir)
	env.warnAll(warnings)
	if wasSomewhere && !hasCurrentDir() {
		env.warnf("the current directory was part of the old profile, and is gone; enter the new one with cd \"$PWD\"")
	}
	return err
}

func hasCurrentDir() bool {
	_, err := os.Getwd()
	return err == nil
}

func gmonFlags() []param {
	return under("Writing gmon files:",
		textFlag("unit", "auto", "what gprof counts, as `UNIT`: auto (seconds, or summed periods where they vary), or samples"),
		textFlag("gmon-format", "gnu", "`FORMAT`: gnu, or bsd, which FreeBSD's gprof needs"),
		boolFlag("wide-counters", "with bsd: 64-bit counters, which only FreeBSD's gprof reads"),
	)
}

// gmonOptions returns a function that changes the options whose flags were given.
func (v *values) gmonOptions() func(profdir.Options) profdir.Options {
	countSamples, bsd := choice(v, "unit", "auto", "samples") == "samples", choice(v, "gmon-format", "gnu", "bsd") == "bsd"
	hasUnit, hasFormat, wide := v.IsSet("unit"), v.IsSet("gmon-format"), v.Bool("wide-counters")
	if wide && !bsd {
		v.failf("--wide-counters needs --gmon-format bsd; the GNU format loses no count as it is")
	}
	return func(o profdir.Options) profdir.Options {
		if hasUnit {
			o.CountSamples = countSamples
		}
		if hasFormat {
			o.BSD, o.WideCounters = bsd, wide
		}
		return o
	}
}
