package recovery

import (
	"context"
	"fmt"
	"slices"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/queue"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/store/audit"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// An Outage selects failed attempts across webhooks. Its zero fields match everything.
type Outage struct {
	Period         webhook.Period
	OrganizationID string
	Failure        webhook.FailureReason
}

// RetryAll gives every unacknowledged event that failed in an outage another attempt now,
// a batch at a time, and returns how many there were. A dry run only counts.
func (r *Recovery) RetryAll(ctx context.Context, o Outage, dryRun bool) (count int, err error) {
	now := r.now()
	if err := r.db.CheckOrganization(ctx, o.OrganizationID); err != nil {
		return 0, err
	}
	ids, err := store.RangeOf(webhook.AttemptID, webhook.Page{}, o.Period.EndingBy(now))
	if err != nil {
		return 0, err
	}
	hooks, err := r.db.ListWebhooksWithFailures(ctx, store.ListWebhooksWithFailuresParams{OrganizationID: o.OrganizationID, FromID: ids.From, Before: ids.Before})
	if err != nil {
		return 0, fmt.Errorf("list webhooks with failures: %w", err)
	}
	for _, hook := range hooks {
		from := store.LaterOf(ids.From, store.Floor(now.Add(-hook.Retention)))
		retried, err := r.retryWebhook(ctx, hook.WebhookID, dryRun, store.ListEventsToRetryParams{
			Lane:          hook.Lane,
			Now:           now,
			FromID:        from,
			After:         from,
			Before:        ids.Before,
			FailureReason: string(o.Failure),
			MaxRows:       queue.BatchSize,
		})
		count += retried
		if webhook.UnlessNotFound(err) != nil {
			return count, fmt.Errorf("retry the deliveries of webhook %s: %w", hook.WebhookID, err)
		}
	}
	return count, audit.LogIfIdle(ctx, r.db.Queries, o.OrganizationID, count, dryRun)
}

func (r *Recovery) retryWebhook(ctx context.Context, webhookID string, dryRun bool, p store.ListEventsToRetryParams) (count int, err error) {
	for {
		failures, err := store.ReadPage(ctx, r.db, (*store.Queries).ListEventsToRetry, p)
		if err != nil || len(failures) == 0 {
			return count, err
		}
		retried := len(failures)
		if !dryRun {
			err := r.queue.Transact(ctx, func(tx *queue.Tx) (err error) {
				retried, err = retry(ctx, tx, webhookID, p.Lane, list.Map(failures, func(f store.ListEventsToRetryRow) find { return find{eventID: f.EventID} }))
				return err
			})
			if err != nil {
				return count, err
			}
		}
		count, p.After = count+retried, failures[len(failures)-1].ID
		if len(failures) < int(p.MaxRows) {
			return count, nil
		}
	}
}

// retry brings forward the retry of each event that has one, and queues a single attempt
// for each that has no pending delivery at all. Like a replay's, those give way to live ones.
func retry(ctx context.Context, tx *queue.Tx, webhookID string, laneNumber int32, found []find) (retried int, err error) {
	additions, err := redeliveries(ctx, tx, laneNumber, "", found, false)
	if err != nil {
		return 0, err
	}
	lane, err := tx.LockOne(ctx, webhookID)
	if err != nil || lane.WasPaused {
		return 0, err
	}
	pending, err := lane.Pending(ctx, list.Map(found, func(f find) store.ID { return f.eventID }))
	if err != nil {
		return 0, err
	}
	hasPending := make(map[store.ID]bool)
	for _, d := range pending {
		hasPending[d.EventID] = true
		if d.Stage == store.Retrying && d.DueAt.After(tx.Now) {
			d.DueAt = tx.Now
			tx.Apply(queue.Requeue(d))
			retried++
		}
	}
	additions = slices.DeleteFunc(additions, func(d queue.Delivery) bool { return hasPending[d.EventID] })
	tx.Add(additions...)
	retried += len(additions)
	if retried == 0 {
		return 0, nil
	}
	return retried, audit.Log(ctx, tx.Queries, audit.Change{WebhookID: webhookID, Count: retried})
}
