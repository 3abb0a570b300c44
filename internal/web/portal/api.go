package portal

import (
	"context"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
)

func (v *visit) getWebhook(ctx context.Context, id string) (*redialv1.Webhook, error) {
	res, err := v.webhooks.GetWebhook(ctx, &redialv1.GetWebhookRequest{WebhookId: id})
	return res.GetWebhook(), err
}
