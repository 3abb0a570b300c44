package queue

import (
	"slices"
	"time"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/queue/internal/queuedb"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/store/pg"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// applied holds the answers of a commit's first step.
type applied struct {
	lanes       *pg.Answer[[]queuedb.Lane]
	settings    *pg.Answer[[]queuedb.ListLaneSettingsRow]
	transitions application
	// others are the pending deliveries of the events that the transitions may make up for,
	// and of those that are being sent again.
	others    *pg.Answer[[]Delivery]
	takenKeys *pg.Answer[[]queuedb.ListTakenKeysRow]
}

// lockAndApply adds the statements of the first step. It locks the lanes, makes the
// transitions that still hold, and reads what new deliveries must wait for.
func (c *commit) lockAndApply() applied {
	lanes := c.changes.lanes()
	var pairs []pair
	for _, t := range list.Filter(c.changes.transitions, Transition.makesUp) {
		pairs = append(pairs, pairOf(t.from))
	}
	for i := range c.changes.additions {
		pairs = append(pairs, pairOf(&c.changes.additions[i]))
	}
	return applied{
		lanes: askAbout(c, len(lanes), c.sql.LockLanes, lanes),
		// This follows the locking, so [Queue.Reopen] finds whatever a hold has left waiting.
		settings:    askAbout(c, len(lanes), c.sql.ListLaneSettings, lanes),
		transitions: c.apply(c.changes.transitions),
		others:      askAbout(c, len(pairs), c.sql.ListPending, queuedb.ListPendingParams(columnsOf(list.Distinct(pairs)))),
		takenKeys:   c.askForTakenKeys(),
	}
}

// read turns the first step's answers into a snapshot.
func (c *commit) read(a applied) snapshot {
	s := snapshot{now: c.now, lanes: list.Map(a.lanes.Value, func(row queuedb.Lane) store.Lane { return store.Lane(row) })}
	c.revisions = make(map[int32]int64, len(s.lanes))
	for _, row := range a.settings.Value {
		c.revisions[row.Number] = row.Revision
		if row.Held {
			s.held = append(s.held, row.Number)
		}
	}
	s.transitions, c.made = c.madeOf(a.transitions)
	return s
}

// An application is transitions on their way to the database.
type application struct {
	transitions       []Transition
	endings, requeues []int // Indexes of the transitions.
	ended             *pg.Answer[[]queuedb.EndDeliveriesRow]
	requeued          *pg.Answer[[]queuedb.RequeueDeliveriesRow]
}

func (c *commit) apply(transitions []Transition) application {
	a := application{transitions: transitions}
	for i, t := range transitions {
		if t.ends() {
			a.endings = append(a.endings, i)
		} else {
			a.requeues = append(a.requeues, i)
		}
	}
	at := func(i int) Transition { return transitions[i] }
	a.ended = askAbout(c, len(a.endings), c.sql.EndDeliveries, endingRows(list.Map(a.endings, at), c.now))
	a.requeued = askAbout(c, len(a.requeues), c.sql.RequeueDeliveries, requeueRows(list.Map(a.requeues, at)))
	return a
}

func endingRows(ts []Transition, now time.Time) queuedb.EndDeliveriesParams {
	successes := list.Map(ts, func(t Transition) *webhook.Attempt {
		if t.decision.Status == webhook.Delivered {
			return &t.attempted.Attempt
		}
		return &noAttempt
	})
	answers := answerColumns(successes)
	return queuedb.EndDeliveriesParams{
		Now:              now,
		ID:               list.Map(ts, func(t Transition) store.ID { return t.from.ID }),
		Lane:             list.Map(ts, func(t Transition) int32 { return t.from.Lane }),
		SeenStage:        list.Map(ts, func(t Transition) string { return string(t.from.Stage) }),
		SeenLeaseID:      list.Map(ts, func(t Transition) int64 { return t.from.LeaseID }),
		SeenAttemptCount: list.Map(ts, func(t Transition) int32 { return t.from.AttemptCount }),
		Status:           list.Map(ts, func(t Transition) string { return string(t.decision.Status) }),
		EndReason:        list.Map(ts, func(t Transition) string { return string(t.decision.Reason) }),
		AttemptCount:     list.Map(ts, Transition.attemptCount),
		AttemptID:        answers.ID,
		DurationMs:       answers.DurationMs,
		StatusCode:       answers.StatusCode,
		BodyTruncated:    answers.BodyTruncated,
		HeadersTruncated: answers.HeadersTruncated,
		URL:              answers.URL,
		ResponseHeaders:  answers.ResponseHeaders,
		ResponseBody:     answers.ResponseBody,
	}
}

// noAttempt fills the columns of a delivery that ends without a success.
var noAttempt webhook.Attempt

func requeueRows(ts []Transition) queuedb.RequeueDeliveriesParams {
	return queuedb.RequeueDeliveriesParams{
		ID:               list.Map(ts, func(t Transition) store.ID { return t.from.ID }),
		Lane:             list.Map(ts, func(t Transition) int32 { return t.from.Lane }),
		SeenStage:        list.Map(ts, func(t Transition) string { return string(t.from.Stage) }),
		SeenLeaseID:      list.Map(ts, func(t Transition) int64 { return t.from.LeaseID }),
		SeenAttemptCount: list.Map(ts, func(t Transition) int32 { return t.from.AttemptCount }),
		Stage:            list.Map(ts, func(t Transition) string { return string(t.to) }),
		AttemptCount:     list.Map(ts, Transition.attemptCount),
		DueAt:            list.Map(ts, func(t Transition) time.Time { return t.decision.RetryAt }),
	}
}

// madeOf returns the transitions that were made, in their order, and says of each that was
// asked for whether it was. One whose webhook has been deleted does not count.
func (c *commit) madeOf(a application) (kept []Transition, made []bool) {
	transitions := slices.Clone(a.transitions)
	made = make([]bool, len(transitions))
	for _, row := range a.ended.Value {
		i := a.endings[row.Place-1]
		t := &transitions[i]
		made[i], t.position, t.overtaken, t.erased = true, row.Position, row.Overtaken, row.Erased
	}
	for _, row := range a.requeued.Value {
		i := a.requeues[row.Place-1]
		t := &transitions[i]
		made[i], t.position, t.withdrawn, t.erased = true, row.Position, row.Withdrawn, row.Erased
		t.to, t.overtaken = row.Stage, row.Stage == store.Blocked
	}
	kept = transitions[:0]
	for i, t := range transitions {
		_, hasLane := c.revisions[t.from.Lane]
		made[i] = made[i] && hasLane
		if made[i] {
			kept = append(kept, t)
		}
	}
	return kept, made
}

// pairColumns are pairs as statements take them.
type pairColumns struct {
	EventID []store.ID
	Lane    []int32
}

func columnsOf(pairs []pair) pairColumns {
	return pairColumns{list.Map(pairs, func(p pair) store.ID { return p.eventID }), list.Map(pairs, func(p pair) int32 { return p.lane })}
}

// askForTakenKeys asks which of the new events' ordering keys already have a delivery.
func (c *commit) askForTakenKeys() *pg.Answer[[]queuedb.ListTakenKeysRow] {
	var keys []laneKey
	for _, p := range c.changes.publications {
		for i := range p.Events {
			for _, s := range p.Events[i].Subscribers {
				if key := p.Events[i].OrderingKey; s.Ordered && key != "" {
					keys = append(keys, laneKey{s.Lane, key})
				}
			}
		}
	}
	keys = list.Distinct(keys)
	return askAbout(c, len(keys), c.sql.ListTakenKeys, queuedb.ListTakenKeysParams{
		Lane:        list.Map(keys, func(k laneKey) int32 { return k.lane }),
		OrderingKey: list.Map(keys, func(k laneKey) string { return k.key }),
	})
}
