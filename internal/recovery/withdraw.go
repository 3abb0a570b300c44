package recovery

import (
	"context"
	"fmt"
	"slices"

	"github.com/redial-webhooks/redial/internal/audit"
	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/queue"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A Withdrawal selects events, either by their ids or by their type and time of publishing.
type Withdrawal struct {
	EventIDs       []string
	Type           string
	Published      webhook.Period
	OrganizationID string // Empty means any.
}

// Withdraw stops events for good, a batch at a time. It returns how many it selected, and
// how many of those some webhook had already acknowledged. A dry run only counts.
func (r *Recovery) Withdraw(ctx context.Context, w Withdrawal, dryRun bool) (count, delivered int, err error) {
	now := r.now()
	ids, err := r.scope(ctx, w.OrganizationID, webhook.EventID, w.Published, now)
	if err != nil {
		return 0, 0, err
	}
	p := store.ListEventsToWithdrawParams{
		IDs:            w.EventIDs,
		Type:           w.Type,
		OrganizationID: w.OrganizationID,
		After:          ids.From,
		Before:         ids.Before,
		Now:            now,
		MaxRows:        int32(max(queue.BatchSize, len(w.EventIDs))),
	}
	for {
		events, err := store.ReadPage(ctx, r.db, (*store.Queries).ListEventsToWithdraw, p)
		if err != nil {
			return count, delivered, fmt.Errorf("select events: %w", err)
		}
		found := list.Map(events, func(event store.ListEventsToWithdrawRow) string { return event.ID })
		for i, id := range w.EventIDs {
			if _, ok := slices.BinarySearch(found, id); !ok {
				return 0, 0, webhook.Errorf(webhook.ErrNotFound, "event_ids[%d]: %v; nothing was withdrawn", i, webhook.NotFound("event", id))
			}
		}
		if !dryRun {
			if err := r.withdraw(ctx, found); err != nil {
				return count, delivered, fmt.Errorf("withdraw events: %w", err)
			}
		}
		count += len(events)
		delivered += len(slices.DeleteFunc(events, func(event store.ListEventsToWithdrawRow) bool { return !event.Delivered }))
		if len(w.EventIDs) > 0 || len(found) < queue.BatchSize {
			return count, delivered, r.logIfIdle(ctx, w.OrganizationID, count, dryRun)
		}
		p.After = found[len(found)-1]
	}
}

// withdraw marks events, which alone keeps them from being sent, and then ends their
// deliveries. If one that is in flight fails, the job of its retry cancels it at once.
func (r *Recovery) withdraw(ctx context.Context, eventIDs []string) error {
	for batch := range slices.Chunk(eventIDs, queue.BatchSize) {
		if err := r.db.Transact(ctx, func(q *store.Queries) error { return markWithdrawn(ctx, q, batch) }); err != nil {
			return err
		}
		if err := r.cancelIdle(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

// cancelIdle ends the pending deliveries of withdrawn events, except those in flight.
func (r *Recovery) cancelIdle(ctx context.Context, eventIDs []string) error {
	_, err := r.queue.ApplyToAll(ctx, queue.Ending(webhook.Cancelled, webhook.EndWithdrawn), func() ([]store.Delivery, error) {
		return r.db.ListIdleDeliveries(ctx, eventIDs, queue.BatchSize)
	})
	return err
}

func markWithdrawn(ctx context.Context, q *store.Queries, eventIDs []string) error {
	owners, err := q.MarkEventsWithdrawn(ctx, eventIDs)
	if err != nil {
		return err
	}
	for _, owner := range owners {
		if err := audit.Log(ctx, q, audit.Change{OrganizationID: owner.OrganizationID, Count: int(owner.Count)}); err != nil {
			return err
		}
	}
	return nil
}
