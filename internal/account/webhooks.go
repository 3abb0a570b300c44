package account

import (
	"context"
	"slices"
	"strings"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// Webhook returns a webhook.
func (a *Accounts) Webhook(ctx context.Context, id string) (webhook.Webhook, error) {
	row, err := a.DB.GetWebhook(ctx, id)
	if err != nil {
		return webhook.Webhook{}, store.OrNotFound(err, "webhook", id)
	}
	hooks, err := a.describe(ctx, []store.ListWebhooksRow{store.ListWebhooksRow(row)})
	if err != nil {
		return webhook.Webhook{}, err
	}
	return hooks[0], nil
}

// Webhooks lists webhooks, newest first. An empty organization, external id or status means any.
func (a *Accounts) Webhooks(ctx context.Context, organizationID, externalID string, status webhook.Status, page webhook.Page) ([]webhook.Webhook, error) {
	ids, err := page.IDs(webhook.WebhookID, webhook.Period{})
	if err != nil {
		return nil, err
	}
	if err := a.DB.CheckOrganization(ctx, organizationID); err != nil {
		return nil, err
	}
	trimmedID := strings.TrimSpace(externalID)
	if trimmedID == "" && externalID != "" {
		return nil, nil // No webhook's id is blank.
	}
	rows, err := a.DB.ListWebhooks(ctx, store.ListWebhooksParams{
		OrganizationID: organizationID,
		ExternalID:     trimmedID,
		Status:         string(status),
		Before:         ids.Before,
		MaxRows:        page.Limit,
	})
	if err != nil {
		return nil, err
	}
	return a.describe(ctx, rows)
}

// describe returns webhooks as the API shows them.
func (a *Accounts) describe(ctx context.Context, rows []store.ListWebhooksRow) ([]webhook.Webhook, error) {
	ids := list.Map(rows, func(row store.ListWebhooksRow) string { return row.Webhook.ID })
	expiries, err := a.DB.ListExpiries(ctx, ids)
	if err != nil {
		return nil, err
	}
	stoppages, err := a.DB.Stoppages(ctx, ids)
	if err != nil {
		return nil, err
	}
	webhooks := make([]webhook.Webhook, len(rows))
	for i, row := range rows {
		if webhooks[i], err = row.Webhook.Domain(row.Lane); err != nil {
			return nil, err
		}
		webhooks[i].Stoppage = stoppages[row.Webhook.ID]
	}
	for _, expired := range expiries {
		hook := &webhooks[slices.Index(ids, expired.WebhookID)]
		hook.ExpiredCount, hook.LastExpiredAt = expired.Count, &expired.LastAt
	}
	return webhooks, nil
}
