package engine

import (
	"context"
	"time"

	"github.com/redial-webhooks/redial/internal/jobargs"
	"github.com/redial-webhooks/redial/internal/policy"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A load asks for a delivery, with its event and its webhook as they are now.
// Nothing is cached, so an edit holds on every node as soon as it is committed.
type load struct {
	id string

	store.LoadDeliveriesRow
	target *target // Nil if the delivery or its webhook is gone.
}

func (e *Engine) loadAll(ctx context.Context, loads []*load) error {
	q := store.New(e.cfg.DB.Delivery)
	ids := make([]string, len(loads))
	for i, l := range loads {
		ids[i] = l.id
	}
	rows, err := q.LoadDeliveries(ctx, ids)
	if err != nil {
		return err
	}
	found := make(map[string]store.LoadDeliveriesRow, len(rows))
	webhookIDs := make([]string, len(rows))
	for i, row := range rows {
		found[row.Delivery.ID], webhookIDs[i] = row, row.Delivery.WebhookID
	}
	targets, err := e.loadTargets(ctx, q, distinct(webhookIDs))
	if err != nil {
		return err
	}
	for _, l := range loads {
		l.LoadDeliveriesRow = found[l.id]
		l.target = targets[l.Delivery.WebhookID]
	}
	return nil
}

// belongsTo reports whether the job still has work to do. Once this is false it
// stays false, so the job may safely end.
func (l *load) belongsTo(job jobargs.Deliver) bool {
	d := l.Delivery
	return l.target != nil && d.Ticket == job.Ticket && (d.Stage == store.Admitted || d.Stage == store.Snoozed)
}

func (l *load) dueAt() time.Time { return store.Value(l.Delivery.NextAttemptAt) }

func (l *load) event() webhook.Event {
	return webhook.Event{ID: l.Delivery.EventID, Type: l.Delivery.EventType, OccurredAt: l.OccurredAt, Data: l.Data}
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
	}
}
