package profile

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/base/wire"
)

// An ExcerptKind says what an excerpt is of.
type ExcerptKind string

// The kinds, as --keep and the manifest spell them.
const (
	Code   ExcerptKind = "code"   // a record for each function
	Source ExcerptKind = "source" // a record for each line
)

// An Excerpt is some of one build's machine code or source, as records that
// package annotate fills. A build may have several, so that profiles can share
// those that they have in common. It is read only when it is needed.
type Excerpt struct {
	// Name is BUILD-DIGEST.KIND, so excerpts of one name are equal.
	Name string
	Data blob.Blob
	// IsSpare reports that it is there only for later nights of its build. That is not stored.
	IsSpare bool
}

// Kind returns what e is of.
func (e Excerpt) Kind() ExcerptKind { return ExcerptKind(strings.TrimPrefix(path.Ext(e.Name), ".")) }

// An ExcerptGroup stands for the excerpts of one kind and one build.
type ExcerptGroup struct {
	Build string
	Kind  ExcerptKind
}

// Group returns the group that e is in.
func (e Excerpt) Group() ExcerptGroup {
	build, _, _ := strings.Cut(e.Name, "-")
	return ExcerptGroup{build, e.Kind()}
}

// ExcerptGroup tells builds apart as Merge does: by ID, or else by their functions.
func (img *Image) ExcerptGroup(kind ExcerptKind) (ExcerptGroup, error) {
	identity := img.BuildID
	if identity == "" {
		table, err := img.Table()
		if err != nil {
			return ExcerptGroup{}, err
		}
		identity = img.Path + table.Digest()
	}
	return ExcerptGroup{fmt.Sprintf("%.8x", sha256.Sum256([]byte(identity))), kind}, nil
}

// Records are the contents of excerpts, by key.
type Records map[string]string

// NewExcerpt stores each key as the length that it shares with the one before, and the rest.
func NewExcerpt(group ExcerptGroup, records Records) Excerpt {
	var w wire.Writer
	var previous string
	for _, key := range slices.Sorted(maps.Keys(records)) {
		shared := 0
		for shared < min(len(key), len(previous), maxSharedKey) && key[shared] == previous[shared] {
			shared++
		}
		w.Len(shared)
		w.Text(key[shared:])
		w.Text(records[key])
		previous = key
	}
	return Excerpt{Name: fmt.Sprintf("%s-%.12x.%s", group.Build, sha256.Sum256(w), group.Kind), Data: blob.Bytes(w)}
}

const (
	maxExcerptBytes = 1 << 30
	maxSharedKey    = 255 // bounds what a few bytes of a damaged file can allocate
)

// Records reads e.
func (e Excerpt) Records() (Records, error) {
	data, err := e.Data.ReadAll(maxExcerptBytes)
	r, records := wire.NewReader(data), make(Records)
	for key := ""; r.Left() > 0; {
		key = key[:r.Index(min(len(key), maxSharedKey)+1)] + r.Text()
		records[key] = r.Text()
	}
	if err == nil {
		err = r.Err()
	}
	if err != nil {
		return nil, fmt.Errorf("kept %s: %w", e.Kind(), err)
	}
	return records, nil
}

// RecordsOf returns all that p's excerpts of a group hold.
func (p *Profile) RecordsOf(group ExcerptGroup) (Records, error) {
	all := make(Records)
	for _, e := range p.Excerpts {
		if e.Group() == group {
			records, err := e.Records()
			if err != nil {
				return nil, err
			}
			maps.Copy(all, records)
		}
	}
	return all, nil
}

// Extend returns an excerpt of the records whose keys p lacks, or none.
func (p *Profile) Extend(group ExcerptGroup, records Records) ([]Excerpt, error) {
	known, err := p.RecordsOf(group)
	further := make(Records)
	for key, value := range records {
		if _, ok := known[key]; !ok {
			further[key] = value
		}
	}
	if err != nil || len(further) == 0 {
		return nil, err
	}
	return []Excerpt{NewExcerpt(group, further)}, nil
}

// WithExcerpts returns p with these in place of its own.
func (p *Profile) WithExcerpts(lists ...[]Excerpt) *Profile {
	out := *p
	out.Excerpts = joinExcerpts(lists...)
	if slices.EqualFunc(out.Excerpts, p.Excerpts, haveOneName) {
		return p
	}
	return &out
}

func joinExcerpts(lists ...[]Excerpt) []Excerpt {
	all := slices.Concat(lists...)
	slices.SortStableFunc(all, func(a, b Excerpt) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(all, haveOneName)
}

func haveOneName(a, b Excerpt) bool { return a.Name == b.Name }

// Keeps returns the kinds of which p has excerpts.
func (p *Profile) Keeps() (kinds []ExcerptKind) {
	for _, e := range p.Excerpts {
		kinds = append(kinds, e.Kind())
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}
