package traffic

import (
	"context"
	"fmt"
	"time"

	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A Step is a length of period for which there are totals.
type Step struct {
	length      time.Duration
	usualWindow time.Duration // What a report covers if it is given no start.
	retention   time.Duration
}

// The steps.
var (
	Minute = Step{time.Minute, time.Hour, 24 * time.Hour}
	Hour   = Step{time.Hour, 24 * time.Hour, 30 * 24 * time.Hour}
)

func (s Step) keptSince(now time.Time) time.Time { return now.Add(-s.retention).Truncate(s.length) }

// Totals sum up one period.
type Totals struct {
	Start      time.Time
	Published  int64
	Delivered  int64
	Failed     int64
	DurationMs int64 // Of all the attempts together.
	Causes     map[Cause]int64
}

// Report returns the totals of the periods that a window touches, oldest first. It leaves out
// those in which nothing happened. An open end is now.
func (c *Counter) Report(ctx context.Context, step Step, window webhook.Period) ([]Totals, error) {
	now := c.now()
	since, until, err := window.Bounds(now, step.usualWindow)
	if err != nil {
		return nil, err
	}
	if since.Before(step.keptSince(now)) {
		since = step.keptSince(now)
	}
	rows, err := c.db.ListTraffic(ctx, store.ListTrafficParams{Step: step.length, Since: since.Truncate(step.length), Until: until})
	if err != nil {
		return nil, fmt.Errorf("read the totals of traffic: %w", err)
	}
	return totalsOf(rows), nil
}

// totalsOf adds up the rows of each period, which must be next to each other.
func totalsOf(rows []store.ListTrafficRow) (periods []Totals) {
	for i, row := range rows {
		if i == 0 || !row.Start.Equal(rows[i-1].Start) {
			periods = append(periods, Totals{Start: row.Start, Causes: make(map[Cause]int64)})
		}
		t := &periods[len(periods)-1]
		t.Published += row.Events
		t.DurationMs += row.DurationMs
		if row.FailureReason == "" {
			t.Delivered += row.Attempts
		} else {
			t.Failed += row.Attempts
			t.Causes[Cause{webhook.FailureReason(row.FailureReason), row.StatusCode}] = row.Attempts
		}
	}
	return periods
}

// Sweep deletes the totals that are too old to be reported.
func Sweep(ctx context.Context, db *store.DB, now time.Time) error {
	for _, step := range []Step{Minute, Hour} {
		if err := db.SweepTraffic(ctx, step.length, step.keptSince(now)); err != nil {
			return fmt.Errorf("sweep the totals of traffic: %w", err)
		}
	}
	return nil
}
