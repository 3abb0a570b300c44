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
func (r *Recovery) Resend(ctx context.Context, deliveryID string) (webhook.Delivery, error) {
	var queued store.Delivery
	err := r.queue.Transact(ctx, func(tx *queue.Tx) error {
		original, err := tx.GetDelivery(ctx, deliveryID, tx.Now)
		if err == nil {
			queued, err = resend(ctx, tx, original.WebhookID, original.EventID)
		}
		return store.OrNotFound(err, "delivery", deliveryID)
	})
	return queued.Domain(), err
}

// Send is [Recovery.Resend] for any event of a webhook's organization, whether or not the
// webhook has had a delivery of the event. Subscriptions and the filter do not apply.
func (r *Recovery) Send(ctx context.Context, webhookID, eventID string) (webhook.Delivery, error) {
	var queued store.Delivery
	err := r.queue.Transact(ctx, func(tx *queue.Tx) error {
		org, err := tx.GetWebhookOrganization(ctx, webhookID)
		if err != nil {
			return store.OrNotFound(err, "webhook", webhookID)
		}
		row, err := tx.GetEvent(ctx, eventID, tx.Now)
		if err == nil && row.Event.OrganizationID != org.ID {
			return webhook.NotFound("event", eventID)
		}
		if err == nil {
			queued, err = resend(ctx, tx, webhookID, eventID)
		}
		return store.OrNotFound(err, "event", eventID)
	})
	return queued.Domain(), err
}

// resend queues an event for one attempt, or returns the resend that is already pending.
func resend(ctx context.Context, tx *queue.Tx, webhookID, eventID string) (store.Delivery, error) {
	events, err := tx.PinEvents(ctx, []string{eventID})
	if err != nil {
		return store.Delivery{}, err
	}
	if len(events) == 0 {
		return store.Delivery{}, webhook.NotFound("event", eventID) // It has just been swept.
	}
	if events[0].Erased {
		return store.Delivery{}, webhook.EventErased(eventID)
	}
	if events[0].Withdrawn {
		return store.Delivery{}, webhook.Errorf(webhook.ErrWrongState, "event %s has been withdrawn by its sender, and cannot be sent again",
			eventID).Because(webhook.ReasonWithdrawn)
	}
	lane, err := tx.LockOne(ctx, webhookID)
	if err != nil {
		return store.Delivery{}, err
	}
	if lane.WasPaused {
		return store.Delivery{}, webhook.Errorf(webhook.ErrWrongState, "webhook %s is paused; set its status to active first",
			webhookID).Because(webhook.ReasonPaused)
	}

	pending, err := tx.ListUnfinishedDeliveries(ctx, webhookID, []string{eventID})
	if err != nil {
		return store.Delivery{}, err
	}
	if i := slices.IndexFunc(pending, func(d store.Delivery) bool { return d.Trigger == webhook.TriggerResend }); i >= 0 {
		return pending[i], nil
	}
	addition := queue.Addition{
		ID:        webhook.DeliveryID.New(tx.Now),
		WebhookID: webhookID,
		Trigger:   webhook.TriggerResend,
		Event:     &webhook.Event{ID: eventID, Type: events[0].Type},
	}
	tx.Add(addition)
	return addition.Delivery(tx.Now), audit.Log(ctx, tx.Queries, audit.Change{WebhookID: webhookID, Detail: eventID})
}
