package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A change is a [*publication] or a [*move], waiting for a transaction to share.
type change interface {
	weight() int // Roughly how many rows' worth of work it is.
}

// commit makes a group of changes in one transaction.
func (e *Engine) commit(ctx context.Context, changes []change) error {
	var (
		publications []*publication
		moves        []*move
	)
	for _, c := range changes {
		switch c := c.(type) {
		case *publication:
			publications = append(publications, c)
		case *move:
			moves = append(moves, c)
		}
	}
	err := e.commitWith(ctx, func(tx *Tx) (int, error) {
		tx.willLock = each(moves, func(m *move) string { return m.from.WebhookID })
		stored, err := tx.publish(ctx, publications)
		if err != nil {
			return 0, err
		}
		return stored, tx.move(ctx, moves)
	})
	for _, m := range moves {
		if err == nil && m.made && m.attempted != nil {
			e.cfg.OnAttempt(m.attempted.Attempt, m.decision)
		}
	}
	return err
}

// commitWith runs a transaction that publishes, and that returns how many events were new.
func (e *Engine) commitWith(ctx context.Context, publish func(*Tx) (int, error)) error {
	for {
		var stored int
		err := e.transact(ctx, e.cfg.DB.Delivery, func(tx *Tx) (err error) {
			stored, err = publish(tx)
			return err
		})
		if err == nil {
			e.cfg.OnPublished(stored)
		}
		// If another transaction has just committed one of our keys, the next try finds it.
		if !store.Violates(err, store.UniqueKey) {
			return err
		}
	}
}

// publish answers each publication, and returns how many events were new.
func (tx *Tx) publish(ctx context.Context, group []*publication) (int, error) {
	if len(group) == 0 {
		return 0, nil
	}
	organizations, err := tx.HoldOrganizations(ctx, organizationsOf(group))
	if err != nil {
		return 0, fmt.Errorf("hold organizations: %w", err)
	}
	slices.Sort(organizations)
	keys, err := tx.findKeys(ctx, group)
	if err != nil {
		return 0, fmt.Errorf("look up idempotency keys: %w", err)
	}

	var fresh []webhook.Event
	var deliveries []newDelivery
	for _, p := range group {
		if p.refusal = p.identify(organizations, keys, tx.Now); p.refusal != nil {
			continue
		}
		for i, event := range p.events {
			if p.receipts[i].Duplicate {
				continue
			}
			event.ID = p.receipts[i].EventID
			fresh = append(fresh, event)
			for _, s := range p.subscribers[i] {
				d := tx.newDelivery(s.ID, event.ID, event.Type)
				if s.Ordered {
					d.orderingKey = event.OrderingKey
				}
				deliveries = append(deliveries, d)
			}
		}
	}

	if err := tx.insertEvents(ctx, fresh); err != nil {
		return 0, fmt.Errorf("insert events: %w", err)
	}
	queued, err := tx.queue(ctx, webhook.TriggerPublish, "", deliveries)
	if err != nil {
		return 0, err
	}
	for _, p := range group {
		for i := range p.receipts {
			p.receipts[i].DeliveryCount += queued[p.receipts[i].EventID]
		}
	}
	return len(fresh), nil
}

func (tx *Tx) insertEvents(ctx context.Context, events []webhook.Event) error {
	if len(events) == 0 {
		return nil
	}
	// Transactions that insert the same keys in the same order cannot deadlock.
	slices.SortStableFunc(events, func(a, b webhook.Event) int {
		return cmp.Or(cmp.Compare(a.IdempotencyKey, b.IdempotencyKey), cmp.Compare(a.OrganizationID, b.OrganizationID))
	})
	p := store.InsertEventsParams{Now: tx.Now}
	for _, event := range events {
		tags, err := json.Marshal(append([]string{}, event.Tags...))
		if err != nil {
			return err
		}
		if event.OccurredAt.IsZero() {
			event.OccurredAt = tx.Now
		}
		p.ID = append(p.ID, event.ID)
		p.OrganizationID = append(p.OrganizationID, event.OrganizationID)
		p.Type = append(p.Type, event.Type)
		p.OccurredAt = append(p.OccurredAt, event.OccurredAt.Truncate(time.Microsecond))
		p.Data = append(p.Data, event.Data)
		p.Tags = append(p.Tags, tags)
		p.IdempotencyKey = append(p.IdempotencyKey, event.IdempotencyKey)
		p.OrderingKey = append(p.OrderingKey, event.OrderingKey)
		p.TraceParent = append(p.TraceParent, event.TraceParent)
	}
	return tx.InsertEvents(ctx, p)
}
