package queue

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/queue/internal/queuedb"
	"github.com/redial-webhooks/redial/internal/queue/jobargs"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// never is later than any due time.
var never = time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)

// read makes the first trip: it locks the lanes, makes the transitions that still hold, and
// reads what the plan needs. A few commits need a further trip, as the comments say.
func (c *commit) read(ctx context.Context, ch changes) error {
	c.snapshot.now, c.snapshot.pulls = c.now, ch.pulls
	webhookIDs := list.Distinct(ch.webhookIDs())
	if len(webhookIDs) == 0 {
		return c.trip.Send(ctx)
	}
	c.trip.Add(func() error {
		rows, err := c.sql.LockLanes(ctx, webhookIDs)
		c.snapshot.lanes = list.Map(rows, func(row queuedb.Lane) store.Lane { return store.Lane(row) })
		return err
	})
	c.readHeld(ctx, webhookIDs)
	c.readRevisions(ctx, ch.additions)

	// An acknowledgement can make other deliveries needless, and ending those takes a trip more.
	for transitions, first := ch.transitions, true; first || len(transitions) > 0; first = false {
		applied := c.apply(ctx, transitions)
		superseded := c.readSuperseded(ctx, transitions)
		c.readCandidates(ctx, webhookIDs, ch.edits, slices.Concat(c.snapshot.transitions, transitions))
		c.readTaken(ctx, ch.additions)
		if err := c.trip.Send(ctx); err != nil {
			return err
		}
		c.keep(applied)
		if first {
			c.made = applied.made
		}
		transitions = list.Map(*superseded, Ending(webhook.Cancelled, webhook.EndSuperseded))
	}
	if err := c.readSizes(ctx); err != nil {
		return err
	}
	return c.readInFlight(ctx, ch.additions)
}

// An application is transitions on their way to the database. The trip fills in made.
type application struct {
	transitions []Transition
	leaseIDs    []int64
	made        []bool
}

func (c *commit) apply(ctx context.Context, transitions []Transition) application {
	if len(transitions) == 0 {
		return application{}
	}
	leaseIDs := list.Map(transitions, func(t Transition) int64 {
		if t.to != store.Snoozed {
			return 0
		}
		return -c.queue.leases.newID()
	})
	p := queuedb.ApplyTransitionsParams{
		Now:              c.now,
		ID:               list.Map(transitions, func(t Transition) string { return t.from.ID }),
		SeenStage:        list.Map(transitions, func(t Transition) string { return string(t.from.Stage) }),
		SeenLeaseID:      list.Map(transitions, func(t Transition) int64 { return t.from.LeaseID }),
		SeenAttemptCount: list.Map(transitions, func(t Transition) int32 { return t.from.AttemptCount }),
		Stage:            list.Map(transitions, func(t Transition) string { return string(t.to) }),
		LeaseID:          leaseIDs,
		Status:           list.Map(transitions, func(t Transition) string { return string(t.decision.Status) }),
		EndReason:        list.Map(transitions, func(t Transition) string { return string(t.decision.Reason) }),
		NextAttemptAt:    list.Map(transitions, func(t Transition) time.Time { return t.decision.RetryAt }),
		AttemptCount: list.Map(transitions, func(t Transition) int32 {
			if t.attempted != nil {
				return t.attempted.Attempt.Number
			}
			return t.from.AttemptCount
		}),
	}
	made := make([]bool, len(transitions))
	c.trip.Add(func() error {
		positions, err := c.sql.ApplyTransitions(ctx, p)
		for _, position := range positions {
			made[position-1] = true
		}
		return err
	})
	return application{transitions, leaseIDs, made}
}

// keep notes the transitions that were made. Each retry gets a job to itself, which can
// snooze until the retry is due.
func (c *commit) keep(a application) {
	for i, t := range a.transitions {
		// The lanes are in id order. If one is missing, its webhook has been deleted.
		_, hasLane := slices.BinarySearchFunc(c.snapshot.lanes, t.from.WebhookID, func(l store.Lane, id string) int { return strings.Compare(l.WebhookID, id) })
		if a.made[i] = a.made[i] && hasLane; !a.made[i] {
			continue
		}
		c.snapshot.transitions = append(c.snapshot.transitions, t)
		if t.to == store.Snoozed {
			c.jobs = append(c.jobs, jobargs.Deliver{LeaseIDs: []int64{a.leaseIDs[i]}})
		}
	}
}

// readSuperseded returns a list that the trip fills in.
func (c *commit) readSuperseded(ctx context.Context, transitions []Transition) *[]store.Delivery {
	superseded := new([]store.Delivery)
	if eventIDs, webhookIDs := pairsOf(list.Filter(transitions, Transition.makesUp)); len(eventIDs) > 0 {
		c.trip.Add(func() error {
			rows, err := c.sql.ListSuperseded(ctx, eventIDs, webhookIDs)
			*superseded = deliveries(rows)
			return err
		})
	}
	return superseded
}

func pairsOf(transitions []Transition) (eventIDs, webhookIDs []string) {
	return list.Map(transitions, func(t Transition) string { return t.from.EventID }),
		list.Map(transitions, func(t Transition) string { return t.from.WebhookID })
}

func deliveries(rows []queuedb.Delivery) []store.Delivery {
	return list.Map(rows, func(row queuedb.Delivery) store.Delivery { return store.Delivery(row) })
}

