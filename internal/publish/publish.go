// Package publish takes events in: it checks them, finds the webhooks that they are for,
// and stores them in the commit that queues their deliveries.
//
// Start at [Publisher.Publish]. Routing is in route.go, and the storing in writer.go.
package publish

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/propagation"

	"github.com/redial-webhooks/redial/internal/queue"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// Config holds what a [Publisher] works with.
type Config struct {
	DB          *store.DB
	Queue       *queue.Queue
	Log         *slog.Logger
	OnPublished func(events int) // Called after each commit. It must not block.
}

// A Publisher stores events. It is safe for concurrent use.
type Publisher struct {
	cfg    Config
	router *router
	line   *queue.Line[*publication, answer]
}

// New returns a publisher. A node has one.
func New(cfg Config) *Publisher {
	return &Publisher{cfg: cfg, router: newRouter(cfg.DB), line: queue.NewLine(cfg.Queue, func(group []*publication) queue.EventWriter[answer] {
		return &eventWriter{publications: group, onPublished: cfg.OnPublished}
	})}
}

// Settler returns the line in which the publisher commits, for the results of attempts to share.
func (p *Publisher) Settler() queue.Settler { return p.line }

// A Receipt acknowledges an event.
type Receipt struct {
	EventID       string
	DeliveryCount int32
	Duplicate     bool // The idempotency key was known, and nothing new was stored.
}

// Publish stores an event and queues its deliveries, and returns once both are
// committed. An event with no OccurredAt occurred when it is stored.
func (p *Publisher) Publish(ctx context.Context, event webhook.Event) (Receipt, error) {
	receipts, err := p.checkAndPublish(ctx, submission{events: []webhook.Event{event}})
	if err != nil {
		return Receipt{}, err
	}
	return receipts[0], nil
}

// PublishBatch is [Publisher.Publish] for all of the events or none.
func (p *Publisher) PublishBatch(ctx context.Context, events []webhook.Event) ([]Receipt, error) {
	return p.checkAndPublish(ctx, submission{events: slices.Clone(events), batch: true})
}

// A submission is the events of one call, or of one row of the outbox. All are stored or none.
type submission struct {
	events   []webhook.Event
	batch    bool
	outboxID int64 // Zero unless it comes from the outbox.
}

// blame says which of a batch's events a refusal is about. The refusal's message must
// begin with the field at fault.
func (s submission) blame(i int, refusal *webhook.Error) error {
	if s.batch {
		refusal.Message = fmt.Sprintf("events[%d].%s", i, refusal.Message)
	}
	return refusal
}

func (p *Publisher) checkAndPublish(ctx context.Context, s submission) ([]Receipt, error) {
	trace := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, trace)
	for i, event := range s.events {
		if strings.HasPrefix(event.Type, webhook.ReservedTypePrefix) {
			return nil, s.blame(i, webhook.Invalid("type", "types that begin with %q are Redial's own; choose another prefix", webhook.ReservedTypePrefix))
		}
		data, refusal := webhook.ParseData(event.Data)
		if refusal != nil {
			return nil, s.blame(i, refusal)
		}
		s.events[i].Data, s.events[i].TraceParent = data, trace.Get("traceparent")
	}
	return p.publish(ctx, s)
}

// publish first routes by the subscriptions that the node remembers. If the commit finds
// that those have been edited, it reads them and tries once more.
func (p *Publisher) publish(ctx context.Context, s submission) ([]Receipt, error) {
	for remembered := true; ; remembered = false {
		routed, err := p.router.route(ctx, remembered, s)
		if err != nil {
			return nil, err
		}
		answers, err := p.line.Publish(ctx, routed...)
		if err != nil {
			return nil, fmt.Errorf("commit events: %w", err)
		}
		if a := answers[0]; !a.stale {
			return a.receipts, a.refusal
		}
	}
}
