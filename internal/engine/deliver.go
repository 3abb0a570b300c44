package engine

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/redial-webhooks/redial/internal/policy"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// outagePause is the wait between tries to save a result while the database is away.
const outagePause = 250 * time.Millisecond

// Deliver does what is due for a ticket's delivery: load, send, decide, record. While
// willing says so, it goes on with any delivery that the recording passes the ticket
// to. It returns how long the job must snooze, or zero if the ticket's work is over.
//
// A receiver's failure is an attempt to record. An error means that Redial itself
// could not do its work.
func (e *Engine) Deliver(ctx context.Context, ticket int64, willing func() bool) (snooze time.Duration, err error) {
	for {
		d := &load{ticket: ticket}
		if err := e.loads.Do(ctx, d); err != nil {
			return 0, fmt.Errorf("load a delivery: %w", err)
		}
		// A ticket that has lost its delivery never gets another.
		if d.target == nil {
			return 0, nil
		}
		m, wait := e.nextMove(ctx, d)
		if m == nil {
			return wait, nil
		}
		m.willing = willing()
		if err := e.record(ctx, m); err != nil {
			return 0, fmt.Errorf("record delivery %s: %w", d.Delivery.ID, err)
		}
		// If the move was not made, someone else's came first: see where that left it.
		if m.made && !m.tookAnother {
			return 0, nil
		}
	}
}

// nextMove returns what follows for a delivery, making its attempt if it may have one.
// For a retry that is not yet due it returns no move, but how long to wait.
func (e *Engine) nextMove(ctx context.Context, d *load) (*move, time.Duration) {
	now := e.cfg.Now()
	switch decision, ended := policy.Overtaken(d.target.policy, d.turn(), now); {
	case ended:
		return finish(d.Delivery, decision), 0
	case d.Delivery.Stage == store.Snoozed && now.Before(d.dueAt()):
		return nil, d.dueAt().Sub(now)
	case d.Delivery.Stage == store.Snoozed, d.target.Status == webhook.Paused:
		return askForSlot(d.Delivery), 0
	}

	attempt := e.send(ctx, d.target, d.event(), d.body(), d.Delivery.Trigger)
	attempt.DeliveryID, attempt.Number = d.Delivery.ID, d.Delivery.AttemptCount+1
	decision := policy.Decide(d.target.policy, attempt, d.OccurredAt, e.cfg.Now(), rand.Float64)
	return afterAttempt(d.Delivery, d.target, attempt, decision), 0
}

// record makes a move. It outwaits a database outage, because giving up would throw
// away the result of an attempt, and the receiver would get the event again.
func (e *Engine) record(ctx context.Context, m *move) error {
	// An attempt that was cut short by a shutdown says nothing about the receiver.
	for ctx.Err() == nil {
		if err := e.changes.Do(ctx, m); !store.Unavailable(err) {
			return err
		}
		select {
		case <-time.After(outagePause):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
