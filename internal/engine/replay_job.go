package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// errNotQueued rolls back the start of a replay that was cancelled, or started by
// another run of its job, while this run was selecting.
var errNotQueued = errors.New("the replay is no longer queued")

// AdvanceReplay does what is due for a replay: it starts one that is queued, and
// ends the waiting deliveries of one that is cancelled.
func (e *Engine) AdvanceReplay(ctx context.Context, replayID string) error {
	replay, err := e.cfg.DB.GetReplay(ctx, replayID)
	switch {
	case err != nil:
		err = store.OrNotFound(err, "replay", replayID)
	case replay.Status == webhook.ReplayQueued:
		err = e.Transact(ctx, func(tx *Tx) error { return tx.startReplay(ctx, replay) })
	case replay.Status == webhook.ReplayCancelled:
		err = e.moveFound(ctx, ending(webhook.Cancelled, webhook.EndReplayCancelled), func() ([]store.Delivery, error) {
			return e.cfg.DB.ListWaitingInReplay(ctx, store.ListWaitingInReplayParams{WebhookID: replay.WebhookID, ReplayID: replayID, MaxRows: groupLimit})
		})
	}
	if unlessGone(err) == nil || errors.Is(err, errNotQueued) {
		return nil
	}
	return fmt.Errorf("advance replay %s: %w", replayID, err)
}

// startReplay selects a replay's events and queues them. It is one transaction, so
// a crash leaves nothing half done, and it locks the lane only at its very end.
func (tx *Tx) startReplay(ctx context.Context, replay store.Replay) error {
	if err := tx.LockReplaySelection(ctx, replay.WebhookID); err != nil {
		return err
	}
	s, err := selectEvents(ctx, tx.Queries, replay, tx.Now)
	if err != nil {
		return err
	}
	deliveries, err := tx.redeliveries(ctx, replay.WebhookID, s.eventIDs)
	if err != nil {
		return err
	}
	queued, err := tx.queue(ctx, webhook.TriggerReplay, replay.ID, deliveries)
	if err != nil {
		return err
	}

	started, err := tx.StartReplay(ctx, store.StartReplayParams{ID: replay.ID, Selected: int32(len(queued)), NextSince: s.nextSince})
	if err == nil && started == 0 {
		return errNotQueued
	}
	return err
}

// tallyReplays counts the replayed deliveries that the moves have ended.
func (tx *Tx) tallyReplays(ctx context.Context, moves []*move) error {
	tallies := make(map[string]store.TallyReplayParams)
	for _, m := range moves {
		if m.from.ReplayID == "" {
			continue
		}
		tally := tallies[m.from.ReplayID]
		switch m.decision.Status {
		case webhook.Delivered:
			tally.Delivered++
		case webhook.Failed:
			tally.Failed++
		case webhook.Cancelled:
			tally.Cancelled++
		case webhook.Pending:
		}
		tallies[m.from.ReplayID] = tally
	}
	for id, tally := range tallies {
		tally.ID = id
		if err := tx.TallyReplay(ctx, tally); err != nil {
			return err
		}
	}
	return nil
}
