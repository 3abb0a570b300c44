// Package traffic keeps the totals of all organizations, by the minute and by the hour.
//
// A node counts in memory and adds its counts to the database once a second, so publishing
// and settling write nothing for them, and share no row. The price is that the totals are
// not exact after a fault: a node that is killed loses its last second, and a save
// whose answer is lost is made again. Start at [Counter].
package traffic

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// SaveInterval is how often a node calls [Counter.Save].
const SaveInterval = time.Second

// A Cause is a way in which attempts fail. The zero Cause stands for success.
type Cause struct {
	Reason     webhook.FailureReason
	StatusCode int32
}

// A cell is where something is counted. Events are counted under the zero [Cause].
type cell struct {
	minute time.Time
	Cause
}

type counts struct{ events, attempts, durationMs int64 }

// A Counter counts what one node does, and reads what all have done. It is safe for concurrent use.
type Counter struct {
	db  *store.DB
	now func() time.Time

	mu      sync.Mutex
	unsaved map[cell]counts
}

// NewCounter returns a node's counter.
func NewCounter(db *store.DB, now func() time.Time) *Counter {
	return &Counter{db: db, now: now, unsaved: make(map[cell]counts)}
}

// Published counts events that have been committed.
func (c *Counter) Published(events int) {
	if events > 0 {
		c.add(c.now(), Cause{}, counts{events: int64(events)})
	}
}

// Attempted counts an attempt that has been recorded, in the minute in which it began.
func (c *Counter) Attempted(a webhook.Attempt) {
	var cause Cause
	if !a.Succeeded() {
		cause = Cause{a.Failure, a.StatusCode}
	}
	c.add(a.AttemptedAt, cause, counts{attempts: 1, durationMs: a.Duration.Milliseconds()})
}

func (c *Counter) add(at time.Time, cause Cause, more counts) {
	where := cell{at.UTC().Truncate(time.Minute), cause}
	c.mu.Lock()
	defer c.mu.Unlock()
	n := c.unsaved[where]
	c.unsaved[where] = counts{n.events + more.events, n.attempts + more.attempts, n.durationMs + more.durationMs}
}

// Save adds the node's counts to the totals. If that fails, it keeps them for the next call.
func (c *Counter) Save(ctx context.Context) error {
	c.mu.Lock()
	taken := c.unsaved
	c.unsaved = make(map[cell]counts)
	c.mu.Unlock()
	if len(taken) == 0 {
		return nil
	}

	var p store.AddTrafficParams
	for where, n := range taken {
		p.Start = append(p.Start, where.minute)
		p.FailureReason = append(p.FailureReason, string(where.Reason))
		p.StatusCode = append(p.StatusCode, where.StatusCode)
		p.Events = append(p.Events, n.events)
		p.Attempts = append(p.Attempts, n.attempts)
		p.DurationMs = append(p.DurationMs, n.durationMs)
	}
	if err := c.db.AddTraffic(ctx, p); err != nil {
		for where, n := range taken {
			c.add(where.minute, where.Cause, n)
		}
		return fmt.Errorf("save the totals of traffic: %w", err)
	}
	return nil
}
