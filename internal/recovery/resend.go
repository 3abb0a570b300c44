package recovery

import (
	"context"
	"slices"

	"github.com/redial-webhooks/redial/internal/queue"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/store/audit"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// Resend queues a delivery's event for one more attempt, as a new delivery. If such
// a resend is already pending, it returns that one.
func (r *Recovery) Resend(ctx context.Context, deliveryID string) (queued webhook.Delivery, err error) {
	err = r.queue.Transact(ctx, func(tx *queue.Tx) error {
		original, err := tx.GetDelivery(ctx, deliveryID, tx.Now)
		if err != nil {
			return store.OrNotFound(err, "delivery", deliveryID)
		}
		queued, err = resend(ctx, tx, original.WebhookID, original.Delivery.EventID)
		return err
	})
	return queued, err
}

// Send is [Recovery.Resend] for any event of a webhook's organization that is within retention,
// whether or not the webhook has had a delivery of the event. Subscriptions and the filter do not apply.
func (r *Recovery) Send(ctx context.Context, webhookID, eventID string) (queued webhook.Delivery, err error) {
	err = r.queue.Transact(ctx, func(tx *queue.Tx) error {
		org, err := tx.GetWebhookOrganization(ctx, webhookID)
		if err != nil {
			return store.OrNotFound(err, "webhook", webhookID)
		}
		row, err := tx.GetEvent(ctx, tx.Now, store.IDOf(webhook.EventID, eventID))
		switch {
		case err != nil:
			return store.OrNotFound(err, "event", eventID)
		case row.OrganizationID != org.ID:
			return webhook.NotFound("event", eventID)
		case !row.HasDeliveries && row.Event.CreatedAt.Before(tx.Now.Add(-row.Retention)):
			return webhook.Errorf(webhook.ErrWrongState,
				"event %s has left retention, and is kept only for the webhooks that are owed it; recover such a webhook to send it", eventID)
		}
		queued, err = resend(ctx, tx, webhookID, row.Event.ID)
		return err
	})
	return queued, err
}

// resend queues an event for one attempt, or returns the resend that is already pending.
func resend(ctx context.Context, tx *queue.Tx, webhookID string, id store.ID) (none webhook.Delivery, _ error) {
	eventID := id.As(webhook.EventID)
	events, err := pin(ctx, tx, []store.ID{id})
	event, stored := events[id]
	switch {
	case err != nil:
		return none, err
	case !stored:
		return none, webhook.NotFound("event", eventID) // It has just been swept.
	case event.Erased:
		return none, webhook.EventErased(eventID)
	case event.withdrawn:
		return none, webhook.Errorf(webhook.ErrWrongState, "event %s has been withdrawn by its sender, and cannot be sent again",
			eventID).Because(webhook.ReasonWithdrawn)
	}
	lane, err := tx.LockOne(ctx, webhookID)
	if err != nil {
		return none, err
	}
	if lane.WasPaused {
		return none, webhook.Errorf(webhook.ErrWrongState, "webhook %s is paused; set its status to active first",
			webhookID).Because(webhook.ReasonPaused)
	}

	pending, err := lane.Pending(ctx, []store.ID{id})
	if err != nil {
		return none, err
	}
	if i := slices.IndexFunc(pending, func(d queue.Delivery) bool { return d.Trigger == webhook.TriggerResend }); i >= 0 {
		return describe(pending[i], webhookID), nil
	}
	d := queue.NewDelivery(lane.Number, id, event.Type, webhook.TriggerResend, tx.Now)
	tx.Add(d)
	return describe(d, webhookID), audit.Log(ctx, tx.Queries, audit.Change{WebhookID: webhookID, Detail: eventID})
}

// describe returns a resend as the API shows it.
func describe(d queue.Delivery, webhookID string) webhook.Delivery {
	return store.Delivery{ID: d.ID, EventID: d.EventID, EventType: d.EventType, Trigger: d.Trigger, Status: webhook.Pending, NextAttemptAt: &d.DueAt}.Domain(webhookID)
}
