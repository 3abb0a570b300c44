package publish

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/redial-webhooks/redial/internal/expression/filter"
	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/webhook"
)

const maxBatchDeliveries = 50_000

// A publication is a submission with the webhooks that its events are for, paused or not.
// It is not modified once it is routed.
type publication struct {
	submission
	routes     []route // For each event.
	webhookIDs []string
	weight     int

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
	p := &publication{submission: s, routes: make([]route, len(s.events))}
	for i, event := range s.events {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		p.routes[i] = directories[event.OrganizationID].match(event)
		for _, sub := range p.routes[i].subscribers {
			p.webhookIDs = append(p.webhookIDs, sub.ID)
		}
		if len(p.webhookIDs) > maxBatchDeliveries {
			return nil, webhook.Invalid(fmt.Sprintf("events[%d]", i), "takes the batch past the limit of 50,000 deliveries; publish smaller batches")
		}
		p.weight += 1 + (len(event.Data)+len(p.routes[i].verdicts))/4096 + len(p.routes[i].subscribers)
	}
	if len(s.events) > 1 {
		p.webhookIDs = list.Distinct(p.webhookIDs)
	}
	return p, nil
}

// A route is where one event goes, with what must be kept to say why it goes nowhere else.
type route struct {
	subscribers []*subscriber // Those whose filters the event passed.
	version     int64         // The directory's routing version.
	verdicts    webhook.Verdicts
}

// match finds the webhooks whose subscriptions and filter an event passes.
func (d *directory) match(event webhook.Event) route {
	subject := filter.Subject{OrganizationID: event.OrganizationID, Type: event.Type, Data: event.Data}
	defer subject.Close()
	subscribers := d.subscribersTo(event.Type)
	verdicts := make([]webhook.Verdict, len(subscribers))
	r := route{version: d.routingVersion}
	for i, s := range subscribers {
		if verdicts[i] = filter.Judge(s.Filter, &subject); verdicts[i].Passed {
			r.subscribers = append(r.subscribers, s)
		}
	}
	r.verdicts = webhook.PackVerdicts(verdicts)
	return r
}

// subscribersTo returns the webhooks that subscribe to a type, in the order of their ids,
// which is the order that [webhook.Verdicts] are read in.
func (d *directory) subscribersTo(eventType string) []*subscriber {
	var subscribers []*subscriber
	for _, subscription := range webhook.SubscriptionsTo(eventType) {
		subscribers = append(subscribers, d.bySubscription[subscription]...)
	}
	slices.SortFunc(subscribers, func(a, b *subscriber) int { return strings.Compare(a.ID, b.ID) })
	return slices.Compact(subscribers)
}
