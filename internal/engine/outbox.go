package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

const outboxBatchBytes = 4 << 20

// DrainOutbox publishes the events that applications have committed with redial.publish,
// oldest first, until there are none. Every node may call it.
func (e *Engine) DrainOutbox(ctx context.Context) error {
	for {
		rows, err := store.New(e.cfg.DB.Delivery).ListOutbox(ctx, groupLimit, outboxBatchBytes)
		if err != nil || len(rows) == 0 {
			return err
		}
		publications := each(rows, func(row store.Outbox) *publication { return &publication{events: []webhook.Event{row.Domain()}} })
		if err := e.route(ctx, publications...); err != nil {
			return fmt.Errorf("find subscribers: %w", err)
		}
		// However wide the fan-out, a transaction stays as short as any other.
		for len(rows) > 0 {
			n := 1
			for weight := publications[0].weight(); n < len(rows) && weight < e.batches.Limit; n++ {
				weight += publications[n].weight()
			}
			if err := e.commitOutbox(ctx, each(rows[:n], func(row store.Outbox) int64 { return row.ID }), publications[:n]); err != nil {
				return fmt.Errorf("commit events: %w", err)
			}
			rows, publications = rows[n:], publications[n:]
		}
	}
}

// commitOutbox turns rows of the outbox into events, unless another node just has.
func (e *Engine) commitOutbox(ctx context.Context, ids []int64, publications []*publication) error {
	var ours []*publication
	err := e.commitWith(ctx, func(tx *Tx) (int, error) {
		claimed, err := tx.ClaimOutbox(ctx, ids)
		if err != nil {
			return 0, err
		}
		ours = nil
		for i, p := range publications {
			if slices.Contains(claimed, ids[i]) {
				ours = append(ours, p)
			}
		}
		return tx.publish(ctx, ours)
	})
	if err != nil {
		return err
	}
	for _, p := range ours {
		// It passed the function's checks, so a deletion or a rival for its key came between.
		if event := p.events[0]; p.refusal != nil {
			e.cfg.Log.ErrorContext(ctx, "refused an event from redial.publish", "organization_id", event.OrganizationID, "type", event.Type, "error", p.refusal)
		}
	}
	return nil
}