// readCandidates reads the stored deliveries that could be admitted after the transitions.
func (c *commit) readCandidates(ctx context.Context, webhookIDs []string, edits []edit, transitions []Transition) {
	p := queuedb.ListWaitingParams{
		WebhookID:  webhookIDs,
		Freed:      make([]int32, len(webhookIDs)),
		Edited:     make([]bool, len(webhookIDs)),
		Earliest:   slices.Repeat([]time.Time{never}, len(webhookIDs)),
		EditGrowth: initialWindow,
	}
	index := make(map[string]int, len(webhookIDs))
	for i, id := range webhookIDs {
		index[id] = i
	}
	for _, e := range edits {
		p.Edited[index[e.webhookID]] = true
	}
	if len(c.snapshot.pulls) > 0 {
		p.Pulled = make([]int32, len(webhookIDs))
	}
	for _, asked := range c.snapshot.pulls {
		p.Pulled[index[asked.webhookID]] += asked.reach
	}
	var endedIDs []string
	for _, t := range transitions {
		i := index[t.from.WebhookID]
		if t.from.Stage == store.Admitted {
			p.Freed[i]++
		}
		if t.to == store.Waiting && t.decision.RetryAt.Before(p.Earliest[i]) {
			p.Earliest[i] = t.decision.RetryAt
		}
		if t.freesKey() {
			endedIDs = append(endedIDs, t.from.ID)
		}
	}

	c.trip.Add(func() error {
		rows, err := c.sql.ListWaiting(ctx, p)
		c.snapshot.waiting = list.Map(rows, func(row queuedb.ListWaitingRow) candidate { return newCandidate(row, store.Waiting) })
		return err
	})
	if len(endedIDs) > 0 {
		c.trip.Add(func() error {
			rows, err := c.sql.ListNextInOrder(ctx, endedIDs)
			c.snapshot.nextInOrder = list.Distinct(list.Map(rows, func(row queuedb.ListNextInOrderRow) candidate {
				return newCandidate(queuedb.ListWaitingRow(row), store.Blocked)
			}))
			return err
		})
	}
}

func newCandidate(row queuedb.ListWaitingRow, stored store.Stage) candidate {
	return candidate{
		place:         place{store.Value(row.NextAttemptAt), row.ID},
		class:         classOf(row.Trigger),
		webhookID:     row.WebhookID,
		eventID:       row.EventID,
		eventInFlight: row.EventInFlight,
		stored:        stored,
	}
}

// readTaken reads what the additions must wait for: their ordering keys, and, for events
// that are being sent again, the attempts that are under way.
func (c *commit) readTaken(ctx context.Context, additions []Addition) {
	var keys, events []laneKey
	for _, a := range additions {
		if a.OrderingKey != "" {
			keys = append(keys, laneKey{a.WebhookID, a.OrderingKey})
		}
		if a.Trigger != webhook.TriggerPublish {
			events = append(events, laneKey{a.WebhookID, a.Event.ID})
		}
	}
	if webhookIDs, orderingKeys := splitKeys(list.Distinct(keys)); len(keys) > 0 {
		c.trip.Add(func() error {
			rows, err := c.sql.ListTakenKeys(ctx, webhookIDs, orderingKeys)
			c.snapshot.takenKeys = make(map[laneKey]bool, len(rows))
			for _, row := range rows {
				c.snapshot.takenKeys[laneKey{row.WebhookID, row.OrderingKey}] = true
			}
			return err
		})
	}
	if webhookIDs, eventIDs := splitKeys(events); len(events) > 0 {
		c.trip.Add(func() error {
			rows, err := c.sql.ListEventsInFlight(ctx, eventIDs, webhookIDs)
			c.snapshot.eventsInFlight = make(map[laneKey]bool, len(rows))
			for _, row := range rows {
				c.snapshot.eventsInFlight[laneKey{row.WebhookID, row.EventID}] = true
			}
			return err
		})
	}
}

func splitKeys(keys []laneKey) (webhookIDs, rest []string) {
	return list.Map(keys, func(k laneKey) string { return k.webhookID }), list.Map(keys, func(k laneKey) string { return k.key })
}

// readRevisions reads, under the lanes' locks, which settings the first attempts must use.
func (c *commit) readRevisions(ctx context.Context, additions []Addition) {
	c.revisions = make(map[string]int64)
	for _, a := range additions {
		if a.Trigger == webhook.TriggerPublish {
			c.revisions[a.Event.OrganizationID] = 0
		}
	}
	if organizationIDs := slices.Collect(maps.Keys(c.revisions)); len(organizationIDs) > 0 {
		c.trip.Add(func() error {
			rows, err := c.sql.ListRevisions(ctx, organizationIDs)
			for _, row := range rows {
				c.revisions[row.OrganizationID] = row.Revision
			}
			return err
		})
	}
}

// readInFlight counts organizations' slots. That reads all their lanes, so it takes a trip
// more only if a lane wants a second slot and the node has no recent count.
func (c *commit) readInFlight(ctx context.Context, additions []Addition) error {
	wanted := make(map[string]int32, len(c.snapshot.lanes))
	for _, a := range additions {
		wanted[a.WebhookID]++
	}
	for _, stored := range slices.Concat(c.snapshot.waiting, c.snapshot.nextInOrder) {
		wanted[stored.webhookID]++
	}
	c.snapshot.inFlight = make(map[string]int32)
	var unknown []string
	for _, l := range c.snapshot.lanes {
		if n := wanted[l.WebhookID]; n == 0 || n+l.InFlight == 1 || l.Pull {
			continue
		}
		if count, ok := c.queue.inFlight.recent(l.OrganizationID); ok {
			c.snapshot.inFlight[l.OrganizationID] = count
		} else {
			unknown = append(unknown, l.OrganizationID)
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	c.trip.Add(func() error {
		rows, err := c.sql.CountInFlight(ctx, list.Distinct(unknown))
		for _, row := range rows {
			c.snapshot.inFlight[row.OrganizationID] = row.InFlight
			c.queue.inFlight.set(row.OrganizationID, row.InFlight)
		}
		return err
	})
	return c.trip.Send(ctx)
}
