package publish

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/queue"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/store/pg"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// An answer says what became of a publication.
type answer struct {
	receipts []Receipt
	refusal  error // It ends this publication, and spares the rest of its group.
	stale    bool  // Nothing was stored, because its subscriptions had been edited.
}

// An eventWriter is the part of one commit that stores events. It implements [queue.EventWriter].
type eventWriter struct {
	publications []*publication
	onPublished  func(events int)

	now       time.Time
	events    [][]webhook.Event // Each publication's, with the ids that they get if they are new.
	additions []queue.Addition

	// These are read by the first trip.
	revisions map[string]int64 // Of the organizations that exist.
	keys      keyOwners
	outboxIDs map[int64]bool // The rows that no other node has published meanwhile.

	answers []answer
	stored  int
}

func (w *eventWriter) Propose(ctx context.Context, trip *pg.Trip, now time.Time) []queue.Addition {
	if len(w.publications) == 0 {
		return nil
	}
	w.now = now
	var organizationIDs []string
	for _, p := range w.publications {
		events := slices.Clone(p.events)
		for i := range events {
			event := &events[i]
			event.ID, event.OccurredAt = webhook.EventID.New(now), cmp.Or(event.OccurredAt, now).Truncate(time.Microsecond)
			organizationIDs = append(organizationIDs, event.OrganizationID)
			for _, s := range p.routes[i].subscribers {
				a := queue.Addition{ID: webhook.DeliveryID.New(now), WebhookID: s.ID, Trigger: webhook.TriggerPublish, Event: event}
				if s.Ordered {
					a.OrderingKey = event.OrderingKey
				}
				w.additions = append(w.additions, a)
			}
		}
		w.events = append(w.events, events)
	}

	w.claimOutbox(ctx, trip)
	organizationIDs = list.Distinct(organizationIDs)
	w.revisions = make(map[string]int64, len(organizationIDs))
	trip.Add(func() error {
		rows, err := store.New(trip).PinOrganizations(ctx, organizationIDs)
		for _, row := range rows {
			w.revisions[row.ID] = row.Revision
		}
		return err
	})
	w.keys.read(ctx, trip, w.publications, now)
	return w.additions
}

func (w *eventWriter) Accept(ctx context.Context, trip *pg.Trip) []queue.Addition {
	var fresh []routedEvent
	accepted := make(map[*webhook.Event]bool)
	w.answers = make([]answer, len(w.publications))
	for n, p := range w.publications {
		w.answers[n] = w.judge(p, w.events[n])
		for i, receipt := range w.answers[n].receipts {
			if event := &w.events[n][i]; !receipt.Duplicate {
				fresh, accepted[event] = append(fresh, routedEvent{event, &p.routes[i]}), true
			}
		}
	}
	w.stored = len(fresh)
	w.keys.releaseExpired(ctx, trip)
	insertEvents(ctx, trip, fresh, w.now)
	return slices.DeleteFunc(w.additions, func(a queue.Addition) bool { return !accepted[a.Event] })
}

func (w *eventWriter) judge(p *publication, events []webhook.Event) answer {
	if p.outboxID != 0 && !w.outboxIDs[p.outboxID] {
		return answer{}
	}
	for i, event := range events {
		revision, exists := w.revisions[event.OrganizationID]
		if !exists {
			return answer{refusal: p.blame(i, webhook.Errorf(webhook.ErrNotFound,
				"organization_id: organization %q was not found; create it with CreateOrganization", event.OrganizationID))}
		}
		if d := p.unverified[event.OrganizationID]; d != nil && d.revision != revision {
			return answer{stale: true}
		}
	}
	receipts, refusal := w.keys.identify(p.submission, events)
	return answer{receipts: receipts, refusal: refusal}
}

func (w *eventWriter) Committed(queued map[string]int32) []answer {
	w.onPublished(w.stored)
	for _, a := range w.answers {
		for i := range a.receipts {
			a.receipts[i].DeliveryCount += queued[a.receipts[i].EventID]
		}
	}
	return w.answers
}

type routedEvent struct {
	*webhook.Event
	*route
}

func insertEvents(ctx context.Context, trip *pg.Trip, events []routedEvent, now time.Time) {
	if len(events) == 0 {
		return
	}
	type event = routedEvent
	// Transactions that insert the same keys in the same order cannot deadlock.
	slices.SortStableFunc(events, func(a, b event) int {
		return cmp.Or(cmp.Compare(a.IdempotencyKey, b.IdempotencyKey), cmp.Compare(a.OrganizationID, b.OrganizationID))
	})
	p := store.InsertEventsParams{
		Now:            now,
		ID:             list.Map(events, func(e event) string { return e.ID }),
		OrganizationID: list.Map(events, func(e event) string { return e.OrganizationID }),
		Type:           list.Map(events, func(e event) string { return e.Type }),
		OccurredAt:     list.Map(events, func(e event) time.Time { return e.OccurredAt }),
		Data:           list.Map(events, func(e event) []byte { return e.Data }),
		IdempotencyKey: list.Map(events, func(e event) string { return e.IdempotencyKey }),
		OrderingKey:    list.Map(events, func(e event) string { return e.OrderingKey }),
		TraceParent:    list.Map(events, func(e event) string { return e.TraceParent }),
		RoutingVersion: list.Map(events, func(e event) int64 { return e.version }),
		FilterVerdicts: list.Map(events, func(e event) []byte { return e.verdicts }),
		Tags: list.Map(events, func(e event) (tags []byte) {
			if len(e.Tags) > 0 {
				tags, _ = json.Marshal(e.Tags) // Strings always can be.
			}
			return tags
		}),
	}
	trip.Add(func() error { return store.New(trip).InsertEvents(ctx, p) })
}
