package history

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/redial-webhooks/redial/internal/history/traffic"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// The sizes of the batches in which rows are deleted. None of them locks a lane.
const (
	organizationBatch = 200
	rowBatch          = 5000
	eventBatch        = 500 // Each takes its deliveries with it.
)

// Sweep deletes what had left retention when it began.
func (h *History) Sweep(ctx context.Context) error {
	now := h.now()
	err := inBatches(func() (bool, error) {
		deleted, err := h.db.SweepTokens(ctx, now, rowBatch)
		return deleted > 0, err
	})
	if err != nil {
		return fmt.Errorf("sweep portal tokens: %w", err)
	}
	if err := h.sweepAuditEntries(ctx); err != nil {
		return fmt.Errorf("sweep the audit log: %w", err)
	}
	if err := traffic.Sweep(ctx, h.db, now); err != nil {
		return err
	}
	for before := int64(math.MaxInt64); ; {
		// Read for every batch, so that a longer retention takes hold at once.
		organizations, err := h.db.ListOrganizations(ctx, before, organizationBatch)
		if err != nil || len(organizations) == 0 {
			return err
		}
		more, err := h.sweepBatch(ctx, organizations, now)
		if err != nil {
			return err
		}
		if !more {
			before = organizations[len(organizations)-1].Position
		}
	}
}

// sweepBatch deletes one batch, and reports whether there may be more. Attempts go
// before their events, so that none is ever left without one.
func (h *History) sweepBatch(ctx context.Context, organizations []store.Organization, now time.Time) (more bool, err error) {
	var (
		ids, attemptsBefore []string
		keptSince           []time.Time
	)
	for _, org := range organizations {
		since := now.Add(-org.Retention)
		ids, keptSince = append(ids, org.ID), append(keptSince, since)
		attemptsBefore = append(attemptsBefore, webhook.AttemptID.Floor(since))
	}

	attempts, err := h.db.SweepAttempts(ctx, store.SweepAttemptsParams{OrganizationID: ids, Before: attemptsBefore, MaxRows: rowBatch})
	if err != nil {
		return false, fmt.Errorf("sweep attempts: %w", err)
	}
	if attempts == rowBatch {
		return true, nil
	}

	// Locking and judging are separate statements, so that the second sees every
	// delivery that a replay or a resend added before the first.
	err = h.db.Transact(ctx, func(q *store.Queries) error {
		events, err := q.LockEventsToSweep(ctx, store.LockEventsToSweepParams{OrganizationID: ids, KeptSince: keptSince, MaxRows: eventBatch})
		if err != nil || len(events) == 0 {
			return err
		}
		more = len(events) == eventBatch
		if err := q.SweepEvents(ctx, events, now); err != nil {
			return err
		}
		return q.PostponeEvents(ctx, now, events)
	})
	if err != nil {
		return false, fmt.Errorf("sweep events: %w", err)
	}
	if more {
		return true, nil
	}

	if err := h.db.SweepReplays(ctx, ids, now); err != nil {
		return false, fmt.Errorf("sweep replays: %w", err)
	}
	if err := h.db.SweepPauses(ctx, ids, now); err != nil {
		return false, fmt.Errorf("sweep pauses: %w", err)
	}
	if err := h.db.SweepSubscriptionHistory(ctx, ids, now); err != nil {
		return false, fmt.Errorf("sweep the history of subscriptions: %w", err)
	}
	hours, err := h.db.SweepHours(ctx, store.SweepHoursParams{OrganizationID: ids, KeptSince: keptSince, MaxRows: rowBatch})
	if err != nil {
		return false, fmt.Errorf("sweep totals: %w", err)
	}
	return hours == rowBatch, nil
}
