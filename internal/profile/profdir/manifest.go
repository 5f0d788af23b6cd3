package profdir

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/mkgmon/mkgmon/internal/base/lazy"
	"github.com/mkgmon/mkgmon/internal/gprof"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/codec"
	"github.com/mkgmon/mkgmon/process"
)

// FormatVersion is the version of the format that is written. All up to it are read.
const FormatVersion = codec.Version

// A Manifest is manifest.json. Its fields are a promise to users' scripts.
type Manifest struct {
	Format int             `json:"format"`
	Logs   []profile.Log   `json:"logs"`
	Gmon   GmonOptions     `json:"gmon_options"`
	Events []ManifestEvent `json:"events"`
	// Images also has those that appear only as callers.
	Images   []ManifestImage   `json:"all_images"`
	Timeline *ManifestTimeline `json:"timeline,omitempty"`
	// Kept names the files of machine code and of source, if any are kept.
	Kept map[profile.ExcerptKind][]string `json:"kept,omitempty"`
	// Checksums has that of each other file that is read back, by name, and
	// Checksum that of the rest of the manifest. Only a stored manifest has them.
	Checksums map[string]string `json:"checksums,omitempty"`
	Checksum  string            `json:"checksum,omitempty"`
}

// A ManifestTimeline sums up the timeline.
type ManifestTimeline struct {
	Duration time.Duration `json:"duration_ns"`
	Threads  int           `json:"threads"`
}

// GmonOptions is Options as the flags spell them.
type GmonOptions struct {
	Unit         string `json:"unit"`
	Format       string `json:"format"`
	WideCounters bool   `json:"wide_counters,omitempty"`
}

// A ManifestEvent accounts for every sample of an event.
type ManifestEvent struct {
	Name         string            `json:"name"`
	Unit         process.Unit      `json:"unit"`
	Samples      uint64            `json:"samples"`
	Weight       uint64            `json:"weight"`
	Unattributed map[string]uint64 `json:"unattributed"`
	Truncated    map[string]uint64 `json:"truncated_stacks,omitempty"`
	Stacks       string            `json:"stacks,omitempty"`
	Timeline     string            `json:"timeline,omitempty"`
	// Gmon and Symbols are gprof's files for the whole program.
	Gmon    string      `json:"gmon,omitempty"`
	Symbols string      `json:"symbols,omitempty"`
	Images  []ImageCost `json:"images"`
}

// A ManifestImage describes an image.
type ManifestImage struct {
	Path     string `json:"path"`
	BuildID  string `json:"build_id"`
	Status   string `json:"status"`
	Inferred bool   `json:"inferred,omitempty"`
	Symbols  string `json:"symbols"`
}

// An ImageCost is an image's part of an event.
type ImageCost struct {
	ManifestImage
	Samples uint64 `json:"samples"`
	Weight  uint64 `json:"weight"`
	Gmon    string `json:"gmon"`

	Image *profile.Image `json:"-"`
}

// Manifest returns the manifest that the directory has, less its checksums.
func (d Dir) Manifest() Manifest {
	p, names := d.Profile, newNames(d.Profile)
	m := Manifest{
		Format: d.Format(), Logs: append([]profile.Log{}, p.Logs...), Gmon: gmonOptionsOf(d.Options),
		Events: []ManifestEvent{}, Images: []ManifestImage{},
	}
	for _, img := range p.Images {
		m.Images = append(m.Images, describeImage(img, names))
	}
	for _, e := range p.Events {
		m.Events = append(m.Events, d.describeEvent(e, names))
	}
	if t := p.Timeline; t != nil {
		m.Timeline = &ManifestTimeline{t.Duration, len(t.Threads)}
	}
	for _, e := range p.Excerpts {
		if m.Kept == nil {
			m.Kept = make(map[profile.ExcerptKind][]string)
		}
		m.Kept[e.Kind()] = append(m.Kept[e.Kind()], keptPrefix+e.Name)
	}
	return m
}

// keptFiles returns the names of the excerpts' files, in the order of Profile.Excerpts.
func (m Manifest) keptFiles() []string {
	return slices.Sorted(slices.Values(slices.Concat(m.Kept[profile.Code], m.Kept[profile.Source])))
}

// ExcerptIn returns the excerpt that a file of a profile holds, if it holds one.
func ExcerptIn(f File) (profile.Excerpt, bool) {
	name, ok := strings.CutPrefix(f.Name, keptPrefix)
	return profile.Excerpt{Name: name, Data: f.Data}, ok && excerptName().MatchString(name)
}

var excerptName = lazy.Regexp(`^[0-9a-f]+-[0-9a-f]+\.(code|source)$`)

func describeImage(img *profile.Image, names names) ManifestImage {
	return ManifestImage{img.Path, img.BuildID, img.Status.String(), img.Inferred, names.symbols(img)}
}

