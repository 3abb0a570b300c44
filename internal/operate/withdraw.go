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
	w.Count += events
	if len(reached) > 0 {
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
			if _, ok := slices.BinarySearchFunc(found, p.IDs[i], store.ID.Compare); !ok {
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
		done.add(len(found), reached)
		if len(w.EventIDs) > 0 || len(found) < queue.BatchSize {
			return done, audit.LogIfIdle(ctx, o.db.Queries, w.OrganizationID, done.Count, dryRun)
		}
		p.After = found[len(found)-1]
	}
}

func (o *Operations) selectWithdrawal(ctx context.Context, w Withdrawal) (p store.ListEventsToWithdrawParams, err error) {
	p = store.ListEventsToWithdrawParams{
		IDs:     store.IDsOf(webhook.EventID, w.EventIDs),
		Now:     o.now(),
		MaxRows: int32(max(queue.BatchSize, len(w.EventIDs))),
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
	if p.Organization, err = o.db.OrganizationPosition(ctx, w.OrganizationID); err != nil {
		return p, err
	}
	ids, err := store.RangeOf(webhook.EventID, webhook.Page{}, w.Published.EndingBy(p.Now))
	p.After, p.Before = ids.From, ids.Before
	return p, err
}

// withdraw marks events, which alone keeps them from being sent, and then ends their deliveries.
func (o *Operations) withdraw(ctx context.Context, eventIDs []store.ID) error {
	for batch := range slices.Chunk(eventIDs, queue.BatchSize) {
		err := o.db.Transact(ctx, func(q *store.Queries) error {
			owners, err := markWithdrawn(ctx, q, batch)
			for i := 0; i < len(owners) && err == nil; i++ {
				err = audit.Log(ctx, q, audit.Change{OrganizationID: owners[i].OrganizationID, Count: int(owners[i].Count)})
			}
			return err
		})
		if err != nil {
			return err
		}
		if err := o.queue.Withdraw(ctx, batch, false); err != nil {
			return err
		}
	}
	return nil
}

// markWithdrawn returns how many of the events each organization has. They are no longer owed.
func markWithdrawn(ctx context.Context, q *store.Queries, eventIDs []store.ID) ([]store.MarkEventsWithdrawnRow, error) {
	owners, err := q.MarkEventsWithdrawn(ctx, eventIDs)
	if err != nil {
		return nil, err
	}
	return owners, q.ReviewKeptEvents(ctx, eventIDs)
}
