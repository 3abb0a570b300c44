package engine

import (
	"context"
	"time"

	"github.com/redial-webhooks/redial/internal/jobargs"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

const day = 24 * time.Hour

// A ReplayRequest says which of a webhook's events to send again.
type ReplayRequest struct {
	WebhookID     string
	Window        webhook.Period // An open start is a day ago, and an open end is now.
	IncludeMissed bool
	RequestID     string
}

// replay returns the replay that the request asks for at the given time.
func (r ReplayRequest) replay(now time.Time) (store.Replay, error) {
	since, until := now.Add(-day), now
	if r.Window.Since != nil {
		since = *r.Window.Since
	}
	if r.Window.Until != nil && r.Window.Until.Before(now) {
		until = *r.Window.Until
	}
	return store.Replay{
		WebhookID: r.WebhookID,
		// Rounded inward, since attempts are timed to the microsecond.
		Since:         since.Add(time.Microsecond - 1).Truncate(time.Microsecond),
		Until:         until.Truncate(time.Microsecond),
		IncludeMissed: r.IncludeMissed,
	}, webhook.Period{Since: &since, Until: &until}.Check()
}

// RequestReplay spends one of the organization's replays for the day, and leaves
// the rest to a job.
func (e *Engine) RequestReplay(ctx context.Context, r ReplayRequest) error {
	return e.Transact(ctx, func(tx *Tx) error {
		replay, err := r.replay(tx.Now)
		if err != nil {
			return err
		}
		org, err := tx.GetWebhookOrganization(ctx, r.WebhookID)
		if err != nil {
			return store.OrNotFound(err, "webhook", r.WebhookID)
		}
		// The quota's foreign key would take this lock after the lane's, and deadlock with
		// a deletion. If the organization is gone, so is the lane.
		if _, err := tx.HoldOrganizations(ctx, []string{org.ID}); err != nil {
			return err
		}
		lane, err := tx.LockOne(ctx, r.WebhookID)
		if err != nil {
			return err
		}
		id, status := webhook.ReplayID.New(tx.Now), webhook.ReplayQueued
		if lane.paused() {
			status = webhook.ReplaySkipped
		}
		inserted, err := tx.InsertReplay(ctx, store.InsertReplayParams{
			ID:            id,
			WebhookID:     r.WebhookID,
			RequestID:     r.RequestID,
			Since:         replay.Since,
			Until:         replay.Until,
			IncludeMissed: r.IncludeMissed,
			Status:        status,
			CreatedAt:     tx.Now,
		})
		if err != nil || inserted == 0 {
			return err // A repeat costs nothing.
		}
		if status == webhook.ReplayQueued {
			tx.Enqueue(jobargs.Replay{ReplayID: id})
		}
		return tx.spendQuota(ctx, org)
	})
}

// spendQuota counts a replay. A refusal rolls the count back with the transaction.
func (tx *Tx) spendQuota(ctx context.Context, org store.Organization) error {
	today := tx.Now.Truncate(day)
	used, err := tx.SpendReplayQuota(ctx, org.ID, today)
	if err != nil || used <= org.DailyReplayQuota {
		return err
	}
	refusal := webhook.Errorf(webhook.ErrOverLimit,
		"organization %s has used its %d replays for today; ask again after midnight UTC, or resend single deliveries, which spends no quota",
		org.ID, org.DailyReplayQuota).Because(webhook.ReasonReplayQuotaExceeded)
	refusal.RetryAfter = today.Add(day).Sub(tx.Now)
	return refusal
}

// CancelReplay stops a replay, unless it has ended, and returns it.
func (e *Engine) CancelReplay(ctx context.Context, replayID string) (webhook.Replay, error) {
	replay, err := e.cfg.DB.GetReplay(ctx, replayID)
	if err != nil {
		return webhook.Replay{}, store.OrNotFound(err, "replay", replayID)
	}
	err = e.Transact(ctx, func(tx *Tx) error {
		if _, err := tx.LockOne(ctx, replay.WebhookID); err != nil {
			return err
		}
		return tx.cancelReplays(ctx, replay.WebhookID, replayID)
	})
	if err != nil {
		return webhook.Replay{}, err
	}
	// The job would do this too, but the caller should see no deliveries left waiting.
	if err := e.AdvanceReplay(ctx, replayID); err != nil {
		return webhook.Replay{}, err
	}
	replay, err = e.cfg.DB.GetReplay(ctx, replayID)
	return replay.Domain(), store.OrNotFound(err, "replay", replayID)
}

func (tx *Tx) stopPausedReplays(ctx context.Context) error {
	for webhookID, lane := range tx.lanes {
		if lane.paused() && lane.locked.Status != webhook.Paused {
			if err := tx.cancelReplays(ctx, webhookID, ""); err != nil {
				return err
			}
		}
	}
	return nil
}

// cancelReplays cancels one of a locked lane's replays or, given no id, all of them.
// From the commit on none of their deliveries is sent. There may be too many to end
// under the lock, so a job does that.
func (tx *Tx) cancelReplays(ctx context.Context, webhookID, replayID string) error {
	ids, err := tx.CancelReplays(ctx, webhookID, replayID)
	for _, id := range ids {
		tx.Enqueue(jobargs.Replay{ReplayID: id})
	}
	return err
}
