package ingest

import (
	"maps"
	"slices"
	"sync"

	"github.com/mkgmon/mkgmon/internal/archive"
)

// receipts indexes an archive's receipts, and those that a run adds. It is safe for concurrent use.
type receipts struct {
	mu              sync.Mutex
	byPlace, byHead map[string][]archive.Receipt
	statuses        map[string]archive.Status // by ID
	locks           map[string]*sync.Mutex    // by Head
}

func newReceipts(all []archive.Receipt, statuses map[string]archive.Status) *receipts {
	x := &receipts{
		byPlace: make(map[string][]archive.Receipt), byHead: make(map[string][]archive.Receipt),
		statuses: statuses, locks: make(map[string]*sync.Mutex),
	}
	for _, r := range all {
		x.add(r, statuses[r.ID], nil)
	}
	return x
}

// add notes a receipt, the status of its entry, and the entries which that one has replaced.
func (x *receipts) add(r archive.Receipt, status archive.Status, superseded []string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.byPlace[r.Place], x.byHead[r.Head()] = append(x.byPlace[r.Place], r), append(x.byHead[r.Head()], r)
	x.statuses[r.ID] = status
	for _, id := range superseded {
		delete(x.statuses, id)
	}
}

func (x *receipts) at(place string) []archive.Receipt {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.Clone(x.byPlace[place])
}

func (x *receipts) withHead(head string) []archive.Receipt {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.Clone(x.byHead[head])
}

func (x *receipts) status(id string) archive.Status {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.statuses[id]
}

// lock waits until no other job of this run works on a log that starts like one of these.
func (x *receipts) lock(logs []archive.Receipt) (unlock func()) {
	wanted := make(map[string]*sync.Mutex)
	x.mu.Lock()
	for _, r := range logs {
		if x.locks[r.Head()] == nil {
			x.locks[r.Head()] = new(sync.Mutex)
		}
		wanted[r.Head()] = x.locks[r.Head()]
	}
	x.mu.Unlock()
	for _, head := range slices.Sorted(maps.Keys(wanted)) { // in one order, so that no two jobs wait for each other
		wanted[head].Lock()
	}
	return func() {
		for _, l := range wanted {
			l.Unlock()
		}
	}
}
