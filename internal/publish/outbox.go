package publish

import (
	"context"
	"fmt"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/queue"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// How much of the outbox is read at once, and how much of that goes into one commit.
const (
	outboxBatchRows   = 512
	outboxBatchBytes  = 4 << 20
	outboxSliceWeight = 1024
)

// DrainOutbox publishes the events that applications have committed with redial.publish,
// oldest first, until there are none. Every node may call it.
func (p *Publisher) DrainOutbox(ctx context.Context) error {
	for {
		rows, err := store.New(p.db.Delivery).ListOutbox(ctx, outboxBatchRows, outboxBatchBytes)
		if err != nil || len(rows) == 0 {
			return err
		}
		publications, err := p.router.route(ctx, false, list.Map(rows, func(row store.Outbox) submission {
			return submission{events: []webhook.Event{row.Domain()}, outboxID: row.ID}
		})...)
		if err != nil {
			return err
		}
		// However wide the fan-out, a transaction stays as short as any other.
		for len(publications) > 0 {
			n := 1
			for weight := publications[0].Weight(); n < len(publications) && weight < outboxSliceWeight; n++ {
				weight += publications[n].Weight()
			}
			if err := p.commitOutbox(ctx, publications[:n]); err != nil {
				return fmt.Errorf("commit events: %w", err)
			}
			publications = publications[n:]
		}
	}
}

func (p *Publisher) commitOutbox(ctx context.Context, publications []*queue.Publication) error {
	answers, err := p.committer.Publish(ctx, publications...)
	for i, a := range answers {
		// It passed the function's checks, so its organization or its key has changed since.
		if event := publications[i].Events[0]; a.Refusal != nil {
			p.log.ErrorContext(ctx, "refused an event from redial.publish", "organization_id", event.OrganizationID, "type", event.Type, "error", a.Refusal)
		}
	}
	return err
}
