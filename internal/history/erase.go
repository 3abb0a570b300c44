package history

import (
	"context"
	"fmt"

	"github.com/redial-webhooks/redial/internal/store"
)

// EraseWebhooks deletes the deliveries, attempts and totals of deleted webhooks, and what they
// were owed. Their events belong to the organization, and stay, with the reasons why the
// webhooks were skipped.
func (h *History) EraseWebhooks(ctx context.Context, ids []string, lanes []int32) error {
	// The queue comes first, since a late result could move a row from there to the log.
	for _, erase := range []func(context.Context, []int32, int32) (bool, error){
		h.db.EraseQueue, h.db.EraseEndedDeliveries, h.db.EraseFailedAttempts, h.eraseOwed,
	} {
		if err := inBatches(func() (bool, error) { return erase(ctx, lanes, rowBatch) }); err != nil {
			return fmt.Errorf("erase deliveries and attempts: %w", err)
		}
	}
	if err := inBatches(func() (bool, error) { return h.db.EraseHours(ctx, ids, rowBatch) }); err != nil {
		return fmt.Errorf("erase totals: %w", err)
	}
	return nil
}

func (h *History) eraseOwed(ctx context.Context, lanes []int32, maxRows int32) (found bool, err error) {
	err = h.db.Transact(ctx, func(q *store.Queries) error {
		eventIDs, err := q.EraseOwed(ctx, lanes, maxRows)
		if err != nil || len(eventIDs) == 0 {
			return err
		}
		found = true
		return q.ReviewKeptEvents(ctx, eventIDs)
	})
	return found, err
}

// EraseOrganization deletes a deleted organization's events, audit entries and usage, and then frees its id.
func (h *History) EraseOrganization(ctx context.Context, id string) error {
	if err := inBatches(func() (bool, error) { return h.eraseEvents(ctx, id) }); err != nil {
		return fmt.Errorf("erase the events of organization %s: %w", id, err)
	}
	if err := inBatches(func() (bool, error) { return h.db.EraseAuditEntries(ctx, id, rowBatch) }); err != nil {
		return fmt.Errorf("erase the audit entries of organization %s: %w", id, err)
	}
	if err := h.db.ForgetProblems(ctx, id, h.now()); err != nil {
		return fmt.Errorf("erase the problems of organization %s: %w", id, err)
	}
	// Its usage goes with its row, and no note may be left for the next owner of the id.
	if err := h.addUpUsage(ctx); err != nil {
		return fmt.Errorf("erase the usage of organization %s: %w", id, err)
	}
	if err := h.db.EraseOrganization(ctx, id); err != nil {
		return fmt.Errorf("erase organization %s: %w", id, err)
	}
	return nil
}

func (h *History) eraseEvents(ctx context.Context, organizationID string) (found bool, err error) {
	ids, err := h.db.ListEventsToErase(ctx, organizationID, eventBatch)
	if err != nil || len(ids) == 0 {
		return false, err
	}
	return true, h.db.Transact(ctx, func(q *store.Queries) error {
		if err := q.LockEvents(ctx, ids); err != nil {
			return err
		}
		return q.EraseEvents(ctx, ids)
	})
}

// inBatches goes on until a batch finds no rows. One that deletes none proves nothing,
// since a sweep may have got to the same rows first.
func inBatches(deleteBatch func() (found bool, err error)) error {
	for {
		if found, err := deleteBatch(); err != nil || !found {
			return err
		}
	}
}
