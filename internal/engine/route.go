package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/redial-webhooks/redial/internal/filter"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

const maxBatchDeliveries = 50_000

// A subscriber is a webhook as routing needs it.
type subscriber = store.ListSubscribersRow

// A directory holds webhooks by their subscriptions. It is shared, and never modified.
type directory map[topic][]*subscriber

type topic struct{ organization, subscription string }

// A lookup asks for a directory of some organizations' webhooks that are not paused.
type lookup struct {
	organizations []string
	found         directory
}

// route finds the subscribers of the publications' events. Only the query is shared with
// other calls, and no lock is held, so a costly filter delays none of them.
func (e *Engine) route(ctx context.Context, publications ...*publication) error {
	l := &lookup{organizations: organizationsOf(publications)}
	if err := e.lookups.Do(ctx, l); err != nil {
		return err
	}
	for _, p := range publications {
		p.subscribers = make([][]*subscriber, len(p.events))
		total := 0
		for i, event := range p.events {
			if err := ctx.Err(); err != nil {
				return err
			}
			p.subscribers[i] = l.found.match(event)
			if total += len(p.subscribers[i]); total > maxBatchDeliveries {
				p.refusal = webhook.Invalid(fmt.Sprintf("events[%d]", i), "takes the batch past the limit of 50,000 deliveries; publish smaller batches")
				break
			}
		}
	}
	return nil
}

func (e *Engine) lookUpAll(ctx context.Context, lookups []*lookup) error {
	var organizations []string
	for _, l := range lookups {
		organizations = append(organizations, l.organizations...)
	}
	rows, err := store.New(e.cfg.DB.Delivery).ListSubscribers(ctx, distinct(organizations))
	if err != nil {
		return err
	}
	found := make(directory)
	for i, row := range rows {
		for _, subscription := range row.Events {
			t := topic{row.OrganizationID, subscription}
			found[t] = append(found[t], &rows[i])
		}
	}
	for _, l := range lookups {
		l.found = found
	}
	return nil
}

// match returns the webhooks whose subscriptions and filter an event passes.
func (d directory) match(event webhook.Event) []*subscriber {
	var subscribers []*subscriber
	for _, subscription := range webhook.SubscriptionsTo(event.Type) {
		subscribers = append(subscribers, d[topic{event.OrganizationID, subscription}]...)
	}
	subject := filter.Subject{OrganizationID: event.OrganizationID, Type: event.Type, Data: event.Data}
	defer subject.Close()
	return slices.DeleteFunc(distinct(subscribers), func(s *subscriber) bool { return !filter.Passes(s.Filter, &subject) })
}

func organizationsOf(publications []*publication) []string {
	var ids []string
	for _, p := range publications {
		for _, event := range p.events {
			ids = append(ids, event.OrganizationID)
		}
	}
	return distinct(ids)
}
