package operate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/redial-webhooks/redial/internal/queue"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/store/audit"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// maxListedReached is how many webhooks the result of a withdrawal names. They fit in a page.
const maxListedReached = 20_000

// A Withdrawal selects events, either by their ids or by their type and time of publishing.
type Withdrawal struct {
	EventIDs       []string
	Type           string // As in a subscription.
	Published      webhook.Period
	OrganizationID string // Empty means any.
}

// Withdrawn says what a withdrawal selected, and whom that had already reached.
type Withdrawn struct {
	Count     int
	Delivered int // Of the events, those that some webhook has acknowledged.
	reached   map[string]webhook.Count
}

// Reached returns the first of the webhooks that have acknowledged some of the events, and
// how many such webhooks there are.
func (w *Withdrawn) Reached() (first []webhook.Count, total int) {
	all := slices.SortedFunc(maps.Values(w.reached), func(a, b webhook.Count) int {
		return cmp.Or(cmp.Compare(a.OrganizationID, b.OrganizationID), cmp.Compare(a.WebhookID, b.WebhookID))
	})
	return all[:min(len(all), maxListedReached)], len(all)
}

func (w *Withdrawn) add(events int, reached []store.ListReachedRow) {
	if w.Count += events; len(reached) > 0 {
		w.Delivered += int(reached[0].Events)
	}
	for _, row := range reached {
		w.reached[row.WebhookID] = webhook.Count{OrganizationID: row.OrganizationID, WebhookID: row.WebhookID, Events: w.reached[row.WebhookID].Events + int(row.Count)}
	}
}

// Withdraw stops events for good, a batch at a time. A dry run only counts.
func (o *Operations) Withdraw(ctx context.Context, w Withdrawal, dryRun bool) (*Withdrawn, error) {
	p, err := o.selectWithdrawal(ctx, w)
	if err != nil {
		return nil, err
	}
	done := &Withdrawn{reached: make(map[string]webhook.Count)}
	for {
		found, err := store.ReadPage(ctx, o.db, (*store.Queries).ListEventsToWithdraw, p)
		if err != nil {
			return nil, fmt.Errorf("select events: %w", err)
		}
		for i, id := range w.EventIDs {
			if _, ok := slices.BinarySearch(found, id); !ok {
				return nil, webhook.Errorf(webhook.ErrNotFound, "event_ids[%d]: %v; nothing was withdrawn", i, webhook.NotFound("event", id))
			}
		}
		if !dryRun {
			if err := o.withdraw(ctx, found); err != nil {
				return nil, fmt.Errorf("withdraw events: %w", err)
			}
		}
		// Read after the withdrawal, this misses only the attempts that are still in flight.
		reached, err := o.db.ListReached(ctx, found)
		if err != nil {
			return nil, fmt.Errorf("find whom events have reached: %w", err)
		}
		if done.add(len(found), reached); len(w.EventIDs) > 0 || len(found) < queue.BatchSize {
			return done, audit.LogIfIdle(ctx, o.db.Queries, w.OrganizationID, done.Count, dryRun)
		}
		p.After = found[len(found)-1]
	}
}

func (o *Operations) selectWithdrawal(ctx context.Context, w Withdrawal) (store.ListEventsToWithdrawParams, error) {
	p := store.ListEventsToWithdrawParams{
		IDs:            w.EventIDs,
		OrganizationID: w.OrganizationID,
		Now:            o.now(),
		MaxRows:        int32(max(queue.BatchSize, len(w.EventIDs))),
	}
	if len(w.EventIDs) == 0 {
		subscription, err := webhook.ParseSubscription("type", w.Type)
		if err != nil {
			return p, err
		}
		p.Types, p.Prefixes = webhook.SplitSubscriptions([]string{subscription})
		// Redial's own events tell the operator who is failing, and no bad deploy has published them.
		if subscription == "*" && w.OrganizationID == "" {
			p.SparedPrefix = webhook.ReservedTypePrefix
		}
	}
	if err := o.db.CheckOrganization(ctx, w.OrganizationID); err != nil {
		return p, err
	}
	ids, err := webhook.Page{}.IDs(webhook.EventID, w.Published.EndingBy(p.Now))
	p.After, p.Before = ids.From, ids.Before
	return p, err
}

// withdraw marks events, which alone keeps them from being sent, and then ends their
// deliveries. If one that is in flight fails, the job of its retry cancels it at once.
func (o *Operations) withdraw(ctx context.Context, eventIDs []string) error {
	for batch := range slices.Chunk(eventIDs, queue.BatchSize) {
		if err := o.db.Transact(ctx, func(q *store.Queries) error { return markWithdrawn(ctx, q, batch) }); err != nil {
			return err
		}
		if err := o.cancelIdle(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

// cancelIdle ends the pending deliveries of withdrawn events, except those in flight.
func (o *Operations) cancelIdle(ctx context.Context, eventIDs []string) error {
	_, err := o.queue.ApplyToAll(ctx, queue.Ending(webhook.Cancelled, webhook.EndWithdrawn), func() ([]store.Delivery, error) {
		return o.db.ListIdleDeliveries(ctx, eventIDs, queue.BatchSize)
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
