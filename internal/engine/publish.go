package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

const maxBatchDeliveries = 50_000

// A Receipt acknowledges an event.
type Receipt struct {
	EventID       string
	DeliveryCount int32
	Duplicate     bool // The idempotency key was known, and nothing new was stored.
}

// A publication is one call's events on their way through two groups: routing,
// which finds their subscribers, and the commit.
type publication struct {
	events []webhook.Event
	batch  bool

	subscribers [][]string // Webhook ids, for each event.
	receipts    []Receipt
	refusal     error // Ends this publication, and spares the rest of its group.
}

// Publish stores an event and queues its deliveries, and returns once both are
// committed. It sets the event's ID and CreatedAt, and OccurredAt if that is zero.
func (e *Engine) Publish(ctx context.Context, event webhook.Event) (Receipt, error) {
	p := &publication{events: []webhook.Event{event}}
	if err := e.checkAndPublish(ctx, p); err != nil {
		return Receipt{}, err
	}
	return p.receipts[0], nil
}

// PublishBatch is [Engine.Publish] for all of the events or none.
func (e *Engine) PublishBatch(ctx context.Context, events []webhook.Event) ([]Receipt, error) {
	p := &publication{events: slices.Clone(events), batch: true}
	if err := e.checkAndPublish(ctx, p); err != nil {
		return nil, err
	}
	return p.receipts, nil
}

func (e *Engine) checkAndPublish(ctx context.Context, p *publication) error {
	for i, event := range p.events {
		if strings.HasPrefix(event.Type, webhook.ReservedTypePrefix) {
			return p.blame(i, webhook.Invalid("type", "types that begin with %q are Redial's own; choose another prefix", webhook.ReservedTypePrefix))
		}
		data, refusal := webhook.ParseData(event.Data)
		if refusal != nil {
			return p.blame(i, refusal)
		}
		p.events[i].Data = data
	}
	return e.publish(ctx, p)
}

func (e *Engine) publish(ctx context.Context, p *publication) error {
	if err := e.routes.Do(ctx, p); err != nil {
		return fmt.Errorf("find subscribers: %w", err)
	}
	if p.refusal != nil {
		return p.refusal
	}
	if err := e.commits.Do(ctx, p); err != nil {
		return fmt.Errorf("commit events: %w", err)
	}
	return p.refusal
}

// blame says which of a batch's events a refusal is about. Its message must begin
// with the field at fault.
func (p *publication) blame(i int, refusal *webhook.Error) error {
	if p.batch {
		refusal.Message = fmt.Sprintf("events[%d].%s", i, refusal.Message)
	}
	return refusal
}

// weight is roughly how many rows' worth of work the publication is.
func (p *publication) weight() int {
	weight := 0
	for _, event := range p.events {
		weight += 1 + len(event.Data)/4096
	}
	for _, ids := range p.subscribers {
		weight += len(ids)
	}
	return weight
}

func organizationsOf(group []*publication) []string {
	var ids []string
	for _, p := range group {
		for _, event := range p.events {
			ids = append(ids, event.OrganizationID)
		}
	}
	return distinct(ids)
}

// route finds the subscribers of a group's events. It takes no lock, and tells the
// commit how large each publication is before it joins a group.
func (e *Engine) route(ctx context.Context, group []*publication) error {
	rows, err := store.New(e.cfg.DB.Delivery).ListSubscribers(ctx, organizationsOf(group))
	if err != nil {
		return err
	}
	type topic struct{ organization, subscription string }
	subscribed := make(map[topic][]string)
	for _, row := range rows {
		for _, subscription := range row.Events {
			t := topic{row.OrganizationID, subscription}
			subscribed[t] = append(subscribed[t], row.ID)
		}
	}

	for _, p := range group {
		p.subscribers = make([][]string, len(p.events))
		total := 0
		for i, event := range p.events {
			var ids []string
			for _, subscription := range webhook.SubscriptionsTo(event.Type) {
				ids = append(ids, subscribed[topic{event.OrganizationID, subscription}]...)
			}
			p.subscribers[i] = distinct(ids)
			if total += len(p.subscribers[i]); total > maxBatchDeliveries {
				p.refusal = webhook.Invalid(fmt.Sprintf("events[%d]", i), "takes the batch past the limit of 50,000 deliveries; publish smaller batches")
				break
			}
		}
	}
	return nil
}
