package history

import (
	"context"
	"strconv"
	"time"

	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// Stats returns how many of a webhook's deliveries are pending, and the totals of the
// hours that a period touches. An open end is now, and an open start a day before the end.
func (h *History) Stats(ctx context.Context, webhookID string, period webhook.Period) (pending int64, hours []webhook.Hour, err error) {
	if period.Until == nil {
		period.Until = new(h.now())
	}
	if period.Since == nil {
		period.Since = new(period.Until.Add(-24 * time.Hour))
	}
	if err := period.Check(); err != nil {
		return 0, nil, err
	}
	hook, err := h.db.GetWebhook(ctx, webhookID)
	if err != nil {
		return 0, nil, store.OrNotFound(err, "webhook", webhookID)
	}
	since, err := h.keptSince(ctx, webhookID)
	if err != nil {
		return 0, nil, err
	}
	if period.Since.After(since) {
		since = *period.Since
	}
	rows, err := h.db.ListHours(ctx, store.ListHoursParams{WebhookID: webhookID, Since: since.Truncate(time.Hour), Until: *period.Until})
	return hook.Lane.Pending, store.Domains(rows), err
}

// Backlogs lists the webhooks that have pending deliveries, worst first. An empty
// organization means any. A page's key is the rank of its last row.
func (h *History) Backlogs(ctx context.Context, organizationID string, page webhook.Page) ([]webhook.Backlog, error) {
	skipped, err := strconv.ParseUint("0"+page.After, 10, 31)
	if err != nil {
		return nil, webhook.BadPageToken()
	}
	if err := h.db.CheckOrganization(ctx, organizationID); err != nil {
		return nil, err
	}
	rows, err := h.db.ListBacklogs(ctx, store.ListBacklogsParams{OrganizationID: organizationID, Skipped: int64(skipped), MaxRows: page.Limit})
	backlogs := make([]webhook.Backlog, len(rows))
	for i, row := range rows {
		backlogs[i] = webhook.Backlog{
			Rank:           int64(skipped) + int64(i) + 1,
			WebhookID:      row.Lane.WebhookID,
			OrganizationID: row.Lane.OrganizationID,
			Pending:        row.Lane.Pending,
			LastFailure:    row.Lane.LastFailure,
			LastStatusCode: row.Lane.LastStatusCode,
		}
		if !row.OldestDueAt.IsZero() {
			backlogs[i].OldestDueAt = &row.OldestDueAt
		}
		backlogs[i].LimitedBy = limitOn(row.Lane, !row.OldestDueAt.IsZero())
	}
	return backlogs, err
}

func limitOn(lane store.Lane, anyDue bool) webhook.Limit {
	switch {
	case lane.Status == webhook.Paused:
		return webhook.LimitPause
	case !anyDue:
		return ""
	case lane.Waiting == 0:
		return webhook.LimitOrdering
	case lane.WakeAt != nil:
		return webhook.LimitRate
	case lane.Pull && lane.InFlight < lane.MaxInFlight:
		return webhook.LimitConsumer
	}
	return webhook.LimitWindow
}

// Load returns the work that is waiting, over all organizations.
func (h *History) Load(ctx context.Context) (webhook.Load, error) {
	row, err := h.db.GetLoad(ctx)
	return webhook.Load{
		Pending:     row.Pending,
		InFlight:    row.InFlight,
		Outbox:      row.Outbox,
		OutboxAge:   row.OutboxAge,
		OldestDueAt: row.OldestDueAt,
		Webhooks:    map[webhook.Status]int64{webhook.Active: row.Active, webhook.Degraded: row.Degraded, webhook.Paused: row.Paused},
	}, err
}
