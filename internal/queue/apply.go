package queue

import (
	"time"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/queue/internal/queuedb"
	"github.com/redial-webhooks/redial/internal/queue/jobargs"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/store/pg"
)

// applied holds the answers of a commit's first step.
type applied struct {
	lanes       *pg.Answer[[]queuedb.Lane]
	stops       *pg.Answer[[]queuedb.ListLaneSettingsRow]
	transitions application
	needless    *pg.Answer[[]queuedb.Delivery]
	taken       taken
}

// lockAndApply adds the statements of the first step. It locks the lanes, makes the
// transitions that still hold, and reads what new deliveries must wait for.
func (c *commit) lockAndApply() applied {
	webhookIDs := c.changes.webhookIDs()
	madeUp := pairsOf(list.Filter(c.changes.transitions, Transition.makesUp))
	return applied{
		lanes: askAbout(c, len(webhookIDs), c.sql.LockLanes, webhookIDs),
		// This follows the locking, so [Queue.Reopen] finds whatever a hold has left waiting.
		stops:       askAbout(c, len(webhookIDs), c.sql.ListLaneSettings, webhookIDs),
		transitions: c.apply(c.changes.transitions),
		needless:    askAbout(c, len(madeUp.EventID), c.sql.ListSuperseded, queuedb.ListSupersededParams(madeUp)),
		taken:       c.askWhatIsTaken(),
	}
}

// read turns the first step's answers into a snapshot.
func (c *commit) read(a applied) snapshot {
	s := snapshot{now: c.now, lanes: list.Map(a.lanes.Value, func(row queuedb.Lane) store.Lane { return store.Lane(row) })}
	c.revisions = make(map[string]int64)
	exists := make(map[string]bool, len(s.lanes))
	for _, row := range a.stops.Value {
		exists[row.WebhookID], c.revisions[row.OrganizationID] = true, row.Revision
		if row.Held {
			s.held = append(s.held, row.WebhookID)
		}
	}
	s.transitions, c.made = c.keep(a.transitions, func(webhookID string) bool { return exists[webhookID] })
	return s
}

// An application is transitions on their way to the database.
type application struct {
	transitions []Transition
	leaseIDs    []int64
	positions   *pg.Answer[[]int32] // Of those that were made, from 1.
}

func (c *commit) apply(transitions []Transition) application {
	leaseIDs := list.Map(transitions, func(t Transition) int64 {
		if t.to != store.Snoozed {
			return 0
		}
		return -c.queue.leases.newID()
	})
	return application{transitions, leaseIDs, askAbout(c, len(transitions), c.sql.ApplyTransitions, queuedb.ApplyTransitionsParams{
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
	})}
}

// keep returns the transitions that were made. Each retry gets a job to itself, which can
// snooze until the retry is due.
func (c *commit) keep(a application, hasLane func(webhookID string) bool) (kept []Transition, made []bool) {
	made = make([]bool, len(a.transitions))
	for _, position := range a.positions.Value {
		made[position-1] = hasLane(a.transitions[position-1].from.WebhookID)
	}
	for i, t := range a.transitions {
		if !made[i] {
			continue
		}
		kept = append(kept, t)
		if t.to == store.Snoozed {
			c.jobs = append(c.jobs, jobargs.Deliver{LeaseIDs: []int64{a.leaseIDs[i]}})
		}
	}
	return kept, made
}

// pairs are events, each with one webhook, as statements take them.
type pairs struct{ EventID, WebhookID []string }

func pairsOf(transitions []Transition) pairs {
	return pairs{
		EventID:   list.Map(transitions, func(t Transition) string { return t.from.EventID }),
		WebhookID: list.Map(transitions, func(t Transition) string { return t.from.WebhookID }),
	}
}

func deliveries(rows []queuedb.Delivery) []store.Delivery {
	return list.Map(rows, func(row queuedb.Delivery) store.Delivery { return store.Delivery(row) })
}

// taken is what new deliveries must wait for: their ordering keys, and, for events that are
// being sent again, the attempts that are under way.
type taken struct {
	keys   *pg.Answer[[]queuedb.ListTakenKeysRow]
	events *pg.Answer[[]queuedb.ListEventsInFlightRow]
}

func (c *commit) askWhatIsTaken() taken {
	var keys []laneKey
	for _, p := range c.changes.publications {
		for _, e := range p.Events {
			for _, s := range e.Subscribers {
				if s.Ordered && e.OrderingKey != "" {
					keys = append(keys, laneKey{s.WebhookID, e.OrderingKey})
				}
			}
		}
	}
	keys, again := list.Distinct(keys), c.changes.additions
	return taken{
		keys: askAbout(c, len(keys), c.sql.ListTakenKeys, queuedb.ListTakenKeysParams{
			WebhookID:   list.Map(keys, func(k laneKey) string { return k.webhookID }),
			OrderingKey: list.Map(keys, func(k laneKey) string { return k.key }),
		}),
		events: askAbout(c, len(again), c.sql.ListEventsInFlight, queuedb.ListEventsInFlightParams{
			EventID:   list.Map(again, func(a Addition) string { return a.Event.ID }),
			WebhookID: list.Map(again, func(a Addition) string { return a.WebhookID }),
		}),
	}
}
