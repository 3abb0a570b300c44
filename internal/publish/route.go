package publish

import (
	"context"
	"fmt"
	"slices"

	"github.com/redial-webhooks/redial/internal/filter"
	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/webhook"
)

const maxBatchDeliveries = 50_000

// A publication is a submission with the webhooks that its events are for, paused or not.
// It is not modified once it is routed.
type publication struct {
	submission
	subscribers [][]*subscriber // For each event.
	webhookIDs  []string
	weight      int

	// unverified holds the remembered directories that it was routed by, by organization. The
	// commit checks that they are current.
	unverified map[string]*directory
}

// Weight implements queue.Publication.
func (p *publication) Weight() int { return p.weight }

// WebhookIDs implements queue.Publication.
func (p *publication) WebhookIDs() []string { return p.webhookIDs }

// route finds the subscribers of the submissions' events, if allowed by what the node
// remembers. It holds no lock, so a costly filter delays no other call.
func (r *router) route(ctx context.Context, remembered bool, submissions ...submission) ([]*publication, error) {
	var organizationIDs []string
	for _, s := range submissions {
		for _, event := range s.events {
			organizationIDs = append(organizationIDs, event.OrganizationID)
		}
	}
	directories, verified, err := r.directories(ctx, list.Distinct(organizationIDs), remembered)
	if err != nil {
		return nil, fmt.Errorf("find subscribers: %w", err)
	}
	publications := make([]*publication, len(submissions))
	for i, s := range submissions {
		publications[i], err = routeBy(ctx, directories, s)
		switch {
		case err != nil && !verified:
			return r.route(ctx, false, submissions...) // A refusal must rest on current subscriptions.
		case err != nil:
			return nil, err
		case !verified:
			publications[i].unverified = directories
		}
	}
	return publications, nil
}

func routeBy(ctx context.Context, directories map[string]*directory, s submission) (*publication, error) {
	p := &publication{submission: s, subscribers: make([][]*subscriber, len(s.events))}
	for i, event := range s.events {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		p.subscribers[i] = directories[event.OrganizationID].match(event)
		for _, sub := range p.subscribers[i] {
			p.webhookIDs = append(p.webhookIDs, sub.ID)
		}
		if len(p.webhookIDs) > maxBatchDeliveries {
			return nil, webhook.Invalid(fmt.Sprintf("events[%d]", i), "takes the batch past the limit of 50,000 deliveries; publish smaller batches")
		}
		p.weight += 1 + len(event.Data)/4096 + len(p.subscribers[i])
	}
	if len(s.events) > 1 {
		p.webhookIDs = list.Distinct(p.webhookIDs)
	}
	return p, nil
}

// match returns the webhooks whose subscriptions and filter an event passes.
func (d *directory) match(event webhook.Event) []*subscriber {
	var subscribers []*subscriber
	for _, subscription := range webhook.SubscriptionsTo(event.Type) {
		subscribers = append(subscribers, d.bySubscription[subscription]...)
	}
	if len(subscribers) > 1 {
		subscribers = list.Distinct(subscribers)
	}
	subject := filter.Subject{OrganizationID: event.OrganizationID, Type: event.Type, Data: event.Data}
	defer subject.Close()
	return slices.DeleteFunc(subscribers, func(s *subscriber) bool { return !filter.Passes(s.Filter, &subject) })
}
