package recovery

import (
	"context"
	"slices"

	"github.com/redial-webhooks/redial/internal/queue"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// Resend queues a delivery's event for one more attempt, as a new delivery. If such
// a resend is already pending, it returns that one.
func (r *Recovery) Resend(ctx context.Context, deliveryID string) (webhook.Delivery, error) {
	var resend store.Delivery
	err := r.queue.Transact(ctx, func(tx *queue.Tx) error {
		original, err := tx.GetDelivery(ctx, deliveryID, tx.Now)
		if err != nil {
			return store.OrNotFound(err, "delivery", deliveryID)
		}
		events, err := tx.HoldEvents(ctx, []string{original.EventID})
		if err != nil {
			return err
		}
		if len(events) == 0 {
			return webhook.NotFound("delivery", deliveryID) // It has just been swept.
		}
		if events[0].Withdrawn {
			return webhook.Errorf(webhook.ErrWrongState, "event %s has been withdrawn by its sender, and cannot be sent again",
				original.EventID).Because(webhook.ReasonWithdrawn)
		}
		lane, err := tx.LockOne(ctx, original.WebhookID)
		if err != nil {
			return err
		}
		if lane.WasPaused {
			return webhook.Errorf(webhook.ErrWrongState, "webhook %s is paused; set its status to active first",
				original.WebhookID).Because(webhook.ReasonPaused)
		}

		pending, err := tx.ListUnfinishedDeliveries(ctx, original.WebhookID, []string{original.EventID})
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(pending, func(d store.Delivery) bool { return d.Trigger == webhook.TriggerResend }); i >= 0 {
			resend = pending[i]
			return nil
		}
		addition := queue.Addition{
			ID:        webhook.DeliveryID.New(tx.Now),
			WebhookID: original.WebhookID,
			Trigger:   webhook.TriggerResend,
			Event:     &webhook.Event{ID: original.EventID, Type: original.EventType},
		}
		tx.Add(addition)
		resend = addition.Delivery(tx.Now)
		return nil
	})
	return resend.Domain(), err
}
