package testenv

import (
	"sync"
	"time"
)

// A Clock tells the real time until it is first set, and stands still from then on.
// Signatures and timeouts keep to the real time. After moving it, call [Env.Settle].
type Clock struct {
	mu     sync.Mutex
	frozen time.Time
}

// Now returns the clock's time, to the microsecond that Redial stores.
func (c *Clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.frozen.IsZero() {
		return time.Now().UTC().Truncate(time.Microsecond)
	}
	return c.frozen
}

// Set stops the clock at a time.
func (c *Clock) Set(t time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.frozen = t.UTC().Truncate(time.Microsecond)
}

// Advance moves the clock on, and stops it there.
func (c *Clock) Advance(d time.Duration) { c.Set(c.Now().Add(d)) }
