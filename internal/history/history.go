// Package history is the record that delivering leaves: events, deliveries, attempts
// and replays. It reads the record, and it decides how long the record is kept.
//
// Retention holds from the moment that a row is too old. Reads leave it out, and
// [History.Sweep] only gives the space back.
package history

import (
	"context"
	"time"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A History reads and trims the record. It is safe for concurrent use.
type History struct {
	db        *store.DB
	now       func() time.Time
	onExpired func(count int64)
}

// New returns the history in a database. The sweep tells onExpired how many events have left
// storage while they were owed, counting one for each webhook.
func New(db *store.DB, now func() time.Time, onExpired func(count int64)) *History {
	return &History{db: db, now: now, onExpired: onExpired}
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
	row, err := h.db.GetEvent(ctx, now, store.IDOf(webhook.EventID, id))
	if err != nil {
		return EventRecord{}, store.OrNotFound(err, "event", id)
	}
	event, err := row.Event.Domain(row.OrganizationID, row.Withdrawn)
	if err != nil {
		return EventRecord{}, err
	}
	routing, err := h.routing(ctx, row.OrganizationID, row.Event)
	if err != nil {
		return EventRecord{}, err
	}
	rows, err := h.db.ListEventDeliveries(ctx, row.Event.ID, now.Add(-row.Retention))
	deliveries := list.Map(rows, func(row store.ListEventDeliveriesRow) webhook.Delivery { return row.Delivery.Domain(row.WebhookID) })
	return EventRecord{event, routing, deliveries}, err
}

// Delivery returns a delivery.
func (h *History) Delivery(ctx context.Context, id string) (webhook.Delivery, error) {
	row, err := h.db.GetDelivery(ctx, id, h.now())
	return row.Delivery.Domain(row.WebhookID), store.OrNotFound(err, "delivery", id)
}

// Replays lists replays, newest first: those of a webhook if one is named, or else those of an
// organization, or else all.
func (h *History) Replays(ctx context.Context, organizationID, webhookID string, page webhook.Page) ([]webhook.Replay, error) {
	ids, err := page.IDs(webhook.ReplayID, webhook.Period{})
	if err != nil {
		return nil, err
	}
	if webhookID != "" {
		row, err := h.db.GetWebhook(ctx, webhookID)
		if err != nil {
			return nil, store.OrNotFound(err, "webhook", webhookID)
		}
		organizationID = row.Webhook.OrganizationID
	}
	rows, err := h.db.ListReplays(ctx, store.ListReplaysParams{OrganizationID: organizationID, WebhookID: webhookID, Before: ids.Before, MaxRows: page.Limit})
	return store.Domains(rows), err
}

// OldestFailure returns the time of the oldest failed attempt that a replay could
// still select, or the zero time if there is none.
func (h *History) OldestFailure(ctx context.Context, webhookID string) (time.Time, error) {
	lane, keptSince, err := h.logOf(ctx, webhookID)
	if err != nil {
		return time.Time{}, err
	}
	return timeOf(h.db.GetOldestFailure(ctx, lane, store.Floor(keptSince)))
}

// OldestOwed returns when the oldest event that a recovery would send was published, or the
// zero time if there is none.
func (h *History) OldestOwed(ctx context.Context, webhookID string) (time.Time, error) {
	lane, _, err := h.logOf(ctx, webhookID)
	if err != nil {
		return time.Time{}, err
	}
	return timeOf(h.db.GetOldestOwed(ctx, lane))
}

// timeOf returns the time of the id that a query has found, if it has.
func timeOf(id store.ID, err error) (time.Time, error) {
	if store.NoRows(err) {
		return time.Time{}, nil
	}
	return id.Time(), err
}

// logOf returns the number of a webhook's lane, and the start of its retention period.
func (h *History) logOf(ctx context.Context, webhookID string) (lane int32, keptSince time.Time, err error) {
	row, err := h.db.GetLog(ctx, webhookID)
	return row.Lane, h.now().Add(-row.Retention), store.OrNotFound(err, "webhook", webhookID)
}
