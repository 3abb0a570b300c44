package pg

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

// A Clock keeps the database's time, the only time that all nodes share. A job that a
// node stamped by its own clock would be late by as much as that clock is ahead.
type Clock struct{ offset atomic.Int64 }

// Now returns the database's time, without asking the database.
func (c *Clock) Now() time.Time { return time.Now().Add(c.Offset()) }

// Offset returns how far the database's clock is ahead of this machine's.
func (c *Clock) Offset() time.Duration { return time.Duration(c.offset.Load()) }

// observe takes in a time that the database read between asked and answered. The offset
// moves only as far as the reading proves it wrong, so a slow answer cannot disturb it.
func (c *Clock) observe(asked, read, answered time.Time) {
	c.offset.Store(int64(min(max(c.Offset(), read.Sub(answered)), read.Sub(asked))))
}

// SyncClock corrects [Pools.Clock] by one reading of the database's clock.
func (p *Pools) SyncClock(ctx context.Context) error {
	conn, err := p.Heartbeat.Acquire(ctx) // Connecting is no part of the measurement.
	if err != nil {
		return fmt.Errorf("connect to PostgreSQL: %w", err)
	}
	defer conn.Release()
	asked := time.Now()
	var read time.Time
	if err := conn.QueryRow(ctx, `SELECT clock_timestamp()`).Scan(&read); err != nil {
		return fmt.Errorf("read the database's clock: %w", err)
	}
	p.Clock.observe(asked, read, time.Now())
	return nil
}
