// Package history is the record that delivering leaves: events, deliveries, attempts
// and replays. It reads the record, and it decides how long the record is kept.
//
// Retention holds from the moment that a row is too old. Reads leave it out, and
// [History.Sweep] only gives the space back.
package history

import (
	"context"
	"fmt"
	"time"

	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A History reads and trims the record. It is safe for concurrent use.
type History struct {
	db  *store.DB
	now func() time.Time
}

// New returns the history in a database.
func New(db *store.DB, now func() time.Time) *History {
	return &History{db: db, now: now}
}

// An EventRecord is an event with all that became of it.
type EventRecord struct {
	Event      webhook.Event
	Routing    webhook.Routing
	Deliveries []webhook.Delivery // The newest 1,000.
}

// Event returns the record of an event.
func (h *History) Event(ctx context.Context, id string) (EventRecord, error) {
	now := h.now()
	row, err := h.db.GetEvent(ctx, id, now)
	if err != nil {
		return EventRecord{}, store.OrNotFound(err, "event", id)
	}
	routing, err := h.routing(ctx, row.Event)
	if err != nil {
		return EventRecord{}, err
	}
	deliveries, err := h.db.ListEventDeliveries(ctx, id, now.Add(-row.Retention))
	return EventRecord{row.Event.Domain(), routing, store.Domains(deliveries)}, err
}

// Delivery returns a delivery.
func (h *History) Delivery(ctx context.Context, id string) (webhook.Delivery, error) {
	row, err := h.db.GetDelivery(ctx, id, h.now())
	return row.Domain(), store.OrNotFound(err, "delivery", id)
}

// Replays lists a webhook's replays, newest first.
func (h *History) Replays(ctx context.Context, webhookID string, page webhook.Page) ([]webhook.Replay, error) {
	ids, err := page.IDs(webhook.ReplayID, webhook.Period{})
	if err != nil {
		return nil, err
	}
	if _, err := h.db.GetWebhook(ctx, webhookID); err != nil {
		return nil, store.OrNotFound(err, "webhook", webhookID)
	}
	rows, err := h.db.ListReplays(ctx, store.ListReplaysParams{WebhookID: webhookID, Before: ids.Before, MaxRows: page.Limit})
	return store.Domains(rows), err
}

// OldestFailure returns the time of the oldest failed attempt that a replay could
// still select, or the zero time if there is none.
func (h *History) OldestFailure(ctx context.Context, webhookID string) (time.Time, error) {
	keptSince, err := h.keptSince(ctx, webhookID)
	if err != nil {
		return time.Time{}, err
	}
	at, err := h.db.GetOldestFailure(ctx, webhookID, webhook.AttemptID.Floor(keptSince))
	if err != nil && !store.NoRows(err) {
		return time.Time{}, fmt.Errorf("find the oldest failure of webhook %s: %w", webhookID, err)
	}
	return at, nil
}

// keptSince returns the start of a webhook's retention period.
func (h *History) keptSince(ctx context.Context, webhookID string) (time.Time, error) {
	org, err := h.db.GetWebhookOrganization(ctx, webhookID)
	return h.now().Add(-org.Retention), store.OrNotFound(err, "webhook", webhookID)
}
