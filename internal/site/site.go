// Package site publishes an archive as a folder of pages that link to each other.
// They are made of the archive alone: no binary or source file is opened.
package site

import (
	"bytes"
	"context"
	"io"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mkgmon/mkgmon/internal/analysis/compare"
	"github.com/mkgmon/mkgmon/internal/analysis/trend"
	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/base/parallel"
	"github.com/mkgmon/mkgmon/internal/render/overview"
	"github.com/mkgmon/mkgmon/internal/render/page"
	plots "github.com/mkgmon/mkgmon/internal/render/trend"
)

// FirstPage is the name of the page at which a site starts.
const FirstPage = "index.html"

// mostAtOnce bounds the series that are in memory.
const mostAtOnce = 4

// A Site is what is to be published.
type Site struct {
	// Title names the archive, and Location does so in a command.
	Title, Location string
	Archive         trend.Source
	Series          []archive.Series
	Accepted        []archive.Acceptance
	Options         compare.Options
	Filter          plots.Filter
	// Warnings are about the whole archive.
	Warnings []error
	Now      time.Time
	// Recipe has whatever decides a page besides its entries: the program's version, and the flags.
	Recipe []string
	// Commands returns those to run after the verdict on a series.
	Commands func(archive.Series, compare.Verdict) []string
	// Advised words warnings for a page.
	Advised func([]error) []string
}

// A Result says what publishing did.
type Result struct {
	Written, Removed int
	// Warnings say which pages could not be made.
	Warnings []error
	// Unjudged has an error for each series with an entry whose totals cannot be read.
	Unjudged []error
}

type publisher struct {
	Site
	folder  folder
	written atomic.Int64
}

// Publish brings the site in dir up to date. A page is written before any that links
// to it, and removed after, so a run that is cut short leaves no broken link.
func (s Site) Publish(ctx context.Context, dir string) (Result, error) {
	p := &publisher{Site: s, folder: folder{path: dir}}
	if _, err := p.folder.digestOf(FirstPage); err != nil {
		return Result{}, err
	}
	all := make([]*seriesPages, len(s.Series))
	err := parallel.For(ctx, min(runtime.GOMAXPROCS(0), mostAtOnce), len(all), func(i int) error {
		all[i] = newSeriesPages(p, s.Series[i])
		return all[i].publish(ctx)
	})
	if err != nil {
		return Result{}, err
	}
	var result Result
	first := overview.Page{Title: s.Title, Warnings: s.Advised(s.Warnings)}
	var newest time.Time
	for _, pages := range all {
		if pages.summary.LastNight.After(newest) {
			newest = pages.summary.LastNight
		}
		result.Warnings = append(result.Warnings, pages.failures...)
		if pages.unread != nil {
			result.Unjudged = append(result.Unjudged, pages.unread)
		}
	}
	// Logs may arrive weeks late, so a series is measured against the others, and only all of them against the clock.
	for _, pages := range all {
		pages.summary.HasStopped = trend.IsOverdue(pages.past, newest)
		first.Series = append(first.Series, pages.summary)
	}
	first.IsStale = !slices.ContainsFunc(all, func(pages *seriesPages) bool { return !trend.IsOverdue(pages.past, s.Now) })
	if err := p.put(ctx, FirstPage, first.Write); err != nil {
		return Result{}, err
	}
	result.Written = int(p.written.Load())
	result.Removed, err = p.folder.sweep()
	return result, err
}

// put makes a page, and writes it unless it is there already.
func (p *publisher) put(ctx context.Context, name string, render func(io.Writer) error) error {
	var html bytes.Buffer
	if err := render(&html); err != nil {
		return err
	}
	madeOf := digest(html.String(), p.Title)
	if isThere, err := p.folder.keep(name, madeOf); isThere || err != nil {
		return err
	}
	return p.write(ctx, name, madeOf, html.Bytes())
}

func (p *publisher) write(ctx context.Context, name, madeOf string, html []byte) error {
	if name != FirstPage {
		html = page.WithParent(html, FirstPage, p.Title)
	}
	p.written.Add(1)
	return p.folder.write(ctx, name, madeOf, html)
}
