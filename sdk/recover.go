package sdk

import (
	"context"
	"crypto/rand"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
)

// Recover resumes a webhook, and starts one replay of the oldest 10,000 events that the
// webhook is owed. If the result is truncated, call Recover again for the next 10,000.
//
// It tries again as [Client.Publish] does. All tries share a random request id, so they
// start one replay at most.
func (c *Client) Recover(ctx context.Context, webhookID string) (*redialv1.RecoverWebhookResponse, error) {
	req := &redialv1.RecoverWebhookRequest{WebhookId: webhookID, RequestId: "auto_" + rand.Text()}
	return retry(ctx, c.retryFor, c.Webhooks.RecoverWebhook, req)
}
