package image

import (
	"container/list"
	"sync"
)

// A Resource is something loaded from an image that can be loaded again: a
// mapped file, or a table made from one.
type Resource interface {
	// Size returns the bytes of memory that the resource holds.
	Size() int64
	// Close frees the resource when it is evicted.
	Close() error
}

// A Cache keeps the most recently used resources, within a limit on their
// number and their bytes. A resource in use is never evicted, so the limits
// can be passed for as long as it is. A Cache is safe for concurrent use.
type Cache[K comparable, V Resource] struct {
	maxEntries int
	maxBytes   int64

	mu      sync.Mutex
	entries map[K]*cacheEntry[K, V]
	idle    list.List // of entries not in use, the most recently used first
	bytes   int64
}

type cacheEntry[K comparable, V Resource] struct {
	key   K
	load  sync.Once
	value V
	err   error
	size  int64
	users int
	idle  *list.Element
}

// NewCache returns a cache of at most maxEntries resources and maxBytes bytes.
func NewCache[K comparable, V Resource](maxEntries int, maxBytes int64) *Cache[K, V] {
	return &Cache[K, V]{maxEntries: maxEntries, maxBytes: maxBytes, entries: make(map[K]*cacheEntry[K, V])}
}

// Get returns the resource under key, calling load if it is not cached. The
// resource is valid until release is called, which must happen exactly once.
// Errors are not cached.
func (c *Cache[K, V]) Get(key K, load func() (V, error)) (value V, release func(), err error) {
	e := c.acquire(key)
	e.load.Do(func() { e.value, e.err = load() })
	if e.err != nil {
		c.release(e)
		return value, nil, e.err
	}
	return e.value, func() { c.release(e) }, nil
}

// Clear evicts every resource that is not in use.
func (c *Cache[K, V]) Clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.shrink(0, 0)
}

func (c *Cache[K, V]) acquire(key K) *cacheEntry[K, V] {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entries[key]
	if e == nil {
		e = &cacheEntry[K, V]{key: key}
		c.entries[key] = e
	}
	if e.idle != nil {
		c.idle.Remove(e.idle)
		e.idle = nil
	}
	e.users++
	return e
}

func (c *Cache[K, V]) release(e *cacheEntry[K, V]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.users--; e.users > 0 {
		return
	}
	if e.err != nil {
		delete(c.entries, e.key)
		return
	}
	// A resource may load lazily, so its size is taken anew after each use.
	size := e.value.Size()
	c.bytes += size - e.size
	e.size = size
	e.idle = c.idle.PushFront(e)
	c.shrink(c.maxEntries, c.maxBytes)
}

func (c *Cache[K, V]) shrink(maxEntries int, maxBytes int64) {
	for c.idle.Len() > 0 && (len(c.entries) > maxEntries || c.bytes > maxBytes) {
		e := c.idle.Remove(c.idle.Back()).(*cacheEntry[K, V])
		delete(c.entries, e.key)
		c.bytes -= e.size
		_ = e.value.Close() // it was only read, so nothing can be lost
	}
}
