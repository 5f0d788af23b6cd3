package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mkgmon/mkgmon/internal/archive"
	"github.com/mkgmon/mkgmon/internal/base/dates"
	"github.com/mkgmon/mkgmon/internal/base/lazy"
)

const (
	// These keys of a label file are no labels.
	commitKey, dateKey = "commit", "date"

	maxLabelFile = 64 << 10
)

var (
	// labelFileName matches a folder's label file, and a log's, whose name it captures.
	labelFileName = lazy.Regexp(`(?i)^(?:(.+)\.)?labels(?:\.txt)?$`)
	compression   = lazy.Regexp(`\.(gz|zst|xz|bz2)$`)

	lineBreak = lazy.Regexp(`\r\n?|\n`)
	// labelLine captures a key, and a value in double quotes, in single ones or in none.
	labelLine = lazy.Regexp(`^(?:export\s+)?([\pL\pN_./-]+)\s*[=:\t]\s*(?:"([^"]*)"|'([^']*)'|([^"'].*?))\s*(?:\s#.*)?$`)
	secondKey = lazy.Regexp(`[,;\s][\pL\pN_./-]+\s*=|^#`)
)

// parseLabels reads KEY=VALUE lines. Keys come out in lower case, and the date in one spelling.
func parseLabels(text string) (archive.Labels, error) {
	labels := archive.Labels{}
	for i, line := range lineBreak().Split(text, -1) {
		line = strings.TrimSpace(strings.ReplaceAll(line, "\u00a0", " "))
		if line == "" || line[0] == '#' {
			continue
		}
		key, value, err := parseLabel(line)
		if earlier, isRepeated := labels[key]; err == nil && isRepeated && earlier != value {
			err = fmt.Errorf("%s already has the value %s; give it once", key, earlier)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		labels[key] = value
	}
	return labels, nil
}

func parseLabel(line string) (key, value string, err error) {
	if strings.ContainsFunc(line, func(c rune) bool { return c == utf8.RuneError || unicode.IsControl(c) && c != '\t' }) {
		return "", "", errors.New("it is not UTF-8 text; save the file as that")
	}
	if match := labelLine().FindStringSubmatch(line); match != nil && !secondKey().MatchString(match[4]) {
		key, value = strings.ToLower(match[1]), strings.TrimSpace(match[2]+match[3]+match[4])
	}
	if value == "" {
		return "", "", fmt.Errorf("%.80q is no label; write one KEY=VALUE on each line, with quotes if the value has another =", line)
	}
	if key != dateKey {
		return key, value, nil
	}
	span, err := dates.Parse(value, time.Now())
	if err != nil {
		return "", "", fmt.Errorf("the date %w", err)
	}
	if later, _ := dates.Parse(value, time.Now().AddDate(1, 0, 0)); !later.Start.Equal(span.Start) {
		return "", "", fmt.Errorf("the date %q depends on when it is read; write one such as 2026-03-02", value)
	}
	return key, span.Start.UTC().Format(time.RFC3339), nil
}

func readLabels(path string) (archive.Labels, error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() { // a folder may have the name, and a pipe would block
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, encoding.BOMOverride(transform.Nop)), maxLabelFile+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxLabelFile {
		return nil, fmt.Errorf("%s is over 64 KiB, and so no label file; rename it", path)
	}
	labels, err := parseLabels(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return labels, nil
}

// labelFiles are those of an inbox, by folder.
type labelFiles map[string]folderLabels

type folderLabels struct {
	// byLog has the files' paths by their log's name, and the folder's own by "".
	byLog map[string][]string
	// err is why the folder may have more.
	err error
}

// read returns what the files for a log in a folder say, or with "" those for the folder.
func (x labelFiles) read(folder, log string) (archive.Labels, error) {
	if err := x[folder].err; err != nil {
		return nil, err
	}
	switch paths := x[folder].byLog[log]; len(paths) {
	case 0:
		return nil, nil
	case 1:
		return readLabels(paths[0])
	default:
		return nil, fmt.Errorf("%s and %s both give its labels; keep one", paths[0], paths[1])
	}
}

// label gives a log what the files of its folders say, and then its own.
func (x labelFiles) label(l *Log) error {
	l.shared = archive.Labels{}
	folder := "."
	for part := range strings.SplitSeq(l.name, "/") {
		labels, err := x.read(folder, "")
		if err != nil {
			return err
		}
		maps.Copy(l.shared, labels)
		folder = path.Join(folder, part)
	}
	l.own = archive.Labels{}
	for _, name := range slices.Backward(namesFor(path.Base(l.name))) {
		labels, err := x.read(path.Dir(l.name), name)
		if err != nil {
			return err
		}
		maps.Copy(l.own, labels)
	}
	return nil
}

// namesFor returns what a label file may call a log, the closest name first.
func namesFor(log string) []string {
	plain := compression().ReplaceAllString(log, "") // it may have been compressed since
	names := []string{log, plain}
	if IsLogName(plain) { // people write perf.labels for perf.data
		names = append(names, strings.TrimSuffix(plain, path.Ext(plain)))
	}
	return slices.Compact(names)
}

// findLabels notes the label files in a folder's listing, which ended with err.
func (s *scan) findLabels(dir string, entries []fs.DirEntry, err error) {
	byLog := make(map[string][]string)
	for _, entry := range entries {
		if !strings.Contains(strings.ToLower(entry.Name()), "labels") { // far quicker than the expression, for thousands of logs
			continue
		}
		if match := labelFileName().FindStringSubmatch(entry.Name()); match != nil {
			byLog[match[1]] = append(byLog[match[1]], s.path(path.Join(dir, entry.Name())))
		}
	}
	s.labels[dir] = folderLabels{byLog, err}
	if len(byLog) > 0 {
		s.findStrayLabels(dir, entries)
	}
}

// findStrayLabels notes the label files of a folder that name no log, of any shard.
func (s *scan) findStrayLabels(dir string, entries []fs.DirEntry) {
	named := make(map[string][]string)
	for _, entry := range entries {
		for _, name := range namesFor(entry.Name()) {
			named[name] = append(named[name], path.Join(dir, entry.Name()))
		}
	}
	isLog := func(name string) bool { return IsLogName(name) || s.isThreadsLog(name) || s.IsLog(s.path(name)) }
	for _, entry := range entries {
		name, match := path.Join(dir, entry.Name()), labelFileName().FindStringSubmatch(entry.Name())
		isForOneLog := match != nil && match[1] != "" && !entry.IsDir() && !passingName().MatchString(entry.Name())
		if isForOneLog && s.Shard.has(name) && !slices.ContainsFunc(named[match[1]], isLog) {
			s.strayLabels = append(s.strayLabels, s.path(name))
		}
	}
}

// A labelling is what label files say of a log.
type labelling struct {
	// shared is from the files of its folders, and own from its own.
	shared, own archive.Labels
}

// applyTo returns labels with those of the files, where the nearer wins.
func (l labelling) applyTo(labels archive.Labels) archive.Labels {
	for _, from := range []archive.Labels{l.shared, l.own} {
		for key, value := range from {
			if key != commitKey && key != dateKey {
				labels[key] = value
			}
		}
	}
	return labels
}

// settings returns a text that changes when a known log is to be converted again, and is "" without
// files. A folder's commit and date are not in it: they change for the logs that are still to come.
func (l labelling) settings() string {
	if said := l.applyTo(archive.Labels{}); len(said)+len(l.own) > 0 {
		return fmt.Sprintf("%q %q", said, l.own)
	}
	return ""
}

// date returns the one that the files give, in RFC 3339's spelling, or "".
func (l labelling) date() string { return cmp.Or(l.own[dateKey], l.shared[dateKey]) }

// label gives a night its labels, commit and date. A log that was ingested before takes a
// commit that is meant for many logs only under Again.
func (r *Run) label(night *archive.Night, l Log, isNew bool) {
	night.Labels, night.Commit = l.applyTo(r.labelsOf(l)), cmp.Or(l.own[commitKey], night.Commit)
	if isNew || r.Again {
		night.Commit = cmp.Or(night.Commit, l.shared[commitKey], r.Commit)
	}
	if date, err := time.Parse(time.RFC3339, l.date()); err == nil {
		night.Date, night.DatedByArrival, night.SharesDate = date, false, l.own[dateKey] == ""
	}
}
