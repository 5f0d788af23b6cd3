package gprof

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/gmon"
	"github.com/mkgmon/mkgmon/image"
	"github.com/mkgmon/mkgmon/internal/base/blob"
	"github.com/mkgmon/mkgmon/internal/gprof/companion"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
)

// The names of a Program's files.
const (
	GmonName    = "gmon.out"
	SymbolsName = "program.sym"
)

// A Program is one event's samples in all images, as if they were one executable.
// Its addresses are made up: a cell or so for each line of each function that is
// in a stack. So it is small, and fits any word size and both formats.
type Program struct {
	Histogram
	Symbols blob.Blob // its companion
}

// noCaller stands in for the caller of an outermost frame.
const noCaller = "[no caller]"

// NewProgram returns the Program of e, which is an event of p.
func NewProgram(p *profile.Profile, e *profile.Event, o Options) (*Program, error) {
	functions, s, target := functionsOf(p), scaleOf(e, o).fitted(e.Kept()), mainTarget(p, e)
	g, err := newCallGraph(p, e, s, functions)
	if err != nil {
		return nil, err
	}
	tooManyArcs := g.hasTooManyArcs()
	g.keepShownArcs()
	space := newAddressSpace(g, e)
	space.addNodes(functions)

	file := gmon.Profile{Target: targetOf(target), Rate: s.rate, Dimension: s.dimension, Bins: space.bins, Arcs: make([]gmon.Arc, len(g.arcs))}
	for i, a := range g.arcs {
		file.Arcs[i] = gmon.Arc{From: uint64(space.cells[a.site]), To: space.entries[g.nodeOf[a.callee]], Count: max(1, s.round(a.cost))}
		if g.hasCalls {
			file.Arcs[i].Count = a.cost
		}
	}
	file.Arcs = sortedArcs(file.Arcs)
	program := &Program{Histogram{scale: s, file: file, tooManyArcs: tooManyArcs}, companion.Of(target, space.funcs)}
	program.finish(o, target, companion.Span{Start: firstCell, End: space.next})
	return program, nil
}

// mainTarget returns the machine of the busiest binary that has names, or failing
// that of any image, since a cross toolchain's gprof reads no other.
func mainTarget(p *profile.Profile, e *profile.Event) symtab.Target {
	if len(p.Images) == 0 {
		return symtab.DefaultTarget
	}
	samples := make(map[*profile.Image]uint64)
	for img, costs := range costsByImage(p, e) {
		var sum uint64
		for _, c := range costs {
			sum += c.Samples
		}
		samples[img] = sum
	}
	rank := func(img *profile.Image) int {
		if img.FuncCount > 0 && img.Kind == image.Binary {
			return 2
		}
		return min(img.FuncCount, 1)
	}
	return slices.MaxFunc(p.Images, func(a, b *profile.Image) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(samples[a], samples[b]))
	}).Target
}

const firstCell = 0x1000

// An addressSpace lays out the nodes of a call graph, one after another.
type addressSpace struct {
	*callGraph
	maxCount uint64 // the most that one cell counts
	total    uint64 // so far, which is rounded as in bins
	next     uint64 // the first free cell

	cells   []uint32 // by site
	entries []uint64 // by node
	bins    []gmon.Bin
	funcs   []companion.SourceFunc
	lines   []companion.SourceLine // scratch space of addFunction
}

func newAddressSpace(g *callGraph, e *profile.Event) *addressSpace {
	const maxExtraCells = 1 << 20
	return &addressSpace{
		callGraph: g, maxCount: max(math.MaxUint16, g.scale.count(e.Kept())/maxExtraCells), next: firstCell,
		cells: make([]uint32, len(g.nodeOf)), entries: make([]uint64, len(g.nodes)),
		bins: make([]gmon.Bin, 0, len(e.Self)), funcs: make([]companion.SourceFunc, 0, len(g.nodes)+1),
	}
}

// addNodes adds those that are in a stack, and then the stand-in for their callers.
func (s *addressSpace) addNodes(functions []function) {
	shown := make([]function, 0, len(s.nodes))
	var lines []siteLine
	for id, sites := range s.sitesByNode() {
		if len(sites) == 0 {
			continue
		}
		lines = lines[:0]
		for _, site := range sites {
			lines = append(lines, siteLine{site: site})
			if site < s.external {
				lines[len(lines)-1].sourceLine = lineAt(s.profile, site)
			}
		}
		f := functions[s.nodes[id].function]
		s.entries[id], shown = s.next, append(shown, f)
		s.addFunction(f.Origin, lines)
	}
	for i, name := range uniqueNames(shown) {
		s.funcs[i].Name = name
	}
	s.addFunction(profile.Origin{}, []siteLine{{site: s.external}})
	s.funcs[len(shown)].Name = noCaller
}

// sitesByNode returns the sites that have samples, that an arc leaves, or that a counted call enters.
func (g *callGraph) sitesByNode() [][]profile.LocationID {
	calls := make([]bool, len(g.nodeOf))
	for _, a := range g.arcs {
		calls[a.site] = a.site != g.external
		calls[a.callee] = calls[a.callee] || g.hasCalls
	}
	sites := make([][]profile.LocationID, len(g.nodes))
	for id, node := range g.nodeOf {
		if calls[id] || g.self[id] > 0 {
			sites[node] = append(sites[node], profile.LocationID(id))
		}
	}
	return sites
}

type siteLine struct {
	sourceLine
	site profile.LocationID
}

// addFunction gives each line one run of cells, and so one row under gprof -l.
// The first is the declaration's if that is known, which is where gprof -A marks it.
func (s *addressSpace) addFunction(origin profile.Origin, sites []siteLine) {
	slices.SortFunc(sites, func(a, b siteLine) int {
		if a.number != b.number {
			return cmp.Compare(a.number-1, b.number-1) // 0, which is no line, comes last
		}
		return strings.Compare(a.file, b.file)
	})
	f, hasLines := companion.SourceFunc{Entry: s.next, Lines: s.lines[:0]}, sites[0].number != 0
	if declared := (sourceLine{origin.File, origin.StartLine}); hasLines && declared.file != "" && declared.number != 0 && declared != sites[0].sourceLine {
		f.Lines = append(f.Lines, companion.SourceLine{Cell: s.next, File: declared.file, Number: declared.number})
		s.addCells(0)
	}
	for len(sites) > 0 {
		line, before := sites[0].sourceLine, s.scale.round(s.total)
		for ; len(sites) > 0 && sites[0].sourceLine == line; sites = sites[1:] {
			s.cells[sites[0].site] = uint32(s.next)
			s.total += s.self[sites[0].site]
		}
		if line = cmp.Or(line, noLine); hasLines {
			f.Lines = append(f.Lines, companion.SourceLine{Cell: s.next, File: line.file, Number: line.number})
		}
		s.addCells(s.scale.round(s.total) - before)
	}
	f.End, s.lines, f.Lines = s.next, f.Lines, slices.Clone(f.Lines)
	s.funcs = append(s.funcs, f)
}

// addCells adds one, or as many as keep a count within the 16 bits of the BSD format.
func (s *addressSpace) addCells(count uint64) {
	for isFirst := true; isFirst || count > 0; isFirst = false {
		part := min(count, s.maxCount)
		if part > 0 {
			s.bins = append(s.bins, gmon.Bin{Vaddr: s.next, Count: part})
		}
		s.next, count = s.next+gmon.BinSize, count-part
	}
}
