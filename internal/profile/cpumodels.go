package profile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mkgmon/mkgmon/internal/base/lazy"
)

// An hwpmc log may give an event only as a number, which stands for another
// event on another CPU model. In a sum such events stay apart, as NAME@MODEL.

const modelSeparator = "@"

// eventNamer gives the names under which the events of several drafts are added up.
type eventNamer struct {
	models map[string][]string // by plain name
}

func newEventNamer(drafts []*Draft) eventNamer {
	models := make(map[string][]string)
	for _, d := range drafts {
		for _, e := range d.Events {
			name := plainName(e.Name, e.CPUModel)
			if e.hasSamples() && e.CPUModel != "" && !slices.Contains(models[name], e.CPUModel) {
				models[name] = append(models[name], e.CPUModel)
			}
		}
	}
	return eventNamer{models}
}

func (n eventNamer) name(e DraftEvent) string {
	name := plainName(e.Name, e.CPUModel)
	if e.CPUModel != "" && len(n.models[name]) > 1 {
		return name + modelSeparator + e.CPUModel
	}
	return name
}

func plainName(name, model string) string {
	if model == "" {
		return name
	}
	return strings.TrimSuffix(name, modelSeparator+model)
}

// A ModelWarning tells of an event in a sum that is known only by its number.
type ModelWarning struct {
	Event string
	// Models are those whose events were kept apart. It is empty if events were
	// added up whose logs do not say their model.
	Models []string
	// Raw is set for a raw event of perf's, which was added up over several CPUs.
	Raw bool
}

func (w *ModelWarning) Error() string {
	if w.Raw {
		return w.Event + " is a raw code, which can be another event on each CPU model, and the logs are from several; they are added up all the same"
	}
	if len(w.Models) == 0 {
		return w.Event + " is another event on each CPU model, and a profile of format 1 does not say its model; they are added up all the same"
	}
	return fmt.Sprintf("%s is another event on each CPU model, so those of %s are kept apart", w.Event, strings.Join(w.Models, " and "))
}

// ModelWarnings returns one for each event that several CPU models have, or may have.
func (p *Profile) ModelWarnings() []*ModelWarning {
	var hwpmcLogs, withoutCPU int
	perfCPUs := make(map[string]bool)
	for _, log := range p.Logs {
		if log.Kind == "perf" && log.CPU != "" {
			perfCPUs[log.CPU] = true
		}
		if log.Kind == "pmclog" {
			hwpmcLogs++
		}
		if log.Kind == "pmclog" && log.CPU == "" {
			withoutCPU++
		}
	}
	var warnings []*ModelWarning
	apart := make(map[string]*ModelWarning)
	for _, e := range p.Events {
		switch name := plainName(e.Name, e.CPUModel); {
		case name != e.Name && apart[name] != nil:
			apart[name].Models = append(apart[name].Models, e.CPUModel)
		case name != e.Name:
			apart[name] = &ModelWarning{Event: name, Models: []string{e.CPUModel}}
			warnings = append(warnings, apart[name])
		case hwpmcLogs > 1 && withoutCPU > 0 && isNumbered(name):
			warnings = append(warnings, &ModelWarning{Event: name})
		case len(perfCPUs) > 1 && rawPerfEvent().MatchString(name):
			warnings = append(warnings, &ModelWarning{Event: name, Raw: true})
		}
	}
	return warnings
}

// rawPerfEvent matches r1a8, cpu/r1a8/ and cpu/event=0xa8,umask=1/, with any modifiers.
var rawPerfEvent = lazy.Regexp(`(^|/)r(0x)?[0-9a-fA-F]+($|[:/,])|[/,](event|config)=`)

// isNumbered recognises the names that the hwpmc reader makes from numbers.
func isNumbered(name string) bool {
	return strings.HasPrefix(name, "event-0x") || strings.HasPrefix(name, "event-row-0x")
}
