package archive

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	"github.com/mkgmon/mkgmon/internal/blob"
	"github.com/mkgmon/mkgmon/internal/compare"
	"github.com/mkgmon/mkgmon/internal/profdir"
	"github.com/mkgmon/mkgmon/internal/view"
)

// Add stores a profile, and reports whether it was new. The same counts and
// names with the same date and labels are the same entry, whatever the log was called.
func (a *Archive) Add(ctx context.Context, dir profdir.Dir, date time.Time, labels Labels) (_ Entry, isNew bool, err error) {
	e, contents, err := prepare(dir, date, labels)
	if err != nil {
		return e, false, err
	}
	if old, err := a.readEntry(e.ID); err == nil && a.check(ctx, old, make(map[object]error)) == nil {
		return old, false, a.syncDirs(entryName(e.ID))
	}
	for _, c := range contents {
		if err := cmp.Or(a.put(c.object, c.data), context.Cause(ctx)); err != nil {
			return e, false, err
		}
	}
	text, err := json.MarshalIndent(e, "", "  ")
	if err = cmp.Or(err, context.Cause(ctx)); err != nil {
		return e, false, err
	}
	return e, true, a.writeFile(entryName(e.ID), blob.Bytes(append(text, '\n')).Copy)
}

type content struct {
	object
	data blob.Blob
}

// prepare returns the entry, and the objects that it needs.
func prepare(dir profdir.Dir, date time.Time, labels Labels) (e Entry, contents []content, err error) {
	add := func(data blob.Blob) object {
		o, readErr := describe(data)
		contents, err = append(contents, content{o, data}), cmp.Or(err, readErr)
		return o
	}
	e = Entry{Date: date.UTC().Truncate(time.Second), Labels: Labels{}, Complete: true}
	maps.Copy(e.Labels, labels)
	for _, event := range dir.Profile.Events {
		e.Samples += event.Total().Samples
	}
	for _, log := range dir.Profile.Logs {
		e.Complete = e.Complete && log.Complete
	}

	identity := sha256.New()
	fmt.Fprintln(identity, e.Date.Unix(), e.Labels.key(), e.Complete, dir.Options.CountSamples, dir.Options.BSD, dir.Options.WideCounters)
	sources, err := dir.Sources()
	files := make([]storedFile, len(sources))
	for i, source := range sources {
		if files[i] = (storedFile{source.Name, add(source.Data)}); source.Name != profdir.ManifestName {
			fmt.Fprintln(identity, files[i].Hash)
		}
	}
	list, listErr := json.Marshal(files)
	e.Files = add(blob.Bytes(list))
	e.Totals = add(blob.Bytes(compare.TotalsOf(dir.Profile, view.Options{}).Encode()))
	e.ID = fmt.Sprintf("%.8x", identity.Sum(nil))

	var sumErr error
	e.Checksum, sumErr = e.checksum()
	return e, contents, cmp.Or(err, listErr, sumErr)
}
