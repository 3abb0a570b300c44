package history

import (
	"context"
	"errors"
	"time"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/store"
)

// longestCommit is longer than any time between the making of an event's id and its commit.
const longestCommit = 5 * time.Minute

// sweepEvents goes through the organizations' events by ranges of id, and so looks at each
// once, as it leaves retention. One that a delivery keeps, or that is still owed, is noted in
// kept_events for another look.
func (s sweep) sweepEvents(ctx context.Context, organizations []store.Organization) error {
	positions := list.Map(organizations, positionOf)
	saved, err := s.db.ListSweeps(ctx, positions)
	if err != nil {
		return err
	}
	walk := rangeWalk{sweep: s, after: make(map[int64]store.ID, len(saved)), advanced: make(map[int64]bool)}
	for _, row := range saved {
		walk.after[row.Organization] = store.Floor(row.SweptUntil)
	}
	err = s.inBatches(ctx, walk.next)
	return errors.Join(err, inBatches(func() (bool, error) {
		due, err := s.db.ListKeptEventsThatAreDue(ctx, store.ListKeptEventsThatAreDueParams{Organizations: positions, Now: s.now, MaxRows: eventBatch})
		if err != nil {
			return false, err
		}
		return len(due) == eventBatch, s.deleteOrKeep(ctx, due)
	}))
}

// A rangeWalk goes through the events that have left retention since the last sweep.
type rangeWalk struct {
	sweep
	after    map[int64]store.ID // By organization, how far it has come.
	advanced map[int64]bool     // The organizations in which it has found events.
}

// next sweeps the next batch, and after the last one saves how far the walk has come.
func (w rangeWalk) next(ctx context.Context, organizations []store.Organization) (more bool, err error) {
	events, err := store.ReadPage(ctx, w.db, (*store.Queries).ListEventsInRanges, store.ListEventsInRangesParams{
		Organization: list.Map(organizations, positionOf),
		After:        list.Map(organizations, func(org store.Organization) store.ID { return w.after[org.Position] }),
		Before:       list.Map(organizations, func(org store.Organization) store.ID { return store.Floor(w.now.Add(-org.Retention)) }),
		MaxRows:      eventBatch,
	})
	if err != nil {
		return false, err
	}
	if err := w.deleteOrKeep(ctx, list.Map(events, func(e store.ListEventsInRangesRow) store.ID { return e.ID })); err != nil {
		return false, err
	}
	for _, e := range events {
		w.after[e.Organization], w.advanced[e.Organization] = e.ID, true
	}
	if more := len(events) == eventBatch; more || len(w.advanced) == 0 {
		return more, nil
	}

	advanced := list.Filter(organizations, func(org store.Organization) bool { return w.advanced[org.Position] })
	// Under a very short retention, an event with an earlier id may still be on its way.
	until := list.Map(advanced, func(org store.Organization) time.Time { return w.now.Add(-max(org.Retention, longestCommit)) })
	return false, w.db.SaveSweeps(ctx, list.Map(advanced, positionOf), until)
}

func positionOf(org store.Organization) int64 { return org.Position }

// deleteOrKeep deletes those of the events that are no longer kept, and notes when to look
// again at the others.
func (s sweep) deleteOrKeep(ctx context.Context, ids []store.ID) error {
	if len(ids) == 0 {
		return nil
	}
	var expired int64
	err := s.db.Transact(ctx, func(q *store.Queries) (err error) {
		// Locking and judging are separate statements, so that the second sees every
		// delivery that a replay or a resend added before the first.
		if err := q.LockEvents(ctx, ids); err != nil {
			return err
		}
		if expired, err = q.SweepEvents(ctx, ids, s.now); err != nil {
			return err
		}
		return q.KeepEvents(ctx, s.now, ids)
	})
	if err == nil {
		s.onExpired(expired)
	}
	return err
}
