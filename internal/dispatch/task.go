package dispatch

import (
	"context"
	"fmt"
	"time"

	"github.com/redial-webhooks/redial/internal/policy"
	"github.com/redial-webhooks/redial/internal/queue"
	"github.com/redial-webhooks/redial/internal/store"
)

// A task is a claim with all that its attempt needs.
type task struct {
	*queue.Claim
	target *target
	memory *reservation // Nil unless the delivery is admitted.
}

// prepare returns the task under a lease, or nil if there is none or its webhook is gone.
// Given no claim, it loads it.
func (d *Dispatcher) prepare(ctx context.Context, lease *queue.Lease, claim *queue.Claim) (*task, error) {
	t, err := d.load(ctx, lease, claim)
	if err != nil || t == nil || t.Delivery.Stage != store.Admitted {
		return t, err
	}
	if t.memory = d.reserveAtOnce(t); t.memory != nil {
		return t, nil
	}

	t.Event.Data = nil // It must not take memory while it waits for some.
	memory, err := d.reserve(ctx, t)
	if err != nil {
		return nil, fmt.Errorf("load the data of event %s: %w", t.Event.ID, err)
	}
	// The wait may have been long, and an edit or a withdrawal must hold at once.
	current, err := d.load(ctx, lease, nil)
	if err != nil || current == nil || current.Delivery.ID != t.Delivery.ID {
		memory.release()
		return nil, err
	}
	current.memory = memory
	return current, nil
}

func (d *Dispatcher) load(ctx context.Context, lease *queue.Lease, claim *queue.Claim) (_ *task, err error) {
	if claim == nil {
		if claim, err = d.cfg.Queue.Load(ctx, lease); err != nil || claim == nil {
			return nil, err
		}
	}
	target, err := d.targets.at(ctx, claim.Delivery.WebhookID, claim.Revision)
	if err != nil || target == nil {
		return nil, err
	}
	return &task{Claim: claim, target: target}, nil
}

func (t *task) releaseMemory() {
	if t.memory != nil {
		t.memory.release()
	}
}

// body returns what the attempt sends.
func (t *task) body() []byte {
	if t.memory.largeBody != nil {
		return t.memory.largeBody
	}
	return t.Event.Body(t.target.BodyFormat)
}

func (t *task) dueAt() time.Time { return store.Value(t.Delivery.NextAttemptAt) }

func (t *task) standing() policy.Standing {
	return policy.Standing{
		Trigger:         t.Delivery.Trigger,
		AttemptCount:    t.Delivery.AttemptCount,
		OccurredAt:      t.Event.OccurredAt,
		QueuedAt:        t.Delivery.CreatedAt,
		DueAt:           t.dueAt(),
		ResumedAt:       t.ResumedAt,
		Retention:       t.target.retention,
		Acknowledged:    t.Acknowledged,
		ReplayCancelled: t.ReplayCancelled,
		Withdrawn:       t.Event.Withdrawn,
	}
}
