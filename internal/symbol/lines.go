package symbol

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/base/radix"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
	"github.com/mkgmon/mkgmon/internal/symbol/debuginfo"
	"github.com/mkgmon/mkgmon/internal/symbol/elflayout"
	"github.com/mkgmon/mkgmon/internal/symbol/gopclntab"
	"github.com/mkgmon/mkgmon/internal/symbol/lines"
	"github.com/mkgmon/mkgmon/internal/symbol/locate"
)

// AddLines sets the Lines of all the image's locations that have any, and the
// origins of their functions; or none, with a warning.
func (r *Resolver) AddLines(named *Named, locations []*profile.Location) {
	if named.files.DWARF == "" && !named.isGo || len(locations) == 0 {
		return
	}
	if err := guard(func() error { return r.readLines(named, locations) }); errors.Is(err, errors.ErrUnsupported) {
		named.Note.warn(fmt.Errorf("no source lines: %w", err))
	} else if err != nil {
		named.Note.warn(fmt.Errorf("no source lines, since its debug data is damaged: %w", err))
	}
}

func (r *Resolver) readLines(named *Named, locations []*profile.Location) error {
	table, err := named.Image.Table()
	if err != nil {
		return err
	}
	order := make([]radix.Item, 0, len(locations))
	for i, l := range locations {
		if vaddr, _, ok := table.Locate(l.Anchor, l.Offset); ok {
			order = append(order, radix.Item{Key: vaddr, Index: i})
		}
	}
	order = radix.Sort(order)
	vaddrs := make([]uint64, len(order))
	for i, item := range order {
		vaddrs[i] = item.Key
	}
	found, err := r.positions(named, table, vaddrs)
	if err != nil {
		return err
	}
	for i, position := range found {
		locations[order[i].Index].Lines = position.Lines
	}
	origins := originsOf(table, vaddrs, found)
	for vaddr, origin := range named.Image.Origins { // which other logs share
		if _, known := origins[vaddr]; !known {
			origins[vaddr] = origin
		}
	}
	named.Image.Origins = origins
	return nil
}

// originsOf takes each function's origin from the first of its addresses that has one.
func originsOf(table *symtab.Table, vaddrs []uint64, found []lines.Position) map[uint64]profile.Origin {
	origins := make(map[uint64]profile.Origin)
	var done uint64
	for i, vaddr := range vaddrs {
		if vaddr < done || found[i].Origin.File == "" {
			continue
		}
		if at, ok := table.Find(vaddr); ok {
			f := table.Funcs[at]
			origins[f.Vaddr], done = found[i].Origin, f.Vaddr+f.Size
		}
	}
	return origins
}

// positions takes Go code from Go's own table, as its runtime does, and the rest from DWARF.
func (r *Resolver) positions(named *Named, table *symtab.Table, vaddrs []uint64) ([]lines.Position, error) {
	var found []lines.Position
	var inGo func(vaddr uint64) bool
	if named.isGo {
		f, release, err := r.Open(named.files.Image)
		if err != nil {
			return nil, err
		}
		defer release()
		goTable, err := gopclntab.Read(f)
		if err != nil && named.files.DWARF == "" {
			return nil, err
		}
		if err == nil && (goTable.HasStartLines() || named.files.DWARF == "") {
			found, inGo = goTable.Positions(vaddrs), goTable.Covers
		}
	}
	if found == nil {
		found = make([]lines.Position, len(vaddrs))
	}
	var rest []uint64
	var restAt []int
	for i, vaddr := range vaddrs {
		if inGo == nil || !inGo(vaddr) {
			rest, restAt = append(rest, vaddr), append(restAt, i)
		}
	}
	if len(rest) == 0 || named.files.DWARF == "" {
		return found, nil
	}
	described, err := r.readDWARF(named, table, rest)
	for i, position := range described {
		found[restAt[i]] = position
	}
	return found, err
}

