package history

import (
	"context"
	"errors"
	"slices"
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
	positions := list.Map(organizations, func(org store.Organization) int64 { return org.Position })
	saved, err := s.db.ListSweeps(ctx, positions)
	if err != nil {
		return err
	}
	sweptUntil := make(map[int64]store.ID, len(saved))
	for _, row := range saved {
		sweptUntil[row.Organization] = row.SweptUntil
	}
	err = s.inBatches(ctx, func(ctx context.Context, organizations []store.Organization) (bool, error) {
		return s.sweepRanges(ctx, organizations, sweptUntil)
	})
	return errors.Join(err, inBatches(func() (bool, error) {
		due, err := s.db.ListKeptEventsThatAreDue(ctx, store.ListKeptEventsThatAreDueParams{Organizations: positions, Now: s.now, MaxRows: eventBatch})
		if err != nil {
			return false, err
		}
		return len(due) == eventBatch, s.deleteOrKeep(ctx, due)
	}))
}

// sweepRanges sweeps the next batch of events, and moves sweptUntil on.
func (s sweep) sweepRanges(ctx context.Context, organizations []store.Organization, sweptUntil map[int64]store.ID) (more bool, err error) {
	events, err := store.ReadPage(ctx, s.db, (*store.Queries).ListEventsInRanges, store.ListEventsInRangesParams{
		Organization: list.Map(organizations, func(org store.Organization) int64 { return org.Position }),
		After:        list.Map(organizations, func(org store.Organization) store.ID { return sweptUntil[org.Position] }),
		Before:       list.Map(organizations, func(org store.Organization) store.ID { return store.Floor(s.now.Add(-org.Retention)) }),
		MaxRows:      eventBatch,
	})
	if err != nil || len(events) == 0 {
		return false, err
	}
	if err := s.deleteOrKeep(ctx, list.Map(events, func(e store.ListEventsInRangesRow) store.ID { return e.ID })); err != nil {
		return false, err
	}
	for _, e := range events {
		sweptUntil[e.Organization] = e.ID
	}

	// Under a very short retention, an event with an earlier id may still be on its way.
	certain := store.Floor(s.now.Add(-longestCommit))
	advanced := list.Distinct(list.Map(events, func(e store.ListEventsInRangesRow) int64 { return e.Organization }))
	until := list.Map(advanced, func(position int64) store.ID {
		return slices.MinFunc([]store.ID{sweptUntil[position], certain}, store.ID.Compare)
	})
	return len(events) == eventBatch, s.db.SaveSweeps(ctx, advanced, until)
}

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
