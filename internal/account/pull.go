package account

import (
	"context"
	"fmt"

	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/store/audit"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// organizationOfPullKey checks the webhook that a new pull key names, and returns its organization.
func (a *Accounts) organizationOfPullKey(ctx context.Context, key webhook.APIKey) (string, error) {
	if key.WebhookID == "" {
		return "", webhook.Invalid("webhook_id", "is required for the scope pull")
	}
	hook, err := a.Webhook(ctx, key.WebhookID)
	switch {
	case err != nil:
		return "", err
	case key.OrganizationID != "" && key.OrganizationID != hook.OrganizationID:
		return "", webhook.Invalid("organization_id", "webhook %s belongs to %s; name that organization, or none", hook.ID, hook.OrganizationID)
	case hook.Kind != webhook.KindPull:
		return "", webhook.Invalid("webhook_id", "must name a webhook of the kind pull, and this one's kind is %s", hook.Kind)
	}
	return hook.OrganizationID, nil
}

// startIdleTimeout notes a new webhook that is to be deleted once nobody pulls from it.
func (a *Accounts) startIdleTimeout(ctx context.Context, q *store.Queries, d *draft) error {
	timeout := d.Settings.GetIdleTimeout()
	switch {
	case timeout == nil:
		return nil
	case d.Kind != webhook.KindPull:
		return d.onlyFor(webhook.KindPull, "idle_timeout")
	}
	return q.InsertTemporaryWebhook(ctx, store.InsertTemporaryWebhookParams{WebhookID: d.ID, IdleTimeout: timeout.AsDuration(), Now: a.Now()})
}

// DeleteIdleWebhooks deletes the webhooks that nobody has pulled from within their idle timeouts.
func (a *Accounts) DeleteIdleWebhooks(ctx context.Context) error {
	ids, err := a.DB.ListIdleWebhooks(ctx, a.Now())
	if err != nil {
		return fmt.Errorf("list idle webhooks: %w", err)
	}
	ctx = audit.WithCall(ctx, webhook.Caller{Name: "idle timeout"}, "DeleteWebhook", a.Now)
	for _, id := range ids {
		if err := webhook.UnlessNotFound(a.DeleteWebhook(ctx, id)); err != nil {
			return fmt.Errorf("delete idle webhook %s: %w", id, err)
		}
	}
	return nil
}
