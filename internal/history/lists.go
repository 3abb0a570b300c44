package history

import (
	"context"

	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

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

// statusOr returns the filter's status or, if it has none, all of the given statuses.
func (f LogFilter) statusOr(all ...webhook.DeliveryStatus) []string {
	var statuses []string
	for _, status := range all {
		if f.Status == "" || f.Status == status {
			statuses = append(statuses, string(status))
		}
	}
	return statuses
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
	fitting, err := h.eventIDs(ctx, f, ids, page.Limit)
	if err != nil || len(fitting) == 0 {
		return nil, err
	}
	rows, err := h.db.GetEvents(ctx, fitting)
	return store.Domains(rows), err
}

// eventIDs finds a page's events by the narrowest part of the filter.
func (h *History) eventIDs(ctx context.Context, f EventFilter, ids webhook.IDRange, limit int32) ([]string, error) {
	switch {
	case f.IdempotencyKey != "":
		return idsThatFit(h.db.FindEventSizesByKey(ctx, store.FindEventSizesByKeyParams{
			IdempotencyKey: f.IdempotencyKey, Tag: f.Tag, Type: f.Type,
			OrganizationID: f.OrganizationID, FromID: ids.From, Before: ids.Before, Now: h.now(), MaxRows: limit,
		}))
	case f.Tag != "":
		return idsThatFit(h.db.FindEventSizesByTag(ctx, store.FindEventSizesByTagParams{
			Tag: f.Tag, Type: f.Type,
			OrganizationID: f.OrganizationID, FromID: ids.From, Before: ids.Before, Now: h.now(), MaxRows: limit,
		}))
	case f.Type != "":
		return idsThatFit(store.ReadPage(ctx, h.db, (*store.Queries).ListEventSizesOfType, store.ListEventSizesOfTypeParams{
			Type:           f.Type,
			OrganizationID: f.OrganizationID, FromID: ids.From, Before: ids.Before, Now: h.now(), MaxRows: limit,
		}))
	}
	return idsThatFit(store.ReadPage(ctx, h.db, (*store.Queries).ListEventSizes, store.ListEventSizesParams{
		OrganizationID: f.OrganizationID, FromID: ids.From, Before: ids.Before, Now: h.now(), MaxRows: limit,
	}))
}

type eventSize = struct {
	ID   string
	Size int32
}

// idsThatFit stops after the first event that takes the data past [webhook.MaxPageBytes].
// That event shows the caller that there is another page.
func idsThatFit[Row ~eventSize](rows []Row, err error) (ids []string, _ error) {
	for i, bytes := 0, 0; i < len(rows) && bytes <= webhook.MaxPageBytes; i++ {
		event := eventSize(rows[i])
		ids, bytes = append(ids, event.ID), bytes+int(event.Size)
	}
	return ids, err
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
	statuses := f.statusOr(webhook.Pending, webhook.Delivered, webhook.Failed, webhook.Cancelled)
	var rows []store.Delivery
	switch {
	case f.EventID != "":
		rows, err = h.db.FindDeliveriesOfEvent(ctx, store.FindDeliveriesOfEventParams{
			EventID: f.EventID, EventType: f.EventType,
			WebhookID: webhookID, Statuses: statuses, FromID: ids.From, Before: ids.Before, KeptSince: keptSince, MaxRows: page.Limit,
		})
	case f.EventType != "":
		rows, err = store.ReadPage(ctx, h.db, (*store.Queries).ListDeliveriesOfType, store.ListDeliveriesOfTypeParams{
			EventType: f.EventType,
			WebhookID: webhookID, Statuses: statuses, FromID: ids.From, Before: ids.Before, KeptSince: keptSince, MaxRows: page.Limit,
		})
	default:
		rows, err = store.ReadPage(ctx, h.db, (*store.Queries).ListDeliveries, store.ListDeliveriesParams{
			WebhookID: webhookID, Statuses: statuses, FromID: ids.From, Before: ids.Before, KeptSince: keptSince, MaxRows: page.Limit,
		})
	}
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
	ids.From = max(ids.From, webhook.AttemptID.Floor(keptSince))
	statuses := f.statusOr(webhook.Delivered, webhook.Failed)
	var rows []store.Attempt
	switch {
	case f.EventID != "" || f.DeliveryID != "":
		rows, err = h.db.FindAttemptsOfEvent(ctx, store.FindAttemptsOfEventParams{
			EventID: f.EventID, DeliveryID: f.DeliveryID, EventType: f.EventType,
			WebhookID: webhookID, Statuses: statuses, FromID: ids.From, Before: ids.Before, MaxRows: page.Limit,
		})
	case f.EventType != "":
		rows, err = store.ReadPage(ctx, h.db, (*store.Queries).ListAttemptsOfType, store.ListAttemptsOfTypeParams{
			EventType: f.EventType,
			WebhookID: webhookID, Statuses: statuses, FromID: ids.From, Before: ids.Before, MaxRows: page.Limit,
		})
	default:
		rows, err = store.ReadPage(ctx, h.db, (*store.Queries).ListAttempts, store.ListAttemptsParams{
			WebhookID: webhookID, Statuses: statuses, FromID: ids.From, Before: ids.Before, MaxRows: page.Limit,
		})
	}
	return store.Domains(rows), err
}
