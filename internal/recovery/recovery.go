// Package recovery sends events again: replays, recoveries, resends and the retrying of an
// outage. It only chooses the events. From the queue on, their deliveries take the same path
// as any other.
//
// Start at [Recovery.Recover].
package recovery

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/redial-webhooks/redial/internal/list"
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

type pinnedEvent struct {
	store.PinEventsRow
	withdrawn bool
}

// pin keeps the sweep away from events that are about to get new deliveries, and returns
// those that have not been swept, by their ids.
func pin(ctx context.Context, tx *queue.Tx, eventIDs []store.ID) (map[store.ID]*pinnedEvent, error) {
	rows, err := tx.PinEvents(ctx, eventIDs)
	if err != nil {
		return nil, fmt.Errorf("pin events: %w", err)
	}
	events := make(map[store.ID]*pinnedEvent, len(rows))
	for _, row := range rows {
		events[row.ID] = &pinnedEvent{PinEventsRow: row}
	}
	// Only a later statement sees an erasure that the pinning has waited for.
	withdrawn, err := tx.ListWithdrawn(ctx, slices.Collect(maps.Keys(events)))
	if err != nil {
		return nil, fmt.Errorf("list withdrawn events: %w", err)
	}
	for _, id := range withdrawn {
		events[id].withdrawn = true
	}
	return events, tx.ReviewKeptEvents(ctx, eventIDs)
}

// redeliveries returns new deliveries of stored events, in the order given, and pins the
// events. It leaves out any that have been swept or withdrawn. With inOrder, each waits its turn
// among the deliveries with its event's ordering key.
func redeliveries(ctx context.Context, tx *queue.Tx, lane int32, replayID string, found []find, inOrder bool) ([]queue.Delivery, error) {
	events, err := pin(ctx, tx, list.Map(found, func(f find) store.ID { return f.eventID }))
	var deliveries []queue.Delivery
	for _, f := range found {
		event, ok := events[f.eventID]
		if !ok || event.withdrawn {
			continue
		}
		d := queue.NewDelivery(lane, event.ID, event.Type, webhook.TriggerReplay, tx.Now)
		d.ReplayID = replayID
		if inOrder {
			d.OrderingKey, d.Position = event.OrderingKey, f.position
		}
		deliveries = append(deliveries, d)
	}
	if inOrder {
		slices.SortFunc(deliveries, queue.CompareTurns)
	}
	return deliveries, err
}
