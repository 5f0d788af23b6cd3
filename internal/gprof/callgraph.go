package gprof

import (
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/base/lazy"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/profile/symtab"
)

// A callGraph is the stacks of one event as arcs, across all images.
//
// gprof shares a function's total among its callers by arc count. If each arc
// counts the samples that passed along it, a function's arcs add up to its total,
// and each caller's share is exact. That fails only within a cycle, so code that
// would join unrelated paths into one gets a node for each named caller.
type callGraph struct {
	arcWalk
	// nodes starts with the profile's functions. Per-caller nodes follow, each with
	// a site of its own, past the external one.
	nodes     []node
	splits    []bool // by function: it is in no stack itself, since each caller has a node for it
	perCaller map[node]profile.LocationID
	self      []uint64 // by site
	// hasCalls reports that the arcs' costs are calls, which the program itself counted.
	hasCalls bool
}

// A node is an entry of gprof's call graph: a function, and for a per-caller node how that was reached.
type node struct {
	function int32
	caller   int32 // the nearest node above that is not per-caller, or none
	depth    int32 // from that caller, in per-caller nodes; 0 for any other node
}

// asyncEntry matches the entries of interrupts, traps and signal handlers,
// which seem to be called by whatever was running.
var asyncEntry = lazy.Regexp(`^(asm_(sysvec|exc)_\w+|(asm_)?(common|apic_timer)_interrupt|(async_)?page_fault|` + // x86 Linux
	`handle_exception|` + // i386 and RISC-V Linux
	`el[01][th]?_(32_|64_)?(irq|sync)|__(irq|dabt|pabt)_(svc|usr)|` + // ARM Linux
	`\w+_common_virt|__replay_soft_interrupts|(ext|io)_int_handler|pgm_check_handler|` + // PowerPC and s390 Linux
	`calltrap|X(timerint|apic_isr\d|ipi_intr_bitmap_handler)(_pti|_u)?|` + // FreeBSD
	`__restore(_rt)?|__default_(rt_)?sa_restorer|__(kernel|vdso)_(rt_)?sig(return|tramp\w*))$`)

// isAsyncEntry spares Go's and C++'s many names the expression, which is slow.
func isAsyncEntry(name string) bool {
	if strings.HasPrefix(name, "_Z") || strings.Contains(name, ".") {
		return strings.TrimSuffix(name, ".abi0") == "runtime.sigtramp"
	}
	return asyncEntry().MatchString(name)
}

func newCallGraph(p *profile.Profile, e *profile.Event, s scale, functions []function) (*callGraph, error) {
	g := &callGraph{
		arcWalk: newArcWalk(newArcCounter(p, e, s, 1)), nodes: make([]node, len(functions)),
		splits: make([]bool, len(functions)), perCaller: make(map[node]profile.LocationID),
	}
	chained, err := hasChains(e) // without any, there is no arc to find and no caller to split by
	for id, f := range functions {
		g.nodes[id].function, g.splits[id] = int32(id), chained && (f.Name == symtab.Unknown || isAsyncEntry(f.Name))
	}
	for id := range p.Locations {
		g.nodeOf[id] = functions[p.Locations[id].Func.ID].same
	}
	g.self = make([]uint64, len(g.last), cap(g.last))
	for _, self := range e.Self {
		if !g.splits[g.nodeOf[self.Location]] {
			g.self[self.Location] = s.amount(self.Cost)
		}
	}
	if chained {
		err = e.EachStack(g.add)
	}
	g.leave(0)
	g.rejoinEntries(functions)
	if g.hasCalls = len(e.Calls) > 0; g.hasCalls {
		g.arcs = g.arcs[:0]
		for _, call := range e.Calls {
			g.arcs = append(g.arcs, arc{site: call.From, callee: call.To, cost: call.Count})
		}
	}
	return g, err
}