// readDWARF finds positions in an image's debug file and those that it refers to.
func (r *Resolver) readDWARF(named *Named, table *symtab.Table, vaddrs []uint64) ([]lines.Position, error) {
	file, release, err := r.openDebugFile(named.files.DWARF)
	if err != nil {
		return nil, err
	}
	defer release()
	f := file.File
	debug, err := debuginfo.ReadFor(f, file.streams, named.Image.System, slices.DeleteFunc(slices.Clone(vaddrs), func(vaddr uint64) bool {
		i, inFunc := table.Find(vaddr)
		return inFunc && strings.HasSuffix(table.Funcs[i].Name, "@plt") // no unit holds what the linker made
	}))
	if err != nil {
		return nil, err
	}
	parts := partReader{Resolver: r, search: named.parts, note: &named.Note}
	link, isLinked := debuginfo.LinkOf(f)
	if isLinked {
		debug.Supplement = parts.supplement(link)
	}
	lowest, _ := elflayout.Code(f.ELF, named.Image.System)
	found, unreadable, err := lines.Find(lines.Image{Debug: debug, Table: table, Lowest: lowest, Split: parts.split}, vaddrs)
	if unreadable && (!isLinked || debug.Supplement != nil) { // else the cause has been given
		named.Note.warn(ErrUnreadableNames)
	}
	if parts.lacking != nil {
		named.Note.warn(parts.lacking)
	}
	named.Note.Warnings = append(named.Note.Warnings, named.parts.Warnings()...)
	return found, err
}

// A partReader reads the files that hold parts of one image's debug data. One that
// is missing or damaged costs only what is in it.
type partReader struct {
	*Resolver
	search *locate.Parts
	note   *Note
	// packages has the .dwp files, once they have been looked for.
	packages []*debuginfo.SplitFile
	lacking  *SplitError
}

// try reports whether read could use a file. Why not is in the trace.
func (p *partReader) try(file string, read func(*image.File) error) bool {
	f, release, err := p.Open(file)
	if err == nil {
		defer release()
		err = read(f)
	}
	if err != nil {
		p.note.tracef("%s: %v", p.NameOf(file), err)
		return false
	}
	p.note.Files = append(p.note.Files, file)
	p.note.tracef("%s: read", p.NameOf(file))
	return true
}

func (p *partReader) supplement(link debuginfo.Link) *debuginfo.File {
	var shared *debuginfo.File
	read := func(f *image.File) (err error) {
		shared, err = link.Read(f)
		return err
	}
	for file := range p.search.Supplements(link.Path, link.ID) {
		if p.try(file, read) {
			return shared
		}
	}
	p.note.warn(&SupplementError{link.Path})
	return nil
}

func (p *partReader) split(skeleton *debuginfo.Entry) *debuginfo.Unit {
	unit := p.packed(skeleton.Unit)
	if unit != nil {
		return unit
	}
	read := func(f *image.File) error {
		split, err := debuginfo.ReadSplit(f)
		if err == nil {
			unit, err = split.Unit(skeleton.Unit)
		}
		return err
	}
	folder, name := skeleton.Text(debuginfo.CompDir), skeleton.Text(debuginfo.SplitName)
	if !path.IsAbs(name) {
		name = path.Join(folder, name)
	}
	if slices.ContainsFunc(p.search.SplitFiles(name), func(file string) bool { return p.try(file, read) }) {
		return unit
	}
	if p.lacking == nil {
		p.lacking = &SplitError{First: name}
	}
	p.lacking.Units++
	return nil
}

func (p *partReader) packed(skeleton *debuginfo.Unit) *debuginfo.Unit {
	if p.packages == nil {
		p.readPackages()
	}
	for _, pack := range p.packages {
		unit, err := pack.Unit(skeleton)
		if err == nil {
			return unit
		}
		if !errors.Is(err, debuginfo.ErrOtherBuild) {
			p.note.tracef("a package of split units: %v", err)
		}
	}
	return nil
}

func (p *partReader) readPackages() {
	p.packages = []*debuginfo.SplitFile{}
	for _, file := range p.search.Packages() {
		p.try(file, func(f *image.File) error {
			pack, err := debuginfo.ReadSplit(f)
			if err == nil {
				p.packages = append(p.packages, pack)
			}
			return err
		})
	}
}
