package history

import (
	"context"

	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// An AuditFilter narrows the audit log. Its zero fields match everything.
type AuditFilter struct {
	OrganizationID string
	WebhookID      string // The webhook may have been deleted.
	Made           webhook.Period
}

// AuditEntries lists the audit log, newest first.
func (h *History) AuditEntries(ctx context.Context, f AuditFilter, page webhook.Page) ([]webhook.AuditEntry, error) {
	ids, err := page.IDs(webhook.AuditID, f.Made)
	if err != nil {
		return nil, err
	}
	if err := h.db.CheckOrganization(ctx, f.OrganizationID); err != nil {
		return nil, err
	}
	rows, err := store.ReadPage(ctx, h.db, (*store.Queries).ListAuditEntries, store.ListAuditEntriesParams{
		OrganizationID: f.OrganizationID,
		WebhookID:      f.WebhookID,
		FromID:         max(ids.From, h.auditKeptFrom()),
		Before:         ids.Before,
		MaxRows:        page.Limit,
	})
	return store.Domains(rows), err
}

// auditKeptFrom returns the bound below which the ids of entries are too old to keep.
func (h *History) auditKeptFrom() string {
	return webhook.AuditID.Floor(h.now().Add(-webhook.AuditRetention))
}

func (h *History) sweepAuditEntries(ctx context.Context) error {
	before := h.auditKeptFrom()
	return inBatches(func() (bool, error) {
		deleted, err := h.db.SweepAuditEntries(ctx, before, rowBatch)
		return deleted > 0, err
	})
}
