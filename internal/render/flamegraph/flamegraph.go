// Package flamegraph writes a profile, or the difference of two, as a page to
// explore. The page holds every stack, as a call tree in packed columns, and its
// scripts do the sums. web/types.js describes the data from their side.
package flamegraph

import (
	"embed"
	"io"

	"github.com/mkgmon/mkgmon/internal/analysis/metric"
	"github.com/mkgmon/mkgmon/internal/analysis/view"
	"github.com/mkgmon/mkgmon/internal/base/safetext"
	"github.com/mkgmon/mkgmon/internal/profile"
	"github.com/mkgmon/mkgmon/internal/render/page"
	"github.com/mkgmon/mkgmon/process"
)

//go:embed web
var web embed.FS

type pageData struct {
	Facts    []string     `json:"facts"`
	Warnings []string     `json:"warnings"`
	Frames   packed       `json:"frames"`
	Events   []eventData  `json:"events"`
	Clock    *clock       `json:"clock,omitempty"`
	Command  *Command     `json:"command,omitempty"`
	Verdict  *verdictData `json:"verdict,omitempty"`
	Metrics  *metricsData `json:"metrics,omitempty"`
}

// metricsData has the table's further columns. The page works them out, for the time and threads in view.
type metricsData struct {
	Headings    []string             `json:"headings"`
	Events      []int                `json:"events"` // indexes in pageData.Events
	Expressions []*metric.Expression `json:"expressions"`
	MinSamples  int                  `json:"minSamples"`
}

func metricsOf(set *metric.Set) *metricsData {
	data := &metricsData{Headings: set.Headings(), Expressions: []*metric.Expression{}, MinSamples: metric.MinSamples}
	for _, e := range set.Events {
		data.Events = append(data.Events, e.Index)
	}
	for _, m := range set.Metrics {
		data.Expressions = append(data.Expressions, m.Expression)
	}
	return data
}

type eventData struct {
	Name string       `json:"name"`
	Unit process.Unit `json:"unit"`
	// Word is the name as a shell takes it, if a command must name the event.
	Word       string          `json:"word,omitempty"`
	HasStacks  bool            `json:"hasStacks"`
	Tree       packedTree      `json:"tree"`
	Costs      packedCosts     `json:"costs"`
	Timeline   *packedTimeline `json:"timeline,omitempty"`
	Difference *differenceData `json:"difference,omitempty"`
}

func (d pageData) write(w io.Writer, title string, frames *frameTable) error {
	var err error
	d.Frames, err = packJSON(frames.labelled())
	if err != nil {
		return err
	}
	return page.Page[pageData]{Name: "flamegraph", Files: web}.Write(w, safetext.Line(title), d)
}

// A Graph is the page of one profile.
type Graph struct {
	Title  string
	View   *view.View
	Events []*profile.Event // the first is shown first
	// Selection is what chose the profile's samples.
	Selection profile.Selection
	Command   Command
	// Metrics, if set, were made of Events.
	Metrics *metric.Set
}

// A Command prints the page's numbers. All its parts are quoted for a shell.
type Command struct {
	Start string `json:"start"`
	// Choices has the values of the flags that the page may set in its turn.
	Choices map[string]string `json:"choices"`
	Profile string            `json:"profile"`
}

// Write writes the page.
func (g Graph) Write(w io.Writer) error {
	p := g.View.Profile
	caveats, err := view.Caveats(p.Logs, g.Events, g.Selection)
	if err != nil {
		return err
	}
	data := pageData{Facts: append(factsOf(p), selectionFacts(g.Selection)...), Warnings: warningsOf(g.Title, append(caveats, view.ImageCaveats(p, g.Events)...))}
	if p.Timeline != nil {
		c, err := newClock(p.Timeline, g.Selection.Time, g.Events)
		if err != nil {
			return err
		}
		data.Clock, data.Command = c, &g.Command
	}
	if g.Metrics != nil && len(g.Metrics.Events) > 0 {
		data.Metrics, data.Warnings = metricsOf(g.Metrics), append(data.Warnings, g.Metrics.Caveats()...)
	}
	frames := newFrameTable()
	for _, e := range g.Events {
		event, err := g.packEvent(e, frames, data.Clock)
		if err != nil {
			return err
		}
		data.Events = append(data.Events, event)
	}
	return data.write(w, g.Title, frames)
}

// packEvent roots each stack at its process's name.
func (g Graph) packEvent(e *profile.Event, frames *frameTable, c *clock) (eventData, error) {
	p, trie, functions := g.View.Profile, view.NewTrie(), frames.of(g.View)
	var path []view.FrameID
	stacks := stackList{make([]int32, 0, e.StackCount), make([]profile.Cost, 0, e.StackCount)}
	err := g.View.EachChain(e, func(s profile.Stack, chain []view.FrameID) {
		path = functions.translate(append(path[:0], frames.process(p.Comms[s.Comm])), chain)
		stacks.add(trie.Insert(path), s.Cost)
	})
	if err != nil {
		return eventData{}, err
	}
	tree, stackCount := packTree(trie, &stacks)
	data := eventData{Name: safetext.Line(e.Name), Unit: e.Unit, Tree: tree, Costs: stacks.packCosts(stackCount)}
	data.HasStacks, err = view.HasStacks(e)
	if err != nil {
		return eventData{}, err
	}
	if len(p.Events) > 1 {
		data.Word = safetext.ShellWord(e.Name)
	}
	if c != nil {
		data.Timeline, err = c.pack(e, stacks.ends)
	}
	return data, err
}

// factsOf says what a page is of, for someone who is sent it.
func factsOf(p *profile.Profile) []string {
	var facts []string
	if len(p.Logs) > 1 {
		facts = append(facts, "the sum of "+view.Plural(uint64(len(p.Logs)), "log"))
	}
	if len(p.Logs) == 1 && p.Logs[0].Host != "" {
		facts = append(facts, safetext.Line(p.Logs[0].Host))
	}
	if len(p.Logs) == 1 && !p.Logs[0].Recorded.IsZero() {
		facts = append(facts, p.Logs[0].Recorded.Format("2006-01-02 15:04 UTC"))
	}
	if p.Timeline == nil {
		facts = append(facts, "no timeline, so no threads or times to choose")
	}
	return facts
}

func selectionFacts(s profile.Selection) []string {
	if s.IsAll() {
		return nil
	}
	return []string{"only " + safetext.Line(s.String())}
}

// warningsOf puts a profile's name before each of its caveats.
func warningsOf(name string, caveats []string) (warnings []string) {
	for _, caveat := range caveats {
		warnings = append(warnings, safetext.Line(name+" "+caveat))
	}
	return warnings
}
