package engine

import (
	"context"
	"time"

	"github.com/redial-webhooks/redial/internal/jobargs"
	"github.com/redial-webhooks/redial/internal/store"
)

// Wake runs admission for a webhook that its rate limit has held back. If that is not
// yet due, it returns how long the job must snooze: River would start a job that was
// inserted for later only on its scheduler's next round, seconds late.
func (e *Engine) Wake(ctx context.Context, job jobargs.Wake) (snooze time.Duration, err error) {
	if wait := job.At.Sub(e.cfg.Now()); wait > 0 {
		return wait, nil
	}
	return 0, unlessGone(e.transact(ctx, e.cfg.DB.Delivery, func(tx *Tx) error {
		lane, err := tx.LockOne(ctx, job.WebhookID)
		if err == nil && lane.wakeAt.Equal(job.At) { // Or a later job has taken this one's place.
			lane.wakeAt = time.Time{}
		}
		return err
	}))
}

// Release lets the blocked deliveries of a webhook that is no longer ordered go.
func (e *Engine) Release(ctx context.Context, webhookID string) error {
	return e.moveFound(ctx, askForSlot, func() ([]store.Delivery, error) {
		return e.cfg.DB.ListNeedlesslyBlocked(ctx, webhookID, groupLimit)
	})
}
