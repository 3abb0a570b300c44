// Package cache keeps recently used values, up to a number of bytes.
package cache

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// A Cache drops its least recently used values to stay within its limit. It is safe for
// concurrent use.
type Cache[V any] struct {
	mu      sync.Mutex
	free    int
	entries *simplelru.LRU[string, entry[V]]
}

type entry[V any] struct {
	value V
	bytes int
}

// New returns an empty cache.
func New[V any](limitBytes int) *Cache[V] {
	c := &Cache[V]{free: limitBytes}
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ string, e entry[V]) { c.free += e.bytes }) // It fails only on a size below 1.
	return c
}

// Get returns the value of a key, or the zero value.
func (c *Cache[V]) Get(key string) V {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, _ := c.entries.Get(key)
	return e.value
}

// Put sets the value of a key. A value that is larger than the limit stays only until the next Put.
func (c *Cache[V]) Put(key string, value V, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
	for c.free < bytes && c.entries.Len() > 0 {
		c.entries.RemoveOldest()
	}
	c.entries.Add(key, entry[V]{value, bytes})
	c.free -= bytes
}
