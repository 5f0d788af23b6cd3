package profdir

import (
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/mkgmon/mkgmon/internal/gprof"
	"github.com/mkgmon/mkgmon/internal/profile"
)

// ManifestName is the name of the manifest.
const ManifestName = "manifest.json"

const (
	symbolsDir = "symbols"
	dataDir    = "data"
	indexName  = dataDir + "/index"
	linesName  = dataDir + "/lines"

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

var windowsDevice = regexp.MustCompile(`(?i)^(con|prn|aux|nul|com\d|lpt\d)(\.|$)`)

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
	if name == "" || name[0] == '.' || name[0] == '-' || windowsDevice.MatchString(name) {
		return "_" + name
	}
	return name
}
