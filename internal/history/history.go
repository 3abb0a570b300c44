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

// An EventFilter narrows a list of events. Its zero fields match everything.
type EventFilter struct {
	OrganizationID string
	Type           string
	Tag            string
	IdempotencyKey string
	Published      webhook.Period
}

// A LogFilter narrows a list of one webhook's deliveries or attempts. Its zero
// fields match everything.
type LogFilter struct {
	Status     webhook.DeliveryStatus
	EventID    string
	EventType  string
	DeliveryID string // For attempts only.
	Made       webhook.Period
}

// statusOr returns the filter's status or, if it has none, all of the given ones.
func (f LogFilter) statusOr(all ...webhook.DeliveryStatus) []string {
	var statuses []string
	for _, status := range all {
		if f.Status == "" || f.Status == status {
			statuses = append(statuses, string(status))
		}
	}
	return statuses
}

// Event returns an event and its newest 1,000 deliveries.
func (h *History) Event(ctx context.Context, id string) (webhook.Event, []webhook.Delivery, error) {
	now := h.now()
	row, err := h.db.GetEvent(ctx, id, now)
	if err != nil {
		return webhook.Event{}, nil, store.OrNotFound(err, "event", id)
	}
	deliveries, err := h.db.ListEventDeliveries(ctx, id, now.Add(-row.Retention))
	return row.Event.Domain(), store.Domains(deliveries), err
}

// Events lists events, newest first. It stops early once their data has passed
// [webhook.MaxPageBytes].
func (h *History) Events(ctx context.Context, f EventFilter, page webhook.Page) ([]webhook.Event, error) {
	ids, err := page.IDs(webhook.EventID, f.Published)
	if err != nil {
		return nil, err
	}
	if err := h.db.CheckOrganization(ctx, f.OrganizationID); err != nil {
		return nil, err
	}
	rows, err := h.db.ListEvents(ctx, store.ListEventsParams{
		OrganizationID: f.OrganizationID,
		Type:           f.Type,
		Tag:            f.Tag,
		IdempotencyKey: f.IdempotencyKey,
		FromID:         ids.From,
		Before:         ids.Before,
		Now:            h.now(),
		MaxRows:        page.Limit,
		MaxBytes:       webhook.MaxPageBytes,
	})
	return store.Domains(rows), err
}

// Delivery returns a delivery.
func (h *History) Delivery(ctx context.Context, id string) (webhook.Delivery, error) {
	row, err := h.db.GetDelivery(ctx, id, h.now())
	return row.Domain(), store.OrNotFound(err, "delivery", id)
}

// Deliveries lists a webhook's deliveries, newest first.
func (h *History) Deliveries(ctx context.Context, webhookID string, f LogFilter, page webhook.Page) ([]webhook.Delivery, error) {
	ids, err := page.IDs(webhook.DeliveryID, f.Made)
	if err != nil {
		return nil, err
	}
	keptSince, err := h.keptSince(ctx, webhookID)
	if err != nil {
		return nil, err
	}
	rows, err := h.db.ListDeliveries(ctx, store.ListDeliveriesParams{
		WebhookID: webhookID,
		Statuses:  f.statusOr(webhook.Pending, webhook.Delivered, webhook.Failed, webhook.Cancelled),
		EventID:   f.EventID,
		EventType: f.EventType,
		FromID:    ids.From,
		Before:    ids.Before,
		KeptSince: keptSince,
		MaxRows:   page.Limit,
	})
	return store.Domains(rows), err
}

// Attempts lists a webhook's attempts, newest first.
func (h *History) Attempts(ctx context.Context, webhookID string, f LogFilter, page webhook.Page) ([]webhook.Attempt, error) {
	ids, err := page.IDs(webhook.AttemptID, f.Made)
	if err != nil {
		return nil, err
	}
	keptSince, err := h.keptSince(ctx, webhookID)
	if err != nil {
		return nil, err
	}
	rows, err := h.db.ListAttempts(ctx, store.ListAttemptsParams{
		WebhookID:  webhookID,
		Statuses:   f.statusOr(webhook.Delivered, webhook.Failed),
		EventID:    f.EventID,
		EventType:  f.EventType,
		DeliveryID: f.DeliveryID,
		FromID:     max(ids.From, webhook.AttemptID.Floor(keptSince)),
		Before:     ids.Before,
		MaxRows:    page.Limit,
	})
	return store.Domains(rows), err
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
