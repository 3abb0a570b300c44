package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/redial-webhooks/redial/internal/jobargs"
	"github.com/redial-webhooks/redial/internal/policy"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// signal feeds one webhook's health machine, in a transaction of its own.
func (e *Engine) signal(ctx context.Context, webhookID string, s policy.Signal) error {
	return e.Transact(ctx, func(tx *Tx) error {
		lane, err := tx.LockOne(ctx, webhookID)
		if err == nil {
			lane.Signal(s)
		}
		return err
	})
}

// ReviewHealth makes the changes of health that time alone brings: a since_success
// rule that has come true, and a notice whose turn has come. Every node may call it.
func (e *Engine) ReviewHealth(ctx context.Context) error {
	rows, err := e.cfg.DB.ListLanesInTrouble(ctx, webhook.Degraded)
	if err != nil {
		return fmt.Errorf("list degraded webhooks: %w", err)
	}
	for _, row := range rows {
		// A dry run spares the lock of each webhook for which nothing is due.
		tick := policy.Tick{Policy: policy.Resolve(row.Policy.Name, row.Policy.Definition)}
		if _, notices := policy.Step(row.Lane.Health(), tick, e.cfg.Now()); len(notices) == 0 {
			continue
		}
		if err := unlessGone(e.signal(ctx, row.Lane.WebhookID, tick)); err != nil {
			return fmt.Errorf("review webhook %s: %w", row.Lane.WebhookID, err)
		}
	}
	return nil
}

// ExpireHeld fails the deliveries that a pause has held for too long. Any that it
// has not reached when the webhook resumes are caught by [policy.Overtaken].
func (e *Engine) ExpireHeld(ctx context.Context) error {
	rows, err := e.cfg.DB.ListLanesInTrouble(ctx, webhook.Paused)
	if err != nil {
		return fmt.Errorf("list paused webhooks: %w", err)
	}
	now := e.cfg.Now()
	for _, row := range rows {
		if row.Lane.Pending == 0 {
			continue
		}
		maxAge := policy.Resolve(row.Policy.Name, row.Policy.Definition).MaxEventAge
		err := e.moveFound(ctx, ending(webhook.Failed, webhook.EndExpired), func() ([]store.Delivery, error) {
			return e.cfg.DB.ListHeldTooLong(ctx, store.ListHeldTooLongParams{
				WebhookID:      row.Lane.WebhookID,
				QueuedBefore:   webhook.DeliveryID.Floor(now.Add(-row.Retention)),
				LimitAge:       maxAge > 0,
				OccurredBefore: now.Add(-maxAge),
				MaxRows:        groupLimit,
			})
		})
		if err != nil {
			return fmt.Errorf("expire the deliveries of webhook %s: %w", row.Lane.WebhookID, err)
		}
	}
	return nil
}

// Announce publishes a notice as an event for the operator, once however often it
// is called. The transaction that raised the notice could not: it would have had
// to lock the operator's lanes out of order.
func (e *Engine) Announce(ctx context.Context, n jobargs.Notice) error {
	data, err := json.Marshal(map[string]string{
		"organization_id": n.OrganizationID,
		"webhook_id":      n.WebhookID,
		"reason":          n.Change.Reason,
	})
	if err != nil {
		return err
	}
	return e.publish(ctx, &publication{events: []webhook.Event{{
		OrganizationID: webhook.Operator,
		Type:           webhook.ReservedTypePrefix + "webhook." + string(n.Change.Kind),
		OccurredAt:     n.Change.At,
		Data:           data,
		IdempotencyKey: "notice:" + n.ID,
	}}})
}

// unlessGone drops the error of background work whose webhook has been deleted.
func unlessGone(err error) error {
	if errors.Is(err, webhook.ErrNotFound) {
		return nil
	}
	return err
}
