// Package cache keeps recently used values, up to a number of bytes.
package cache

import (
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// A Keyed cache drops its least recently used values to stay within its limit. It is safe for
// concurrent use.
type Keyed[K comparable, V any] struct {
	mu      sync.Mutex
	free    int
	entries *simplelru.LRU[K, entry[V]]
}

// A Cache is a [Keyed] cache whose keys are strings.
type Cache[V any] = Keyed[string, V]

type entry[V any] struct {
	value V
	bytes int
}

// New returns an empty [Cache].
func New[V any](limitBytes int) *Cache[V] { return NewKeyed[string, V](limitBytes) }

// NewKeyed returns an empty [Keyed] cache.
func NewKeyed[K comparable, V any](limitBytes int) *Keyed[K, V] {
	c := &Keyed[K, V]{free: limitBytes}
	c.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ K, e entry[V]) { c.free += e.bytes }) // It fails only on a size below 1.
	return c
}

// Get returns the value of a key, or the zero value.
func (c *Keyed[K, V]) Get(key K) V {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, _ := c.entries.Get(key)
	return e.value
}

// Put sets the value of a key. A value that is larger than the limit stays only until the next Put.
func (c *Keyed[K, V]) Put(key K, value V, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(key)
	for c.free < bytes && c.entries.Len() > 0 {
		c.entries.RemoveOldest()
	}
	c.entries.Add(key, entry[V]{value, bytes})
	c.free -= bytes
}
