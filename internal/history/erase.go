package history

import (
	"context"
	"fmt"
)

// EraseWebhooks deletes the attempts, totals and deliveries of deleted webhooks. Their events
// belong to the organization, and stay, with the reasons why the webhooks were skipped.
func (h *History) EraseWebhooks(ctx context.Context, ids []string) error {
	if err := inBatches(func() (bool, error) { return h.db.EraseAttempts(ctx, ids, rowBatch) }); err != nil {
		return fmt.Errorf("erase attempts: %w", err)
	}
	if err := inBatches(func() (bool, error) { return h.db.EraseHours(ctx, ids, rowBatch) }); err != nil {
		return fmt.Errorf("erase totals: %w", err)
	}
	if err := inBatches(func() (bool, error) { return h.db.EraseDeliveries(ctx, ids, rowBatch) }); err != nil {
		return fmt.Errorf("erase deliveries: %w", err)
	}
	return nil
}

// EraseOrganization deletes a deleted organization's events and audit entries, and then frees its id.
func (h *History) EraseOrganization(ctx context.Context, id string) error {
	if err := inBatches(func() (bool, error) { return h.db.EraseEvents(ctx, id, eventBatch) }); err != nil {
		return fmt.Errorf("erase the events of organization %s: %w", id, err)
	}
	if err := inBatches(func() (bool, error) { return h.db.EraseAuditEntries(ctx, id, rowBatch) }); err != nil {
		return fmt.Errorf("erase the audit entries of organization %s: %w", id, err)
	}
	if err := h.db.EraseOrganization(ctx, id); err != nil {
		return fmt.Errorf("erase organization %s: %w", id, err)
	}
	return nil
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