func (d Dir) describeEvent(e *profile.Event, names names) ManifestEvent {
	total := e.Total()
	out := ManifestEvent{
		Name: e.Name, Unit: e.Unit, Samples: total.Samples, Weight: total.Weight, Truncated: e.Truncated,
		Unattributed: map[string]uint64{}, Images: []ImageCost{},
	}
	if e.Stacks != nil {
		out.Stacks = names.stacks(e)
	}
	if e.Samples != nil {
		out.Timeline = names.timeline(e)
	}
	if d.hasProgram(e) {
		out.Gmon, out.Symbols = names.programGmon(e), names.programSymbols(e)
	}
	if e.Filtered.Samples > 0 {
		out.Unattributed[profile.Filtered] = e.Filtered.Samples
	}
	for _, self := range e.Self {
		l := &d.Profile.Locations[self.Location]
		if l.Image == nil {
			out.Unattributed[l.Reason] += self.Samples
			continue
		}
		if len(out.Images) == 0 || out.Images[len(out.Images)-1].Image != l.Image {
			out.Images = append(out.Images, ImageCost{ManifestImage: describeImage(l.Image, names), Gmon: names.gmon(e, l.Image), Image: l.Image})
		}
		last := &out.Images[len(out.Images)-1]
		last.Samples += self.Samples
		last.Weight += self.Weight
	}
	return out
}

func (m Manifest) encode() ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(m)
	return text.Bytes(), err
}

func gmonOptionsOf(o Options) GmonOptions {
	g := GmonOptions{Unit: "auto", Format: "gnu", WideCounters: o.WideCounters}
	if o.CountSamples {
		g.Unit = "samples"
	}
	if o.BSD {
		g.Format = "bsd"
	}
	return g
}

func (g GmonOptions) options() Options {
	return Options{CountSamples: g.Unit == "samples", BSD: g.Format == "bsd", WideCounters: g.WideCounters}
}

// Kept returns the samples that were not filtered out.
func (e *ManifestEvent) Kept() uint64 { return e.Samples - e.Unattributed[profile.Filtered] }

// Mapped returns the samples that fall in an image.
func (e *ManifestEvent) Mapped() (samples uint64) {
	for _, img := range e.Images {
		samples += img.Samples
	}
	return samples
}

// ManifestName is the name of the manifest.
const ManifestName = "manifest.json"

const (
	symbolsDir = "symbols"
	dataDir    = "data"
	indexName  = dataDir + "/index"
	linesName  = dataDir + "/lines"
	keptPrefix = dataDir + "/kept-"

	maxNameBytes = 80
)

// names are the file names of a profile's events and images.
type names struct {
	events map[*profile.Event]string
	images map[*profile.Image]string
}

func (n names) symbols(img *profile.Image) string { return symbolsDir + "/" + n.images[img] + ".sym" }
func (n names) stacks(e *profile.Event) string    { return dataDir + "/" + n.events[e] + ".stacks" }
func (n names) timeline(e *profile.Event) string  { return dataDir + "/" + n.events[e] + ".timeline" }

func (n names) gmon(e *profile.Event, img *profile.Image) string {
	return n.events[e] + "/" + n.images[img] + ".gmon"
}

func (n names) programGmon(e *profile.Event) string    { return n.events[e] + "/" + gprof.GmonName }
func (n names) programSymbols(e *profile.Event) string { return n.events[e] + "/" + gprof.SymbolsName }

func newNames(p *profile.Profile) names {
	return names{
		events: distinctNames(p.Events, []string{ManifestName, symbolsDir, dataDir}, func(e *profile.Event) (string, string) {
			return e.Name, e.Name + "\x00" + string(e.Unit)
		}),
		images: distinctNames(p.Images, nil, func(img *profile.Image) (string, string) {
			return path.Base(img.Path), img.Path + "\x00" + img.BuildID
		}),
	}
}

// distinctNames gives each item the safe form of its name. Items that would
// share one, in any letter case, all get a suffix made from their identity, so
// that none depends on which came first.
func distinctNames[T comparable](items []T, reserved []string, describe func(T) (name, identity string)) map[T]string {
	wanted, taken := make(map[string]int), make(map[string]bool)
	for _, name := range reserved {
		wanted[name]++
	}
	for _, item := range items {
		name, _ := describe(item)
		wanted[strings.ToLower(safeName(name))]++
	}
	result := make(map[T]string, len(items))
	for _, item := range items {
		name, identity := describe(item)
		name = safeName(name)
		if wanted[strings.ToLower(name)] > 1 {
			name = fmt.Sprintf("%s-%.4x", name, sha256.Sum256([]byte(identity)))
		}
		for base, n := name, 2; taken[strings.ToLower(name)]; n++ {
			name = fmt.Sprintf("%s-%d", base, n)
		}
		taken[strings.ToLower(name)], result[item] = true, name
	}
	return result
}

var windowsDevice = lazy.Regexp(`(?i)^(con|prn|aux|nul|com\d|lpt\d)(\.|$)`)

// safeName returns a file name that needs no quoting, is not hidden, is no
// flag, and is valid on Linux, macOS and Windows.
func safeName(name string) string {
	name = strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune("._+-", r) {
			return r
		}
		return '_'
	}, strings.Trim(name, "[]/"))
	name = strings.TrimRight(name[:min(len(name), maxNameBytes)], ".")
	if name == "" || name[0] == '.' || name[0] == '-' || windowsDevice().MatchString(name) {
		return "_" + name
	}
	return name
}
