package cli

import (
	"slices"

	"github.com/mkgmon/mkgmon/internal/analysis/metric"
	"github.com/mkgmon/mkgmon/internal/profile"
)

func metricFlags() []param {
	return []param{
		boolFlag("metrics", "show the events side by side, with instructions per cycle and miss rates"),
		listFlag("metric", "add to those a `DEFINITION` such as 'missed = 100 * cache-misses / cache-references'; repeatable"),
	}
}

// metricOptions are what metricFlags ask for.
type metricOptions struct {
	isWanted bool
	own      []metric.Definition
}

func (v *values) metricOptions() metricOptions {
	o := metricOptions{isWanted: v.Bool("metrics") || v.IsSet("metric")}
	for _, text := range v.StringSlice("metric") {
		d, err := metric.ParseDefinition(text)
		if err != nil {
			v.reject("metric", text, err.Error())
		} else if slices.ContainsFunc(o.own, func(other metric.Definition) bool { return other.Name == d.Name }) {
			v.reject("metric", text, "another metric has that name")
		}
		o.own = append(o.own, d)
	}
	return o
}

// set returns the columns that were asked for, or nil. A page has the usual ratios even unasked.
func (o metricOptions) set(con *console, p *profile.Profile, events []*profile.Event, isPage bool) (*metric.Set, error) {
	if !o.isWanted && (!isPage || !hasUsualRatios(p, events)) {
		return nil, nil
	}
	set, err := metric.Of(p, events, o.own)
	if err != nil {
		return nil, err
	}
	con.warnAll(set.Warnings)
	if len(set.Metrics) == 0 && len(set.Warnings) == 0 {
		con.infof("These events give none of the usual ratios; write your own with --metric, or name the events with --rename-event.")
	}
	return set, nil
}

func hasUsualRatios(p *profile.Profile, events []*profile.Event) bool {
	if len(events) < 2 {
		return false
	}
	set, err := metric.Of(p, events, nil)
	return err == nil && len(set.Metrics) > 0
}
