package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/redial-webhooks/redial/internal/jobargs"
	"github.com/redial-webhooks/redial/internal/policy"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A move takes a delivery from one stage to another. Apart from admission, it is
// the only way in which a delivery changes.
//
// It is made only if the delivery is still as the mover saw it. With that fence a
// job may run twice, and yet no result is counted twice and no slot is lost.
type move struct {
	from      store.Delivery
	to        store.Stage
	decision  webhook.Decision
	attempted *policy.Attempted // The attempt that led to it, if one did.
	willing   bool              // The delivery's ticket may go to another.

	made        bool
	tookAnother bool
}

// finish ends a delivery without an attempt.
func finish(d store.Delivery, decision webhook.Decision) *move {
	return &move{from: d, to: store.Finished, decision: decision}
}

// ending returns a function that makes moves which end deliveries in one way.
func ending(status webhook.DeliveryStatus, reason webhook.EndReason) func(store.Delivery) *move {
	return func(d store.Delivery) *move { return finish(d, webhook.Decision{Status: status, Reason: reason}) }
}

// askForSlot puts a delivery in line, and so parts it from any job that it has.
func askForSlot(d store.Delivery) *move {
	return &move{from: d, to: store.Waiting, decision: webhook.Decision{Status: webhook.Pending, RetryAt: store.Value(d.NextAttemptAt)}}
}

func afterAttempt(d store.Delivery, t *target, attempt webhook.Attempt, decision webhook.Decision) *move {
	m := finish(d, decision)
	if decision.Status == webhook.Pending {
		m.to = store.Snoozed
	}
	m.attempted = &policy.Attempted{Policy: t.policy, Attempt: attempt, Epoch: t.Epoch, Final: m.to == store.Finished}
	return m
}

func (*move) weight() int { return 1 }

// moveFound moves the deliveries that find returns, a batch at a time, until it returns
// none or only those of deleted webhooks. It looks for them before it takes any lock.
func (e *Engine) moveFound(ctx context.Context, makeMove func(store.Delivery) *move, find func() ([]store.Delivery, error)) error {
	for locked := 1; locked > 0; {
		found, err := find()
		if err != nil || len(found) == 0 {
			return err
		}
		err = e.Transact(ctx, func(tx *Tx) error {
			err := tx.move(ctx, each(found, makeMove))
			locked = len(tx.lanes)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// move makes those of the moves that pass the fence, with all that follows from them.
func (tx *Tx) move(ctx context.Context, moves []*move) error {
	made, err := tx.fence(ctx, moves)
	if err != nil {
		return fmt.Errorf("move deliveries: %w", err)
	}
	var attempts []webhook.Attempt
	for _, m := range made {
		lane := tx.lanes[m.from.WebhookID]
		lane.shift(m.from.Stage, m.to, m.decision.RetryAt)
		if m.willing {
			tx.spare[m.from.Ticket] = m
		}
		if m.to == store.Finished && m.from.OrderingKey != "" {
			tx.turns[turnKey{m.from.WebhookID, m.from.OrderingKey}] = true
		}
		if m.attempted != nil {
			attempts = append(attempts, m.attempted.Attempt)
			lane.tally(m.attempted.Attempt)
			lane.adapt(m.attempted.Attempt.Outcome)
			lane.Signal(*m.attempted)
		}
	}
	if err := tx.logAttempts(ctx, attempts); err != nil {
		return fmt.Errorf("log attempts: %w", err)
	}
	if err := tx.tallyReplays(ctx, made); err != nil {
		return fmt.Errorf("count replayed deliveries: %w", err)
	}
	if err := tx.supersede(ctx, attempts); err != nil {
		return fmt.Errorf("cancel superseded deliveries: %w", err)
	}
	return nil
}

// fence locks the lanes, writes the moves that still hold, and returns those.
func (tx *Tx) fence(ctx context.Context, moves []*move) ([]*move, error) {
	webhookIDs := make([]string, len(moves))
	for i, m := range moves {
		webhookIDs[i], m.made, m.tookAnother = m.from.WebhookID, false, false
	}
	if err := tx.Lock(ctx, webhookIDs); err != nil {
		return nil, err
	}

	var tried []*move
	p := store.MoveDeliveriesParams{Now: tx.Now}
	for _, m := range moves {
		if tx.lanes[m.from.WebhookID] == nil {
			continue // The webhook has been deleted.
		}
		attemptCount := m.from.AttemptCount
		if m.attempted != nil {
			attemptCount++
		}
		tried = append(tried, m)
		p.ID = append(p.ID, m.from.ID)
		p.SeenStage = append(p.SeenStage, string(m.from.Stage))
		p.SeenTicket = append(p.SeenTicket, m.from.Ticket)
		p.SeenAttemptCount = append(p.SeenAttemptCount, m.from.AttemptCount)
		p.Stage = append(p.Stage, string(m.to))
		p.Status = append(p.Status, string(m.decision.Status))
		p.EndReason = append(p.EndReason, string(m.decision.Reason))
		p.AttemptCount = append(p.AttemptCount, attemptCount)
		p.NextAttemptAt = append(p.NextAttemptAt, m.decision.RetryAt)
	}
	if len(tried) == 0 {
		return nil, nil
	}
	moved, err := tx.MoveDeliveries(ctx, p)
	if err != nil {
		return nil, err
	}
	for _, d := range moved {
		tried[d.Position-1].made = true
		if d.Ticket != 0 { // A retry has a job to itself, which can snooze until it is due.
			tx.Enqueue(jobargs.Deliver{Tickets: []int64{d.Ticket}})
		}
	}
	// In the order in which they came, since health depends on it.
	return slices.DeleteFunc(tried, func(m *move) bool { return !m.made }), nil
}
