package cli

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mkgmon/mkgmon/internal/analysis/annotate"
	"github.com/mkgmon/mkgmon/internal/input"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/symbol"
	"github.com/mkgmon/mkgmon/internal/symbol/locate"
)

func sourceFlag() param {
	return pathListFlag("source", readsPath, "look for source files under `DIR` first; repeatable")
}

func (v *values) sources(flag string) annotate.Sources {
	sources := annotate.Sources{Sysroot: v.path("sysroot")}
	for _, dir := range v.StringSlice(flag) {
		if info, err := os.Stat(input.ExpandHome(dir)); err != nil || !info.IsDir() {
			v.reject(flag, dir, "name a folder that has the sources")
		}
		sources.Dirs = append(sources.Dirs, input.ExpandHome(dir))
	}
	return sources
}

func keepFlags() []param {
	return under("Keeping code and source:",
		listFlag("keep", "store `WHAT` annotate needs of the sampled functions: code, source or code,source"), sourceFlag())
}

func (v *values) keepOptions() annotate.KeepOptions {
	o := annotate.KeepOptions{Sources: v.sources("source"), WithCallees: v.String("archive") != ""}
	for _, list := range v.StringSlice("keep") {
		for word := range strings.FieldsFuncSeq(strings.ToLower(list), func(r rune) bool { return strings.ContainsRune(",;+ \t\r", r) }) {
			o.Kinds = append(o.Kinds, profile.ExcerptKind(word))
		}
	}
	slices.Sort(o.Kinds)
	o.Kinds = slices.Compact(o.Kinds)
	isUnknown := func(kind profile.ExcerptKind) bool { return kind != profile.Code && kind != profile.Source }
	switch {
	case v.IsSet("keep") && len(o.Kinds) == 0, slices.ContainsFunc(o.Kinds, isUnknown):
		v.reject("keep", strings.Join(v.StringSlice("keep"), ","), "use code, source or code,source")
	case v.IsSet("source") && !slices.Contains(o.Kinds, profile.Source):
		v.failf("--source says where --keep source looks; add that, or leave it out")
	}
	return o
}

// keep returns p with the code and source that o asks for. Its date is as in builtBefore.
func (env *environment) keep(ctx context.Context, date time.Time, p *profile.Profile, o annotate.KeepOptions, places locate.Options) (*profile.Profile, error) {
	if len(o.Kinds) == 0 {
		return p, nil
	}
	resolver, err := symbol.NewResolver(ctx, places)
	if err != nil {
		return nil, err
	}
	defer resolver.Close()
	o.Sources.BuiltBefore = builtBefore(p, date)
	o.OpenCode = func(img *profile.Image) (annotate.Code, error) { return resolver.Code(ctx, p, img) }
	kept, err := annotate.Keep(ctx, p, o)
	if err != nil {
		return nil, err
	}
	env.guard.reads(kept.Files...)
	env.warnAll(kept.Warnings)
	return kept.Profile, nil
}
