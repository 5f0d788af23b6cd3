package archive

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mkgmon/mkgmon/internal/archive/backend"
	"github.com/mkgmon/mkgmon/internal/base/lazy"
	"github.com/mkgmon/mkgmon/internal/base/parallel"
)

// A Receipt says which entry a log of an inbox became, so that the log need not
// be converted again. It is the name of an empty file: one listing reads them all.
type Receipt struct {
	// Place is a hash of where the log lay, and Content one of its bytes. Both are 32 hex digits.
	Place, Content string
	Size           int64
	Modified       int64 // in nanoseconds since 1970
	ID             string
	// Log is two hashes of the labels and the decompressed bytes, in 16 digits each: of
	// their start, which a cut copy shares, and of all. Filter is a hash of the
	// options that chose samples, and Options one of the others, in 8 digits each.
	// A receipt of format 2 has none of the three.
	Log, Filter, Options string
	// IsCut reports a log that ends early.
	IsCut bool
}

var receiptFile = lazy.Regexp(`^` + receiptsDir +
	`/([0-9a-f]{32})_(\d{1,18})_(-?\d{1,19})_([0-9a-f]{32})_([0-9a-f]{16})(?:_([0-9a-f]{32})_([0-9a-f]{8})_([0-9a-f]{8})(_cut)?)?$`)

func (r Receipt) name() string {
	name := fmt.Sprintf("%s/%s_%d_%d_%s_%s", receiptsDir, r.Place, r.Size, r.Modified, r.Content, r.ID)
	if r.Log == "" {
		return name
	}
	name = strings.Join([]string{name, r.Log, r.Filter, r.Options}, "_")
	if r.IsCut {
		name += "_cut"
	}
	return name
}

// Head returns the first half of Log.
func (r Receipt) Head() string { return r.Log[:len(r.Log)/2] }

func (r Receipt) fileTime() time.Time { return time.Unix(0, r.Modified).Truncate(time.Second) }

func parseReceipt(name string) (Receipt, bool) {
	match := receiptFile().FindStringSubmatch(name)
	if match == nil {
		return Receipt{}, false
	}
	r := Receipt{Place: match[1], Content: match[4], ID: match[5], Log: match[6], Filter: match[7], Options: match[8], IsCut: match[9] != ""}
	r.Size, _ = strconv.ParseInt(match[2], 10, 64) // a number that does not fit gives another name
	r.Modified, _ = strconv.ParseInt(match[3], 10, 64)
	return r, r.name() == name
}

func (a *Archive) allReceipts(ctx context.Context) (receipts []Receipt, err error) {
	files, err := a.files.List(ctx, receiptsDir)
	for _, file := range files {
		if r, ok := parseReceipt(file.Name); ok && file.Size == 0 {
			receipts = append(receipts, r)
		}
	}
	return receipts, err
}

// PutReceipt stores a receipt. If it is lost, the log is converted once more.
func (a *Archive) PutReceipt(ctx context.Context, r Receipt) error {
	if err := a.writeFormat(ctx); err != nil {
		return err
	}
	return a.putEmpty(ctx, r.name())
}

// A Status says what has become of the entry that a receipt names.
type Status uint8

// The statuses.
const (
	Lost    Status = iota // damaged, replaced, or gone without a trace
	Stored                // it is an entry
	Pruned                // only its totals are left
	Removed               // by the user
)

// A tombstone is an empty file, which says that the user removed an ingested
// entry. It means nothing while there is an entry with that ID.
func tombstoneName(id string) string { return removedDir + "/" + id }

// tombstones returns the IDs that have one.
func (a *Archive) tombstones(ctx context.Context) (map[string]bool, error) {
	return a.marked(ctx, removedDir)
}

// Receipts returns all receipts, and the status of their entries by ID. The
// entries of the given places count as stored only if all their objects are there.
func (a *Archive) Receipts(ctx context.Context, places map[string]bool) ([]Receipt, map[string]Status, error) {
	receipts, err := a.allReceipts(ctx)
	if err != nil {
		return nil, nil, err
	}
	files, err := a.historyFiles(ctx)
	if err != nil {
		return nil, nil, err
	}
	removed, err := a.tombstones(ctx)
	if err != nil {
		return nil, nil, err
	}
	statuses, toCheck := make(map[string]Status), make(map[string]bool)
	for _, r := range receipts {
		switch file, exists := files[r.ID]; {
		case exists && file.Name == entryName(r.ID):
			statuses[r.ID] = Stored
			if places[r.Place] {
				toCheck[r.ID] = true
			}
		case exists:
			statuses[r.ID] = Pruned
		case removed[r.ID]:
			statuses[r.ID] = Removed
		}
	}
	lost, err := a.notWhole(ctx, slices.Collect(maps.Keys(toCheck)), files)
	for _, id := range lost {
		statuses[id] = Lost
	}
	return receipts, statuses, err
}

// notWhole returns those of the IDs whose entry is damaged or lacks an object.
func (a *Archive) notWhole(ctx context.Context, ids []string, files map[string]backend.File) (lost []string, err error) {
	if len(ids) == 0 {
		return nil, nil
	}
	stored, err := a.storedObjects(ctx)
	if err != nil {
		return nil, err
	}
	faults := make([]error, len(ids))
	err = parallel.For(ctx, a.concurrency(), len(ids), func(i int) error {
		e, err := a.readEntry(ctx, files[ids[i]])
		if err == nil {
			_, err = a.objectsAmong(ctx, e, stored)
		}
		faults[i] = err
		return onlyOutage(err)
	})
	for i, id := range ids {
		if faults[i] != nil {
			lost = append(lost, id)
		}
	}
	return lost, err
}
