package engine

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

func (tx *Tx) logAttempts(ctx context.Context, attempts []webhook.Attempt) error {
	if len(attempts) == 0 {
		return nil
	}
	var p store.InsertAttemptsParams
	for _, a := range attempts {
		headers, err := json.Marshal(a.Headers)
		if err != nil {
			return err
		}
		p.ID = append(p.ID, a.ID)
		p.WebhookID = append(p.WebhookID, a.WebhookID)
		p.Status = append(p.Status, string(a.Status()))
		p.DeliveryID = append(p.DeliveryID, a.DeliveryID)
		p.EventID = append(p.EventID, a.EventID)
		p.EventType = append(p.EventType, a.EventType)
		p.Number = append(p.Number, a.Number)
		p.Trigger = append(p.Trigger, string(a.Trigger))
		p.URL = append(p.URL, a.URL)
		p.ResponseStatusCode = append(p.ResponseStatusCode, a.StatusCode)
		p.ResponseHeaders = append(p.ResponseHeaders, headers)
		p.ResponseBody = append(p.ResponseBody, append([]byte{}, a.Body...)) // Nil would be NULL.
		p.DurationMs = append(p.DurationMs, int32(a.Duration.Milliseconds()))
		p.FailureReason = append(p.FailureReason, string(a.Failure))
		p.Error = append(p.Error, a.Error)
		p.AttemptedAt = append(p.AttemptedAt, a.AttemptedAt)
	}
	if err := tx.InsertAttempts(ctx, p); err != nil {
		return err
	}

	// The usual success, at the first attempt, has no failures to make up for.
	eventIDs, webhookIDs := successes(attempts, func(a webhook.Attempt) bool {
		return a.Number > 1 || a.Trigger != webhook.TriggerPublish
	})
	if len(eventIDs) == 0 {
		return nil
	}
	return tx.SettleAttempts(ctx, eventIDs, webhookIDs)
}

// supersede cancels the deliveries that a successful replay or resend has made
// needless. If one that is in flight fails, the job of its retry cancels it at once.
func (tx *Tx) supersede(ctx context.Context, attempts []webhook.Attempt) error {
	eventIDs, webhookIDs := successes(attempts, func(a webhook.Attempt) bool { return a.Trigger != webhook.TriggerPublish })
	if len(eventIDs) == 0 {
		return nil
	}
	needless, err := tx.ListUnfinishedDeliveries(ctx, eventIDs, webhookIDs)
	if err != nil {
		return err
	}
	needless = slices.DeleteFunc(needless, func(d store.Delivery) bool {
		return d.Stage == store.Admitted || d.Trigger == webhook.TriggerResend
	})
	return tx.move(ctx, each(needless, ending(webhook.Cancelled, webhook.EndSuperseded)))
}

// successes returns the event and the webhook of each successful attempt that matches.
func successes(attempts []webhook.Attempt, match func(webhook.Attempt) bool) (eventIDs, webhookIDs []string) {
	for _, a := range attempts {
		if a.Succeeded() && match(a) {
			eventIDs, webhookIDs = append(eventIDs, a.EventID), append(webhookIDs, a.WebhookID)
		}
	}
	return eventIDs, webhookIDs
}
