// Package recovery sends events again: replays, recoveries, resends and the retrying of an
// outage. It only chooses the events. From the queue on, their deliveries take the same path
// as any other.
//
// Start at [Recovery.Recover].
package recovery

import (
	"context"
	"fmt"
	"time"

	"github.com/redial-webhooks/redial/internal/queue"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A Recovery is safe for concurrent use.
type Recovery struct {
	db       *store.DB
	queue    *queue.Queue
	now      func() time.Time
	searches *searchGate
}

// New returns the recovery for a queue and its database.
func New(db *store.DB, q *queue.Queue, now func() time.Time) *Recovery {
	return &Recovery{db: db, queue: q, now: now, searches: newSearchGate()}
}

// redeliveries returns new deliveries of stored events, in the order given, and keeps the
// sweep away from those events. It leaves out any that have been swept.
func redeliveries(ctx context.Context, tx *queue.Tx, webhookID, replayID string, eventIDs []string) ([]queue.Addition, error) {
	pinned, err := tx.PinEvents(ctx, eventIDs)
	if err != nil {
		return nil, fmt.Errorf("hold events: %w", err)
	}
	events := make(map[string]*webhook.Event, len(pinned))
	for _, row := range pinned {
		events[row.ID] = &webhook.Event{ID: row.ID, Type: row.Type}
	}
	var additions []queue.Addition
	for _, id := range eventIDs {
		if event := events[id]; event != nil {
			additions = append(additions, queue.Addition{
				ID: webhook.DeliveryID.New(tx.Now), WebhookID: webhookID, Trigger: webhook.TriggerReplay, ReplayID: replayID, Event: event,
			})
		}
	}
	return additions, nil
}
