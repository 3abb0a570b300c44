package recovery

import (
	"context"
	"errors"
	"fmt"

	"github.com/redial-webhooks/redial/internal/queue"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// errNotQueued rolls back the start of a replay that was cancelled, or started by
// another run of its job, while this run was selecting.
var errNotQueued = errors.New("the replay is no longer queued")

// AdvanceReplay does what is due for a replay: it starts one that is queued, and
// ends the waiting deliveries of one that is cancelled.
func (r *Recovery) AdvanceReplay(ctx context.Context, replayID string) error {
	replay, err := r.db.GetReplay(ctx, replayID)
	switch {
	case err != nil:
		err = store.OrNotFound(err, "replay", replayID)
	case replay.Status == webhook.ReplayQueued:
		err = r.queue.Transact(ctx, func(tx *queue.Tx) error { return startReplay(ctx, tx, replay) })
	case replay.Status == webhook.ReplayCancelled:
		err = r.clearAway(ctx, replay)
	}
	if webhook.UnlessNotFound(err) == nil || errors.Is(err, errNotQueued) {
		return nil
	}
	return fmt.Errorf("advance replay %s: %w", replayID, err)
}

func (r *Recovery) clearAway(ctx context.Context, replay store.Replay) error {
	log, err := r.db.GetLog(ctx, replay.WebhookID)
	if err != nil {
		return store.OrNotFound(err, "webhook", replay.WebhookID)
	}
	return r.queue.CancelReplay(ctx, log.Lane, replay.ID)
}

// startReplay selects a replay's events and queues them. It is one transaction, so
// a crash leaves nothing half done, and it locks the lane only once it has selected.
func startReplay(ctx context.Context, tx *queue.Tx, replay store.Replay) error {
	if err := tx.LockReplaySelection(ctx, replay.WebhookID); err != nil {
		return err
	}
	s, err := newSearch(ctx, tx.Queries, replay.WebhookID, tx.Now)
	if err != nil {
		return err
	}
	selected, err := s.forReplay(ctx, replay)
	if err != nil {
		return err
	}
	additions, err := redeliveries(ctx, tx, s.hook.Lane.Number, replay.ID, selected.events, false)
	if err != nil {
		return err
	}
	// A pause cancels the replay, so if it is still queued, the lane will take the deliveries.
	if _, err := tx.LockOne(ctx, replay.WebhookID); err != nil {
		return err
	}
	tx.Add(additions...)
	started, err := tx.StartReplay(ctx, store.StartReplayParams{ID: replay.ID, Selected: int32(len(additions)), NextSince: selected.nextSince})
	if err == nil && started == 0 {
		return errNotQueued
	}
	return err
}
