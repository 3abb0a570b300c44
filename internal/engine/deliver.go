package engine

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/redial-webhooks/redial/internal/jobargs"
	"github.com/redial-webhooks/redial/internal/policy"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// outagePause is the wait between tries to save a result while the database is away.
const outagePause = 250 * time.Millisecond

// Deliver does what is due for a job's delivery: load, send, decide, record. While
// willing says so, it goes on with any delivery that the recording passes its ticket
// to. It returns how long the job must snooze, or zero if its work is over.
//
// A receiver's failure is an attempt to record. An error means that Redial itself
// could not do its work.
func (e *Engine) Deliver(ctx context.Context, job jobargs.Deliver, willing func() bool) (snooze time.Duration, err error) {
	for {
		d := &load{ticket: job.Ticket}
		if err := e.loads.Do(ctx, d); err != nil {
			return 0, fmt.Errorf("load a delivery: %w", err)
		}
		// A ticket that has lost its delivery never gets another, so the job may end.
		if d.target == nil {
			return 0, nil
		}
		// After a crash a job may wake early.
		if wait := d.dueAt().Sub(e.cfg.Now()); d.Delivery.Stage == store.Snoozed && wait > 0 {
			return wait, nil
		}

		m := e.nextMove(ctx, d)
		m.willing = m.to != store.Snoozed && willing()
		if err := e.record(ctx, m); err != nil {
			return 0, fmt.Errorf("record delivery %s: %w", d.Delivery.ID, err)
		}
		switch {
		case !m.made: // Someone else moved it first: see where it stands now.
		case m.to == store.Snoozed:
			return max(m.decision.RetryAt.Sub(e.cfg.Now()), time.Millisecond), nil
		case !m.tookAnother:
			return 0, nil
		}
	}
}

// nextMove returns what follows for a delivery that is due, making its attempt if
// it may have one.
func (e *Engine) nextMove(ctx context.Context, d *load) *move {
	if decision, ended := policy.Overtaken(d.target.policy, d.turn(), e.cfg.Now()); ended {
		return finish(d.Delivery, decision)
	}
	if d.Delivery.Stage == store.Snoozed || d.target.Status == webhook.Paused {
		return askForSlot(d.Delivery)
	}

	attempt := e.send(ctx, d.target, d.event(), d.body(), d.Delivery.Trigger)
	attempt.DeliveryID, attempt.Number = d.Delivery.ID, d.Delivery.AttemptCount+1
	decision := policy.Decide(d.target.policy, attempt, d.OccurredAt, e.cfg.Now(), rand.Float64)
	return afterAttempt(d.Delivery, d.target, attempt, decision)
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
