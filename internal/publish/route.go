package publish

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/redial-webhooks/redial/internal/expression/filter"
	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/queue"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

const maxBatchDeliveries = 50_000

// route finds the subscribers of a submission's events, if allowed by what the node
// remembers. It holds no lock, so a costly filter delays no other call.
func (r *router) route(ctx context.Context, remembered bool, s submission) (*queue.Publication, error) {
	organizationIDs := list.Map(s.events, func(e webhook.Event) string { return e.OrganizationID })
	directories, verified, err := r.directories(ctx, list.Distinct(organizationIDs), remembered)
	if err != nil {
		return nil, fmt.Errorf("find subscribers: %w", err)
	}
	publication, err := r.routeBy(ctx, directories, s)
	switch {
	case verified:
		return publication, err
	case err != nil:
		return r.route(ctx, false, s) // A refusal must rest on current subscriptions.
	}
	publication.Revisions = revisionsOf(directories)
	return publication, nil
}

func (r *router) routeBy(ctx context.Context, directories map[string]*directory, s submission) (*queue.Publication, error) {
	p, deliveries := &queue.Publication{OutboxID: s.outboxID, Events: make([]queue.RoutedEvent, len(s.events))}, 0
	for i, event := range s.events {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		problem, invalid, err := r.check(ctx, event)
		if err != nil {
			return nil, err
		}
		event.Problem = problem
		p.Events[i] = directories[event.OrganizationID].match(event, invalid)
		deliveries += len(p.Events[i].Subscribers)
		if deliveries > maxBatchDeliveries {
			return nil, webhook.Invalid(fmt.Sprintf("events[%d]", i), "takes the batch past the limit of 50,000 deliveries; publish smaller batches")
		}
	}
	return p, nil
}

func revisionsOf(directories map[string]*directory) map[string]int64 {
	revisions := make(map[string]int64, len(directories))
	for id, d := range directories {
		revisions[id] = d.revision
	}
	return revisions
}

// match finds the webhooks whose subscriptions, channels and filter an event passes. An invalid
// event is for none.
func (d *directory) match(event webhook.Event, invalid bool) queue.RoutedEvent {
	subject := filter.Subject{OrganizationID: event.OrganizationID, Type: event.Type, Data: event.Data, Tags: event.Tags, Channels: event.Channels}
	defer subject.Close()
	subscribers := d.subscribersTo(event.OrganizationID, event.Type)
	verdicts := make([]webhook.Verdict, len(subscribers))
	routed := queue.RoutedEvent{Event: event, Stored: store.Pack(event.Data, event.RequestID), RoutingVersion: d.routingVersion, Invalid: invalid}
	for i, s := range subscribers {
		if event.IsAbout(s.ID) {
			verdicts[i].OwnHealth = true
			continue
		}
		if !webhook.InChannels(s.Channels, event.Channels) {
			verdicts[i].OtherChannel = true
			continue
		}
		if invalid {
			continue
		}
		verdicts[i] = filter.Judge(s.Filter, &subject)
		if verdicts[i].Passed {
			routed.Subscribers = append(routed.Subscribers, queue.Subscriber{Lane: s.Lane, Ordered: s.Ordered})
		}
	}
	routed.Verdicts = webhook.PackVerdicts(verdicts)
	return routed
}

// subscribersTo returns the webhooks that subscribe to a type, in the order of their ids,
// which is the order that [webhook.Verdicts] are read in.
func (d *directory) subscribersTo(organizationID, eventType string) []*subscriber {
	var subscribers []*subscriber
	for _, subscription := range webhook.SubscriptionsIn(organizationID, eventType) {
		subscribers = append(subscribers, d.bySubscription[subscription]...)
	}
	slices.SortFunc(subscribers, func(a, b *subscriber) int { return strings.Compare(a.ID, b.ID) })
	return slices.Compact(subscribers)
}
