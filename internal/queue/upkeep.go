package queue

import (
	"context"
	"fmt"
	"time"

	"github.com/redial-webhooks/redial/internal/policy"
	"github.com/redial-webhooks/redial/internal/queue/internal/queuedb"
	"github.com/redial-webhooks/redial/internal/queue/jobargs"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// Wake runs admission for a webhook that its rate limit has held back. If that is not
// yet due, it returns how long the job must snooze: River would start a job that was
// inserted for later only on its scheduler's next round, seconds late.
func (q *Queue) Wake(ctx context.Context, job jobargs.Wake) (snooze time.Duration, err error) {
	if wait := job.At.Sub(q.now()); wait > 0 {
		return wait, nil
	}
	_, err = q.transact(ctx, q.db.Delivery, func(tx *Tx) error {
		tx.edit(job.WebhookID, func(l *lane, _ time.Time) {
			if l.wakeAt.Equal(job.At) { // Otherwise a later job has taken over.
				l.wakeAt = time.Time{}
			}
		})
		return nil
	})
	return 0, err
}

// Unblock lets the blocked deliveries of a webhook that is no longer ordered wait for slots.
func (q *Queue) Unblock(ctx context.Context, webhookID string) error {
	_, err := q.ApplyToAll(ctx, Requeue, finder(ctx, q, (*queuedb.Queries).ListNeedlesslyBlocked, queuedb.ListNeedlesslyBlockedParams{WebhookID: webhookID, MaxRows: BatchSize}))
	return err
}

// ReviewHealth makes the changes of health that time alone brings: a since_success
// rule that has come true, and a notice that was held back. Every node may call it.
func (q *Queue) ReviewHealth(ctx context.Context) error {
	rows, err := q.db.ListLanesInTrouble(ctx, webhook.Degraded)
	if err != nil {
		return fmt.Errorf("list degraded webhooks: %w", err)
	}
	for _, row := range rows {
		// A dry run spares the lock of each webhook for which nothing is due.
		tick := policy.Tick{Policy: policy.Resolve(row.Policy.Name, row.Policy.Definition), Holds: store.PastHolds(row.PastHolds)}
		if _, notices := policy.Step(row.Lane.Health(), tick, q.now()); len(notices) == 0 {
			continue
		}
		if err := webhook.UnlessNotFound(q.Signal(ctx, row.Lane.WebhookID, tick)); err != nil {
			return fmt.Errorf("review webhook %s: %w", row.Lane.WebhookID, err)
		}
	}
	return nil
}

// ExpireWaiting fails the deliveries that have waited too long for a resume or for a pull. Any
// that it has not reached when a webhook resumes are caught by [policy.ShouldSkip].
func (q *Queue) ExpireWaiting(ctx context.Context) error {
	now := q.now()
	rows, err := q.db.ListLanesToExpire(ctx, now)
	if err != nil {
		return fmt.Errorf("list the webhooks that hold deliveries: %w", err)
	}
	for _, row := range rows {
		webhookID, expire := row.WebhookID, Ending(webhook.Failed, webhook.EndExpired)
		_, err := q.ApplyToAll(ctx, expire, finder(ctx, q, (*queuedb.Queries).ListQueuedBefore, queuedb.ListQueuedBeforeParams{WebhookID: webhookID, Before: webhook.DeliveryID.Floor(now.Add(-row.Retention)), MaxRows: BatchSize}))
		if maxAge := policy.Resolve(row.Policy.Name, row.Policy.Definition).MaxEventAge; err == nil && maxAge > 0 {
			_, err = q.ApplyToAll(ctx, expire, finder(ctx, q, (*queuedb.Queries).ListRetriesOfOldEvents, queuedb.ListRetriesOfOldEventsParams{WebhookID: webhookID, OccurredBefore: now.Add(-maxAge), MaxRows: BatchSize}))
		}
		if err != nil {
			return fmt.Errorf("expire the deliveries of webhook %s: %w", webhookID, err)
		}
	}
	return nil
}

// finder turns one of the queue's queries into a search for [Queue.ApplyToAll].
func finder[Params any](ctx context.Context, q *Queue, s statement[Params, queuedb.Delivery], params Params) func() ([]store.Delivery, error) {
	return func() ([]store.Delivery, error) {
		rows, err := query(ctx, q.db.General, s, params)
		return deliveries(rows), err
	}
}
