package queue

import (
	"slices"
	"time"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/queue/internal/queuedb"
	"github.com/redial-webhooks/redial/internal/queue/jobargs"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/store/pg"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// followUp holds the answers of a commit's second step.
type followUp struct {
	needless    application
	taken       taken
	waiting     *pg.Answer[[]queuedb.ListWaitingRow]
	nextInOrder *pg.Answer[[]queuedb.ListNextInOrderRow]
	replayIDs   *pg.Answer[[]string]

	inFlight map[string]int32 // The organizations' counts that the node knew.
	counted  *pg.Answer[[]queuedb.CountInFlightRow]
}

// followUp adds the statements of the second step, which depend on what the first has found.
// It ends the deliveries that an acknowledgement has made needless and the replays of lanes
// that are now paused, and reads as many stored deliveries as there are free slots.
func (c *commit) followUp(first applied, additions []Addition) followUp {
	needless := list.Map(deliveries(first.needless.Value), Ending(webhook.Cancelled, webhook.EndSuperseded))
	f := followUp{needless: c.apply(needless), taken: first.taken}
	if len(needless) > 0 {
		f.taken = c.askWhatIsTaken()
	}

	paused := list.Filter(c.plan.lanes, (*lane).becamePaused)
	f.replayIDs = askAbout(c, len(paused), c.sql.CancelReplays, list.Map(paused, (*lane).id))

	lanes := list.Filter(c.plan.lanes, func(l *lane) bool { return l.toRead() > 0 })
	f.waiting = askAbout(c, len(lanes), c.sql.ListWaiting, queuedb.ListWaitingParams{
		WebhookID:     list.Map(lanes, (*lane).id),
		Slots:         list.Map(lanes, (*lane).toRead),
		Front:         list.Map(lanes, func(l *lane) time.Time { return l.fronts[live].due }),
		FrontID:       list.Map(lanes, func(l *lane) string { return l.fronts[live].id }),
		ReplayFront:   list.Map(lanes, func(l *lane) time.Time { return l.fronts[replayed].due }),
		ReplayFrontID: list.Map(lanes, func(l *lane) string { return l.fronts[replayed].id }),
	})
	ended := list.Filter(slices.Concat(c.plan.transitions, needless), Transition.freesKey)
	f.nextInOrder = askAbout(c, len(ended), c.sql.ListNextInOrder, list.Map(ended, func(t Transition) string { return t.from.ID }))
	c.countInFlight(&f, additions, ended)
	return f
}

// countInFlight counts organizations' slots. That reads all their lanes, so it asks the
// database only if a lane may want a second slot and the node has no recent count.
func (c *commit) countInFlight(f *followUp, additions []Addition, ended []Transition) {
	wanted := make(map[string]int32, len(c.plan.lanes))
	for _, a := range additions {
		wanted[a.WebhookID]++
	}
	for _, t := range ended {
		wanted[t.from.WebhookID]++
	}
	f.inFlight = make(map[string]int32)
	var unknown []string
	for _, l := range c.plan.lanes {
		if n := wanted[l.id()] + l.toRead(); n == 0 || n+l.inFlight == 1 || l.row.Pull {
			continue
		}
		if count, ok := c.queue.inFlight.recent(l.row.OrganizationID); ok {
			f.inFlight[l.row.OrganizationID] = count
		} else {
			unknown = append(unknown, l.row.OrganizationID)
		}
	}
	f.counted = askAbout(c, len(unknown), c.sql.CountInFlight, list.Distinct(unknown))
}

// find turns the second step's answers into findings.
func (c *commit) find(f followUp) findings {
	found := findings{inFlight: f.inFlight, takenKeys: make(map[laneKey]bool), eventsInFlight: make(map[laneKey]bool)}
	found.transitions, _ = c.keep(f.needless, func(webhookID string) bool { return c.plan.byID[webhookID] != nil })
	found.waiting = list.Map(f.waiting.Value, func(row queuedb.ListWaitingRow) candidate { return newCandidate(row, store.Waiting) })
	found.nextInOrder = list.Distinct(list.Map(f.nextInOrder.Value, func(row queuedb.ListNextInOrderRow) candidate {
		return newCandidate(queuedb.ListWaitingRow(row), store.Blocked)
	}))
	for _, row := range f.taken.keys.Value {
		found.takenKeys[laneKey{row.WebhookID, row.OrderingKey}] = true
	}
	for _, row := range f.taken.events.Value {
		found.eventsInFlight[laneKey{row.WebhookID, row.EventID}] = true
	}
	for _, row := range f.counted.Value {
		found.inFlight[row.OrganizationID] = row.InFlight
		c.queue.inFlight.set(row.OrganizationID, row.InFlight)
	}
	// A replay may have too many deliveries to end under the lock, so a job does that.
	for _, id := range f.replayIDs.Value {
		c.jobs = append(c.jobs, jobargs.Replay{ReplayID: id})
	}
	return found
}

func newCandidate(row queuedb.ListWaitingRow, stored store.Stage) candidate {
	return candidate{
		place:         place{store.Value(row.NextAttemptAt), row.ID},
		class:         classOf(row.Trigger),
		webhookID:     row.WebhookID,
		eventID:       row.EventID,
		eventInFlight: row.EventInFlight,
		size:          int(row.Size),
		stored:        stored,
	}
}
