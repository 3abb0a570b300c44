package portal

import (
	"context"
	"net/http"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
)

// A health is a webhook with what its banner tells of it.
type health struct {
	*redialv1.Webhook
	lastFailure *redialv1.Attempt                // Set while the webhook is failing.
	owed        *redialv1.RecoverWebhookResponse // What a recovery would send; nil if that was not counted.
}

func (v *visit) healthOf(ctx context.Context, hook *redialv1.Webhook) (health, error) {
	h := health{Webhook: hook, owed: v.countOwed(ctx, hook.GetId())}
	if hook.GetFailingSince() == nil {
		return h, nil
	}
	list, err := v.webhooks.ListWebhookAttempts(ctx, &redialv1.ListWebhookAttemptsRequest{WebhookId: hook.GetId(), Status: failed, PageSize: 1})
	if attempts := list.GetAttempts(); len(attempts) > 0 {
		h.lastFailure = attempts[0]
	}
	return h, err
}

func (v *visit) setStatus(ctx context.Context, webhookID, status string) error {
	_, err := v.webhooks.UpdateWebhook(ctx, &redialv1.UpdateWebhookRequest{WebhookId: webhookID, Status: &status})
	return err
}

func (v *visit) pause(r *http.Request) (http.Handler, error) {
	id := r.PathValue("id")
	return v.done(noticePaused, "webhooks", id), v.setStatus(r.Context(), id, paused)
}

// resume leads to the overview, which offers to recover what the webhook is still owed.
func (v *visit) resume(r *http.Request) (http.Handler, error) {
	id := r.PathValue("id")
	return v.done(noticeResumed, "webhooks", id), v.setStatus(r.Context(), id, active)
}
