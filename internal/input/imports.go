package input

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/mkgmon/mkgmon/internal/collect"
	"github.com/mkgmon/mkgmon/internal/importer"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/symbol"
	"github.com/mkgmon/mkgmon/internal/symbol/locate"
)

// withImports lets another tool's profile stand for a log. It is opened as one,
// since a stream shows what it is only by being read.
func withImports(o collect.Options) collect.Options {
	o.IsOther = importer.Sniff
	o.Import = func(ctx context.Context, path string, content io.Reader, resolver *symbol.Resolver, result *collect.Result) (*profile.Profile, error) {
		r, err := importer.Read(ctx, path, content, importer.Options{
			Resolver: resolver, Events: o.Filter.Events, RenameEvents: o.RenameEvents,
			NoStacks: o.NoStacks, NoLines: o.NoLines, StackBudget: o.StackBudget, Limits: o.Limits,
		})
		if err != nil {
			return nil, err
		}
		result.Warnings, result.Notes = r.Warnings, r.Notes
		for _, img := range r.Profile.Images {
			result.Mapped = append(result.Mapped, img.Path)
		}
		selected, err := r.Profile.Select(ctx, o.Filter.Selection)
		if err != nil {
			return nil, err
		}
		if warning := r.Profile.CheckSelected(o.Filter.Selection, selected.Events); warning != nil {
			result.Warnings = append(result.Warnings, warning)
		}
		return selected, nil
	}
	return o
}

// findProgram looks beside a single input for a program that is not where its
// relative name says, so that one name serves the two builds of a comparison.
func findProgram(name string, inputs []string) (string, error) {
	_, err := os.Stat(name)
	if name == "" || err == nil {
		return name, nil
	}
	if len(inputs) == 1 && filepath.IsLocal(name) && exists(filepath.Dir(inputs[0]), name) {
		return filepath.Join(filepath.Dir(inputs[0]), name), nil
	}
	return "", &locate.PlaceError{Role: locate.ProgramRole, Path: name, Err: errors.Unwrap(err)}
}
