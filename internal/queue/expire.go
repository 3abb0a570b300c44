package queue

import (
	"context"
	"errors"
	"fmt"

	"github.com/redial-webhooks/redial/internal/policy"
	"github.com/redial-webhooks/redial/internal/queue/internal/queuedb"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// Expire fails the deliveries that have waited too long for a resume or for a pull. They are
// then owed. It looks at one webhook or, given none, at all.
func (q *Queue) Expire(ctx context.Context, webhookID string) error {
	rows, err := q.db.ListLanesThatWait(ctx, webhookID)
	if err != nil {
		return fmt.Errorf("list the webhooks whose deliveries wait: %w", err)
	}
	var errs []error
	for _, row := range rows {
		if err := q.expire(ctx, row); err != nil {
			errs = append(errs, fmt.Errorf("expire the deliveries of webhook %s: %w", row.WebhookID, err))
		}
	}
	return errors.Join(errs...)
}

func (q *Queue) expire(ctx context.Context, row store.ListLanesThatWaitRow) error {
	now, expired := q.now(), ending(webhook.Failed, webhook.EndExpired)
	if deadline := now.Add(-row.OwedRetention); row.WaitingSince.Before(deadline) {
		p := queuedb.ListStageParams{Lane: row.Number, Before: store.Floor(deadline)}
		if err := q.applyToStages(ctx, p, expired, store.Blocked, store.Waiting, store.Replaying, store.Retrying); err != nil {
			return err
		}
	}
	maxAge := policy.Resolve(row.Policy.Name, row.Policy.Definition).MaxEventAge
	if maxAge == 0 || !row.Paused {
		return nil
	}
	_, err := q.applyToAll(ctx, expired, func() ([]Delivery, error) {
		p := queuedb.ListRetriesOfOldEventsParams{Lane: row.Number, OccurredBefore: now.Add(-maxAge), Now: now, MaxRows: BatchSize}
		return query(ctx, q.db.General, (*queuedb.Queries).ListRetriesOfOldEvents, p)
	})
	return err
}

// WarnOfExpiry raises a notice for each webhook that is about to lose an event: one that it
// is owed, or one that nobody has pulled.
func (q *Queue) WarnOfExpiry(ctx context.Context) error {
	rows, err := q.db.ListLanesAtRisk(ctx, policy.WarningShare, q.now())
	if err != nil {
		return fmt.Errorf("list the webhooks whose events will expire: %w", err)
	}
	var errs []error
	for _, row := range rows {
		expiring := policy.Expiring{At: row.ExpiresAt, OwedRetention: row.OwedRetention}
		// A dry run spares the lock of each webhook that has been warned.
		if _, notices := policy.Step(row.Lane.Health(), expiring, q.now()); len(notices) == 0 {
			continue
		}
		if err := webhook.UnlessNotFound(q.Signal(ctx, row.Lane.WebhookID, expiring)); err != nil {
			errs = append(errs, fmt.Errorf("warn webhook %s: %w", row.Lane.WebhookID, err))
		}
	}
	return errors.Join(errs...)
}