// add gives every frame of a stack an arc.
func (g *callGraph) add(s profile.Stack) {
	g.descend(s)
	path, isFull := g.path, g.hasTooManyArcs()
	caller := path[s.Shared].site
	for depth := s.Shared + 1; depth < len(path); depth++ {
		site := s.Frames[depth-1]
		if id := g.nodeOf[site]; g.splits[id] {
			site = g.siteBelow(caller, id)
		}
		at := &path[depth]
		at.cost, at.repeated, at.site, at.caller, at.arc = 0, 0, site, int32(depth-1), arcRef{}
		if !isFull {
			if at.arc = g.last[caller]; at.arc.node != g.nodeOf[site]+1 { // which spares most frames a call
				at.arc = g.arc(caller, site)
			}
			g.enter(int32(depth))
		}
		caller = site
	}
	path[len(path)-1].cost += g.scale.amount(s.Cost)
	if caller > g.external {
		g.self[caller] += g.scale.amount(s.Cost)
	}
}

// hasTooManyArcs counts those that gprof sees, which join functions. Those of
// call sites only take memory, and a sum of builds has them for each build.
func (g *callGraph) hasTooManyArcs() bool {
	return len(g.pairs) > maxArcs || len(g.arcs) > maxArcs+2*len(g.nodeOf)
}

// siteBelow returns the site of a function's per-caller node, given the site that
// calls it. The depth keeps two images that call each other from making a cycle.
func (g *callGraph) siteBelow(caller profile.LocationID, function int32) profile.LocationID {
	context := node{function, g.nodeOf[caller], 1}
	if caller > g.external {
		above := g.nodes[context.caller]
		if above.function == function {
			return caller
		}
		context.caller, context.depth = above.caller, above.depth+1
	}
	site, ok := g.perCaller[context]
	if !ok {
		site = profile.LocationID(len(g.nodeOf))
		g.perCaller[context] = site
		g.nodeOf, g.last, g.self = append(g.nodeOf, int32(len(g.nodes))), append(g.last, arcRef{}), append(g.self, 0)
		g.nodes, g.images = append(g.nodes, context), append(g.images, 0)
	}
	return site
}

// rejoinEntries makes each asyncEntry one node again, but for the callers that
// themselves run below some entry. No other can be part of a cycle with it.
//
// A cycle stays where f is interrupted by a handler that also calls f. Each is then
// part of the other's total, which no graph without a cycle can show.
func (g *callGraph) rejoinEntries(functions []function) {
	callees := make([][]int32, len(g.nodes))
	for _, a := range g.arcs {
		if from, to := g.endsOf(a); from != none && from != to {
			callees[from] = append(callees[from], to)
		}
	}
	var entries []int32
	for id, n := range g.nodes {
		if n.depth > 0 && functions[n.function].Name != symtab.Unknown {
			entries = append(entries, int32(id))
		}
	}
	isBelow := make([]bool, len(g.nodes))
	for queue := slices.Clone(entries); len(queue) > 0; queue = queue[1:] {
		for _, callee := range callees[queue[0]] {
			if !isBelow[callee] {
				isBelow[callee], queue = true, append(queue, callee)
			}
		}
	}
	for _, id := range entries {
		if n := g.nodes[id]; !isBelow[id] {
			g.nodeOf[g.perCaller[n]] = n.function
		}
	}
}

// endsOf returns an arc's nodes. The caller of an outermost frame is none.
func (g *callGraph) endsOf(a arc) (caller, callee int32) {
	return g.nodeOf[a.site], g.nodeOf[a.callee]
}

// keepShownArcs drops the arcs that carry no cost, or all if there are too many.
// An outermost frame keeps its arc only if the function has callers too, which
// gprof would otherwise charge for all of it.
func (g *callGraph) keepShownArcs() {
	isCalled := make([]bool, len(g.nodes))
	for _, a := range g.arcs {
		if from, to := g.endsOf(a); from != none && from != to {
			isCalled[to] = true
		}
	}
	if g.hasTooManyArcs() {
		g.arcs = nil
	}
	g.arcs = slices.DeleteFunc(g.arcs, func(a arc) bool {
		from, to := g.endsOf(a)
		return a.cost == 0 || from == none && !isCalled[to] || from == to && a.site > g.external
	})
}
