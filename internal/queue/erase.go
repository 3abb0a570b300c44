package queue

import (
	"context"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/store"
)

// EraseDeliveries removes deliveries' ordering keys, and the answers to their attempts.
//
// A delivery that is in flight keeps its slot and its key until its attempt ends, so that
// the next in order does not overtake it. That attempt is recorded without its answer.
func (q *Queue) EraseDeliveries(ctx context.Context, deliveries []store.Delivery) error {
	return q.Transact(ctx, func(tx *Tx) error {
		if err := tx.Lock(ctx, list.Map(deliveries, func(d store.Delivery) string { return d.WebhookID })); err != nil {
			return err
		}
		return tx.sql.MarkDeliveriesErased(ctx, list.Map(deliveries, func(d store.Delivery) string { return d.ID }))
	})
}
