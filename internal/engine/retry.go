package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// An Outage selects failed attempts across webhooks. Its zero fields match everything.
type Outage struct {
	Window         webhook.Period
	OrganizationID string
	Failure        webhook.FailureReason
}

// RetryAll gives every unacknowledged event that failed in an outage another attempt now,
// a batch at a time, and returns how many there were. A dry run only counts.
func (e *Engine) RetryAll(ctx context.Context, o Outage, dryRun bool) (count int, err error) {
	now := e.cfg.Now()
	ids, err := e.scope(ctx, o.OrganizationID, webhook.AttemptID, o.Window, now)
	if err != nil {
		return 0, err
	}
	hooks, err := e.cfg.DB.ListWebhooksWithFailures(ctx, store.ListWebhooksWithFailuresParams{OrganizationID: o.OrganizationID, FromID: ids.From, Before: ids.Before})
	if err != nil {
		return 0, fmt.Errorf("list webhooks with failures: %w", err)
	}
	for _, hook := range hooks {
		from := max(ids.From, webhook.AttemptID.Floor(now.Add(-hook.Retention)))
		retried, err := e.retryWebhook(ctx, dryRun, store.ListEventsToRetryParams{
			WebhookID:     hook.WebhookID,
			FromID:        from,
			After:         from,
			Before:        ids.Before,
			FailureReason: string(o.Failure),
			MaxRows:       groupLimit,
		})
		if count += retried; unlessGone(err) != nil {
			return count, fmt.Errorf("retry the deliveries of webhook %s: %w", hook.WebhookID, err)
		}
	}
	return count, nil
}

// scope checks the organization that an operation is confined to, if any, and returns the
// ids of its window. The window ends by now, so that the operation cannot chase live traffic.
func (e *Engine) scope(ctx context.Context, organizationID string, kind webhook.IDKind, window webhook.Period, now time.Time) (webhook.IDRange, error) {
	if err := e.cfg.DB.CheckOrganization(ctx, organizationID); err != nil {
		return webhook.IDRange{}, err
	}
	if window.Until == nil || window.Until.After(now) {
		window.Until = &now
	}
	return webhook.Page{}.IDs(kind, window)
}

func (e *Engine) retryWebhook(ctx context.Context, dryRun bool, p store.ListEventsToRetryParams) (count int, err error) {
	for {
		failures, err := store.ReadPage(ctx, e.cfg.DB, (*store.Queries).ListEventsToRetry, p)
		if err != nil || len(failures) == 0 {
			return count, err
		}
		retried := len(failures)
		if !dryRun {
			err := e.Transact(ctx, func(tx *Tx) (err error) {
				retried, err = tx.retry(ctx, p.WebhookID, each(failures, func(f store.ListEventsToRetryRow) string { return f.EventID }))
				return err
			})
			if err != nil {
				return count, err
			}
		}
		count, p.After = count+retried, failures[len(failures)-1].ID
	}
}

// retry brings forward the retry of each event that has one, and queues a single attempt
// for each that has no pending delivery at all. Like a replay's, those give way to live ones.
func (tx *Tx) retry(ctx context.Context, webhookID string, eventIDs []string) (int, error) {
	deliveries, err := tx.redeliveries(ctx, webhookID, eventIDs)
	if err != nil {
		return 0, err
	}
	if _, err := tx.LockOne(ctx, webhookID); err != nil {
		return 0, err
	}
	pending, err := tx.ListUnfinishedDeliveries(ctx, eventIDs, slices.Repeat([]string{webhookID}, len(eventIDs)))
	if err != nil {
		return 0, err
	}
	var moves []*move
	hasPending := make(map[string]bool)
	for _, d := range pending {
		if hasPending[d.EventID] = true; d.Stage == store.Snoozed {
			d.NextAttemptAt = &tx.Now
			moves = append(moves, askForSlot(d))
		}
	}
	if err := tx.move(ctx, moves); err != nil {
		return 0, err
	}
	queued, err := tx.queue(ctx, webhook.TriggerReplay, "", slices.DeleteFunc(deliveries, func(d newDelivery) bool { return hasPending[d.eventID] }))
	return len(moves) + len(queued), err
}
