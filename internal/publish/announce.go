package publish

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/redial-webhooks/redial/internal/queue/jobargs"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// Announce publishes a notice as an event for the operator, once however often it
// is called. The transaction that raised the notice could not: it would have had
// to lock the operator's lanes out of order.
func (p *Publisher) Announce(ctx context.Context, n jobargs.Notice) error {
	fields := map[string]string{
		"organization_id": n.OrganizationID,
		"webhook_id":      n.WebhookID,
		"reason":          n.Change.Reason,
	}
	if !n.Change.ExpiresAt.IsZero() {
		fields["expires_at"] = n.Change.ExpiresAt.UTC().Format(time.RFC3339)
	}
	data, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	_, err = p.publish(ctx, submission{events: []webhook.Event{{
		OrganizationID: webhook.Operator,
		Type:           webhook.ReservedTypePrefix + "webhook." + string(n.Change.Kind),
		OccurredAt:     n.Change.At,
		Data:           data,
		IdempotencyKey: "notice:" + n.ID,
	}}})
	if errors.Is(err, webhook.ErrWrongState) {
		return nil // An earlier run published it, and it has been withdrawn since.
	}
	return err
}
