package engine

import (
	"context"
	"time"

	"github.com/redial-webhooks/redial/internal/policy"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A load asks for a ticket's delivery, with its event and its webhook as they are now.
// Nothing is cached, so an edit holds on every node as soon as it is committed.
type load struct {
	ticket int64

	store.LoadDeliveriesRow
	target    *target // Nil if there is no such delivery, or its webhook is gone.
	largeBody *[]byte // Set in the place of Data; see [largeBodies].
}

func (e *Engine) loadAll(ctx context.Context, loads []*load) error {
	q := store.New(e.cfg.DB.Delivery)
	rows, err := q.LoadDeliveries(ctx, each(loads, func(l *load) int64 { return l.ticket }))
	if err != nil {
		return err
	}
	found := make(map[int64]store.LoadDeliveriesRow, len(rows))
	webhookIDs := make([]string, len(rows))
	for i, row := range rows {
		found[row.Delivery.Ticket], webhookIDs[i] = row, row.Delivery.WebhookID
	}
	targets, err := e.loadTargets(ctx, q, distinct(webhookIDs))
	if err != nil {
		return err
	}
	for _, l := range loads {
		l.LoadDeliveriesRow = found[l.ticket]
		l.target = targets[l.Delivery.WebhookID]
	}
	return e.bodies.fill(ctx, q, loads)
}

func (l *load) dueAt() time.Time { return store.Value(l.Delivery.NextAttemptAt) }

func (l *load) event() webhook.Event {
	return webhook.Event{ID: l.Delivery.EventID, Type: l.Delivery.EventType, OccurredAt: l.OccurredAt, Data: l.Data, TraceParent: l.TraceParent}
}

func (l *load) turn() policy.Turn {
	return policy.Turn{
		Trigger:         l.Delivery.Trigger,
		AttemptCount:    l.Delivery.AttemptCount,
		OccurredAt:      l.OccurredAt,
		QueuedAt:        l.Delivery.CreatedAt,
		DueAt:           l.dueAt(),
		ResumedAt:       store.Value(l.target.ResumedAt),
		Retention:       l.target.Retention,
		Acknowledged:    l.Acknowledged,
		ReplayCancelled: l.ReplayCancelled,
		Withdrawn:       l.Withdrawn,
	}
}
