package engine

import (
	"context"
	"fmt"

	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// newDeliveries collects deliveries that have one cause, to insert them together.
type newDeliveries struct {
	rows store.InsertDeliveriesParams
}

func (tx *Tx) newDeliveries(trigger webhook.Trigger, replayID string) *newDeliveries {
	return &newDeliveries{store.InsertDeliveriesParams{Trigger: string(trigger), ReplayID: replayID, Now: tx.Now}}
}

// add returns the id of the new delivery.
func (n *newDeliveries) add(webhookID, eventID, eventType string) string {
	id := webhook.DeliveryID.New(n.rows.Now)
	n.rows.ID = append(n.rows.ID, id)
	n.rows.WebhookID = append(n.rows.WebhookID, webhookID)
	n.rows.EventID = append(n.rows.EventID, eventID)
	n.rows.EventType = append(n.rows.EventType, eventType)
	return id
}

// queue inserts deliveries as waiting, and locks their lanes if they are not locked
// yet. It returns how many it queued for each event, since a webhook that turns out
// to be paused or deleted gets none.
//
// The rows go in before the lock is taken. Nobody sees them before the commit, and
// so even ten thousand of them hold up no one.
func (tx *Tx) queue(ctx context.Context, n *newDeliveries) (map[string]int32, error) {
	queued := make(map[string]int32)
	if len(n.rows.ID) == 0 {
		return queued, nil
	}
	if err := tx.InsertDeliveries(ctx, n.rows); err != nil {
		return nil, fmt.Errorf("insert deliveries: %w", err)
	}
	if err := tx.Lock(ctx, n.rows.WebhookID); err != nil {
		return nil, err
	}
	var unwanted []string
	for i, webhookID := range n.rows.WebhookID {
		if lane := tx.lanes[webhookID]; lane == nil || lane.paused() {
			unwanted = append(unwanted, n.rows.ID[i])
		} else {
			lane.count(store.Waiting, 1)
			queued[n.rows.EventID[i]]++
		}
	}
	if len(unwanted) > 0 {
		if err := tx.DeleteDeliveries(ctx, unwanted); err != nil {
			return nil, fmt.Errorf("take back deliveries: %w", err)
		}
	}
	return queued, nil
}
