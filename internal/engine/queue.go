package engine

import (
	"context"
	"fmt"

	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A newDelivery is one that is about to be queued.
type newDelivery struct {
	id, webhookID, eventID, eventType string
	orderingKey                       string // Set if it must wait its turn.
}

func (tx *Tx) newDelivery(webhookID, eventID, eventType string) newDelivery {
	return newDelivery{id: webhook.DeliveryID.New(tx.Now), webhookID: webhookID, eventID: eventID, eventType: eventType}
}

// redeliveries returns new deliveries of stored events, in the order given, and keeps the
// sweep away from those events. It leaves out any that have been swept.
func (tx *Tx) redeliveries(ctx context.Context, webhookID string, eventIDs []string) ([]newDelivery, error) {
	held, err := tx.HoldEvents(ctx, eventIDs)
	if err != nil {
		return nil, fmt.Errorf("hold events: %w", err)
	}
	types := make(map[string]string, len(held))
	for _, event := range held {
		types[event.ID] = event.Type
	}
	var deliveries []newDelivery
	for _, eventID := range eventIDs {
		if eventType, ok := types[eventID]; ok {
			deliveries = append(deliveries, tx.newDelivery(webhookID, eventID, eventType))
		}
	}
	return deliveries, nil
}

// queue inserts deliveries that have one cause, and locks their lanes if they are not
// locked yet. It returns how many it queued for each event, since a webhook that turns
// out to be paused or deleted gets none.
func (tx *Tx) queue(ctx context.Context, trigger webhook.Trigger, replayID string, deliveries []newDelivery) (map[string]int32, error) {
	insert := func(ordered bool) error {
		p := store.InsertDeliveriesParams{Trigger: string(trigger), ReplayID: replayID, Now: tx.Now}
		for _, d := range deliveries {
			if (d.orderingKey != "") == ordered {
				p.ID = append(p.ID, d.id)
				p.WebhookID = append(p.WebhookID, d.webhookID)
				p.EventID = append(p.EventID, d.eventID)
				p.EventType = append(p.EventType, d.eventType)
				p.OrderingKey = append(p.OrderingKey, d.orderingKey)
			}
		}
		if len(p.ID) == 0 {
			return nil
		}
		return tx.InsertDeliveries(ctx, p)
	}

	// Nobody sees the rows before the commit, so most go in before the lock is taken and
	// hold up no one. Ordered ones draw their positions under it, and so in the order in
	// which their transactions commit.
	if err := insert(false); err != nil {
		return nil, fmt.Errorf("insert deliveries: %w", err)
	}
	if err := tx.Lock(ctx, each(deliveries, func(d newDelivery) string { return d.webhookID })); err != nil {
		return nil, err
	}
	if err := insert(true); err != nil {
		return nil, fmt.Errorf("insert ordered deliveries: %w", err)
	}
	return tx.countQueued(ctx, deliveries)
}

// countQueued tells the lanes of their new deliveries, and takes back those that are unwanted.
func (tx *Tx) countQueued(ctx context.Context, deliveries []newDelivery) (map[string]int32, error) {
	queued := make(map[string]int32)
	var unwanted []string
	for _, d := range deliveries {
		switch lane := tx.lanes[d.webhookID]; {
		case lane == nil || lane.paused():
			unwanted = append(unwanted, d.id)
			continue
		case d.orderingKey != "":
			lane.enter(store.Blocked, tx.Now)
			tx.turns[turnKey{d.webhookID, d.orderingKey}] = true
		default:
			lane.enter(store.Waiting, tx.Now)
		}
		queued[d.eventID]++
	}
	if len(unwanted) > 0 {
		if err := tx.DeleteDeliveries(ctx, unwanted); err != nil {
			return nil, fmt.Errorf("take back deliveries: %w", err)
		}
	}
	return queued, nil
}
