package queue

import (
	"cmp"
	"time"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/queue/internal/queuedb"
	"github.com/redial-webhooks/redial/internal/store"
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
	Stored         store.Payload // Its data.
	Subscribers    []Subscriber
	RoutingVersion int64
	Verdicts       webhook.Verdicts
	// Invalid is set if the event's problem keeps it from being sent. Unless it repeats a stored
	// event, it is refused or, if it comes from the outbox, stored with no subscribers.
	Invalid bool
}

// A Subscriber is a webhook that an event is for.
type Subscriber struct {
	Lane    int32
	Ordered bool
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
	Duplicate     bool   // The idempotency key was known, and nothing new was stored.
	Problem       string // That of the stored event; see [webhook.Event].
}

// Cost returns how many rows the publication writes, and its weight: those rows, and one more for each 8 KiB.
func (p *Publication) Cost() (rows, weight int) {
	for i := range p.Events {
		rows += 1 + len(p.Events[i].Subscribers)
		weight += (len(p.Events[i].Data) + len(p.Events[i].Verdicts)) / 8192
	}
	return rows, rows + weight
}

func (p *Publication) appendLanes(lanes []int32) []int32 {
	for i := range p.Events {
		for _, s := range p.Events[i].Subscribers {
			lanes = append(lanes, s.Lane)
		}
	}
	return lanes
}

// A newEvent is an event within one commit, which has given it its id.
type newEvent struct {
	RoutedEvent
	id           store.ID
	organization int64    // Its organization's position.
	missedBy     []string // The webhooks that are paused.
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
		outbox          queuedb.TakeFromOutboxParams
		organizationIDs []string
		keys            = queuedb.FindEventsByKeyParams{Now: c.now}
	)
	for _, p := range c.changes.publications {
		if p.OutboxID != 0 {
			outbox.OrganizationID, outbox.ID = append(outbox.OrganizationID, p.Events[0].OrganizationID), append(outbox.ID, p.OutboxID)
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
		outboxIDs:     askAbout(c, len(outbox.ID), c.sql.TakeFromOutbox, outbox),
		organizations: askAbout(c, len(organizationIDs), c.sql.PinOrganizations, list.Distinct(organizationIDs)),
		keyOwners:     askAbout(c, len(keys.IdempotencyKey), c.sql.FindEventsByKey, keys),
	}
}

// accept answers each publication, gives the new events their ids, and returns their deliveries.
func (c *commit) accept(checks publicationChecks) (additions []*entry) {
	organizations := make(map[string]queuedb.PinOrganizationsRow, len(checks.organizations.Value))
	for _, row := range checks.organizations.Value {
		organizations[row.ID] = row
	}
	inOutbox, owners := list.Set(checks.outboxIDs.Value), newKeyOwners(checks.keyOwners.Value)

	c.answers = make([]Answer, len(c.changes.publications))
	for n, p := range c.changes.publications {
		if p.OutboxID != 0 && !inOutbox[p.OutboxID] {
			continue
		}
		events := list.Map(p.Events, func(e RoutedEvent) *newEvent {
			id := store.NewID(c.now)
			e.ID, e.OccurredAt = id.As(webhook.EventID), cmp.Or(e.OccurredAt, c.now).Truncate(time.Microsecond)
			return &newEvent{RoutedEvent: e, id: id, organization: organizations[e.OrganizationID].Position}
		})
		c.answers[n] = p.judge(events, organizations, owners)
		for i, receipt := range c.answers[n].Receipts {
			if !receipt.Duplicate {
				c.events = append(c.events, events[i])
				additions = events[i].appendDeliveries(additions, c.now)
			}
		}
	}
	return additions
}

func (p *Publication) judge(events []*newEvent, organizations map[string]queuedb.PinOrganizationsRow, owners keyOwners) Answer {
	for i, e := range events {
		organization, exists := organizations[e.OrganizationID]
		if !exists {
			return Answer{Culprit: i, Refusal: webhook.Errorf(webhook.ErrNotFound,
				"organization_id: organization %q was not found; create it with CreateOrganization", e.OrganizationID)}
		}
		if routedBy, ok := p.Revisions[e.OrganizationID]; ok && routedBy != organization.Revision {
			return Answer{Stale: true}
		}
	}
	return owners.identify(events, p.OutboxID != 0)
}

func (e *newEvent) appendDeliveries(additions []*entry, now time.Time) []*entry {
	for _, s := range e.Subscribers {
		d := NewDelivery(s.Lane, e.id, e.Type, webhook.TriggerPublish, now)
		if s.Ordered {
			d.OrderingKey = e.OrderingKey
		}
		additions = append(additions, &entry{Delivery: d, size: len(e.Data), published: e})
	}
	return additions
}

// countedAnswers returns the answers, with the number of deliveries that each new event got.
func (c *commit) countedAnswers() []Answer {
	queued := make(map[string]int32, len(c.events))
	for _, e := range c.plan.inserts {
		queued[e.published.ID]++
	}
	for _, a := range c.answers {
		for i := range a.Receipts {
			a.Receipts[i].DeliveryCount += queued[a.Receipts[i].EventID]
		}
	}
	return c.answers
}
