package queue

import (
	"cmp"
	"slices"
	"time"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/queue/internal/queuedb"
	"github.com/redial-webhooks/redial/internal/store/pg"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A Publication is events that are to be stored together, all or none. It is not modified.
type Publication struct {
	Events   []RoutedEvent
	OutboxID int64 // The row of the outbox that it comes from, if any.
	// Revisions holds, by organization, the revisions of the settings that the events were
	// routed by, if those may be out of date.
	Revisions map[string]int64
}

// A RoutedEvent is an event with the webhooks that it is for, paused or not, and with what
// must be kept to say why it is for no others.
type RoutedEvent struct {
	webhook.Event
	Subscribers    []Subscriber
	RoutingVersion int64
	Verdicts       webhook.Verdicts
}

// A Subscriber is a webhook that an event is for.
type Subscriber struct {
	WebhookID string
	Ordered   bool
}

// An Answer says what became of a [Publication].
type Answer struct {
	Receipts []Receipt
	Refusal  *webhook.Error // If it is set, nothing was stored. Its message begins with the field at fault.
	Culprit  int            // The index of the event that the refusal is about.
	Stale    bool           // Nothing was stored, because a revision was out of date.
}

// A Receipt acknowledges an event.
type Receipt struct {
	EventID       string
	DeliveryCount int32
	Duplicate     bool // The idempotency key was known, and nothing new was stored.
}

// Weight returns roughly how many rows the publication will write.
func (p *Publication) Weight() (weight int) {
	for _, e := range p.Events {
		weight += 1 + (len(e.Data)+len(e.Verdicts))/4096 + len(e.Subscribers)
	}
	return weight
}

func (p *Publication) webhookIDs() (ids []string) {
	for _, e := range p.Events {
		for _, s := range e.Subscribers {
			ids = append(ids, s.WebhookID)
		}
	}
	if len(p.Events) > 1 {
		return list.Distinct(ids)
	}
	return ids
}

// publicationChecks are what a commit asks before it accepts publications.
type publicationChecks struct {
	outboxIDs     *pg.Answer[[]int64] // The rows that no other node has published meanwhile.
	organizations *pg.Answer[[]queuedb.PinOrganizationsRow]
	keyOwners     *pg.Answer[[]queuedb.FindEventsByKeyRow]
}

// askAboutPublications must come before the locking of the lanes.
func (c *commit) askAboutPublications() publicationChecks {
	var (
		outboxIDs       []int64
		organizationIDs []string
		keys            = queuedb.FindEventsByKeyParams{Now: c.now}
	)
	for _, p := range c.changes.publications {
		if p.OutboxID != 0 {
			outboxIDs = append(outboxIDs, p.OutboxID)
		}
		for _, e := range p.Events {
			organizationIDs = append(organizationIDs, e.OrganizationID)
			if e.IdempotencyKey != "" {
				keys.OrganizationID = append(keys.OrganizationID, e.OrganizationID)
				keys.IdempotencyKey = append(keys.IdempotencyKey, e.IdempotencyKey)
			}
		}
	}
	return publicationChecks{
		outboxIDs:     askAbout(c, len(outboxIDs), c.sql.TakeFromOutbox, outboxIDs),
		organizations: askAbout(c, len(organizationIDs), c.sql.PinOrganizations, list.Distinct(organizationIDs)),
		keyOwners:     askAbout(c, len(keys.IdempotencyKey), c.sql.FindEventsByKey, keys),
	}
}

// accept answers each publication, gives the new events their ids, and returns their deliveries.
func (c *commit) accept(checks publicationChecks) (additions []Addition) {
	revisions := make(map[string]int64, len(checks.organizations.Value))
	for _, row := range checks.organizations.Value {
		revisions[row.ID] = row.Revision
	}
	inOutbox, owners := list.Set(checks.outboxIDs.Value), newKeyOwners(checks.keyOwners.Value)

	c.answers = make([]Answer, len(c.changes.publications))
	for n, p := range c.changes.publications {
		if p.OutboxID != 0 && !inOutbox[p.OutboxID] {
			continue
		}
		events := slices.Clone(p.Events)
		for i := range events {
			e := &events[i]
			e.ID, e.OccurredAt = webhook.EventID.New(c.now), cmp.Or(e.OccurredAt, c.now).Truncate(time.Microsecond)
		}
		c.answers[n] = p.judge(events, revisions, owners)
		for i, receipt := range c.answers[n].Receipts {
			if !receipt.Duplicate {
				c.events = append(c.events, &events[i])
				additions = events[i].appendDeliveries(additions, c.now)
			}
		}
	}
	return additions
}

func (p *Publication) judge(events []RoutedEvent, revisions map[string]int64, owners keyOwners) Answer {
	for i, e := range events {
		current, exists := revisions[e.OrganizationID]
		if !exists {
			return Answer{Culprit: i, Refusal: webhook.Errorf(webhook.ErrNotFound,
				"organization_id: organization %q was not found; create it with CreateOrganization", e.OrganizationID)}
		}
		if routedBy, ok := p.Revisions[e.OrganizationID]; ok && routedBy != current {
			return Answer{Stale: true}
		}
	}
	return owners.identify(events)
}

func (e *RoutedEvent) appendDeliveries(additions []Addition, now time.Time) []Addition {
	for _, s := range e.Subscribers {
		a := Addition{ID: webhook.DeliveryID.New(now), WebhookID: s.WebhookID, Trigger: webhook.TriggerPublish, Event: &e.Event}
		if s.Ordered {
			a.OrderingKey = e.OrderingKey
		}
		additions = append(additions, a)
	}
	return additions
}

// countedAnswers returns the answers, with the number of deliveries that each new event got.
func (c *commit) countedAnswers() []Answer {
	queued := make(map[string]int32, len(c.events))
	for _, i := range c.plan.inserts {
		queued[i.Event.ID]++
	}
	for _, a := range c.answers {
		for i := range a.Receipts {
			a.Receipts[i].DeliveryCount += queued[a.Receipts[i].EventID]
		}
	}
	return c.answers
}
