package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/redial-webhooks/redial/internal/webhook"
)

// A Receipt acknowledges an event.
type Receipt struct {
	EventID       string
	DeliveryCount int32
	Duplicate     bool // The idempotency key was known, and nothing new was stored.
}

// A publication is one call's events on their way through routing, which finds their
// subscribers, and the commit.
type publication struct {
	events []webhook.Event
	batch  bool

	subscribers [][]*subscriber // For each event.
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
	traceParent := traceParentOf(ctx)
	for i, event := range p.events {
		if strings.HasPrefix(event.Type, webhook.ReservedTypePrefix) {
			return p.blame(i, webhook.Invalid("type", "types that begin with %q are Redial's own; choose another prefix", webhook.ReservedTypePrefix))
		}
		data, refusal := webhook.ParseData(event.Data)
		if refusal != nil {
			return p.blame(i, refusal)
		}
		p.events[i].Data, p.events[i].TraceParent = data, traceParent
	}
	return e.publish(ctx, p)
}

func (e *Engine) publish(ctx context.Context, p *publication) error {
	if err := e.route(ctx, p); err != nil {
		return fmt.Errorf("find subscribers: %w", err)
	}
	if p.refusal != nil {
		return p.refusal
	}
	line := &e.changes
	if len(p.events) > 1 {
		line = &e.batches
	}
	if err := line.Do(ctx, p); err != nil {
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

func (p *publication) weight() int {
	weight := 0
	for _, event := range p.events {
		weight += 1 + len(event.Data)/4096
	}
	for _, subscribers := range p.subscribers {
		weight += len(subscribers)
	}
	return weight
}
