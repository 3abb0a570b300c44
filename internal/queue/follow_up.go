package queue

import (
	"cmp"
	"slices"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/queue/internal/queuedb"
	"github.com/redial-webhooks/redial/internal/queue/jobargs"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/store/pg"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// followUp holds the answers of a commit's second step.
type followUp struct {
	needless  application
	takenKeys *pg.Answer[[]queuedb.ListTakenKeysRow]
	replayIDs *pg.Answer[[]string]

	firstInStage, firstRetries, nextInOrder, firstOfKey *pg.Answer[[]queuedb.Claim]

	inFlight map[string]int32 // The organizations' counts that the node knew.
	counted  *pg.Answer[[]queuedb.CountInFlightRow]
}

// followUp adds the statements of the second step, which depend on what the first has found.
// It ends the deliveries that have become needless and the replays of lanes that are now
// paused, and reads as many stored deliveries as there are free slots.
func (c *commit) followUp(first applied, additions []*entry) followUp {
	needless := needlessAfter(c.plan.transitions, first.others.Value)
	f := followUp{needless: c.apply(needless), takenKeys: first.takenKeys}
	if len(needless) > 0 {
		f.takenKeys = c.askForTakenKeys()
	}

	paused := list.Filter(c.plan.lanes, (*lane).becamePaused)
	f.replayIDs = askAbout(c, len(paused), c.sql.CancelReplays, list.Map(paused, (*lane).webhookID))

	f.firstInStage, f.firstRetries = c.askForBacklogs()
	freeing := slices.Concat(list.Filter(c.plan.transitions, Transition.freesKey), list.Filter(needless, Transition.freesKey))
	f.nextInOrder = c.askForFirstInOrder(list.Map(freeing, Transition.nextTurn))
	recovered := list.Filter(c.changes.additions, func(d Delivery) bool { return d.OrderingKey != "" })
	f.firstOfKey = c.askForFirstInOrder(list.Map(recovered, func(d Delivery) turn { return turn{keyOf(&d), 0} }))
	c.countInFlight(&f, additions, freeing)
	return f
}

// needlessAfter ends the retries of events that were withdrawn during their attempts, and
// those of the other deliveries whose events are now acknowledged. A resend is wanted all the same.
func needlessAfter(made []Transition, others []Delivery) (needless []Transition) {
	acknowledged := make(map[pair]bool)
	for _, t := range made {
		if t.withdrawn {
			needless = append(needless, ending(webhook.Cancelled, webhook.EndWithdrawn)(t.result()))
		}
		if t.makesUp() {
			acknowledged[pairOf(t.from)] = true
		}
	}
	for _, d := range others {
		if acknowledged[pairOf(&d)] && d.Stage != store.Admitted && d.Trigger != webhook.TriggerResend {
			needless = append(needless, ending(webhook.Cancelled, webhook.EndSuperseded)(d))
		}
	}
	return needless
}

func (c *commit) askForBacklogs() (firstInStage, firstRetries *pg.Answer[[]queuedb.Claim]) {
	var (
		stages  queuedb.ListFirstInStageParams
		retries queuedb.ListFirstRetriesParams
	)
	for _, l := range c.plan.lanes {
		for _, stage := range []store.Stage{store.Waiting, store.Replaying} {
			if b := l.backlog(stage); b.toRead > 0 {
				stages.Lane, stages.Stage = append(stages.Lane, l.number()), append(stages.Stage, string(stage))
				stages.Front, stages.Count = append(stages.Front, b.front.id), append(stages.Count, int32(b.toRead))
			}
		}
		if b := l.retrying; b.toRead > 0 {
			retries.Lane, retries.Count = append(retries.Lane, l.number()), append(retries.Count, int32(b.toRead))
			retries.FrontAt, retries.Front = append(retries.FrontAt, b.front.due), append(retries.Front, b.front.id)
		}
	}
	return askAbout(c, len(stages.Lane), c.sql.ListFirstInStage, stages), askAbout(c, len(retries.Lane), c.sql.ListFirstRetries, retries)
}

// A turn is a position among the deliveries of one ordering key.
type turn struct {
	laneKey
	position int64
}

// nextTurn returns where to look for the next in order, after a transition that frees a key.
func (t Transition) nextTurn() turn {
	if t.overtaken {
		return turn{keyOf(t.from), 0}
	}
	return turn{keyOf(t.from), cmp.Or(t.position, t.from.Position)}
}

func (c *commit) askForFirstInOrder(from []turn) *pg.Answer[[]queuedb.Claim] {
	from = list.Distinct(from)
	return askAbout(c, len(from), c.sql.ListFirstInOrder, queuedb.ListFirstInOrderParams{
		Lane:        list.Map(from, func(t turn) int32 { return t.lane }),
		OrderingKey: list.Map(from, func(t turn) string { return t.key }),
		Position:    list.Map(from, func(t turn) int64 { return t.position }),
	})
}

// countInFlight counts organizations' slots. That reads all their lanes, so it asks the
// database only if a lane may want a second slot and the node has no recent count.
func (c *commit) countInFlight(f *followUp, additions []*entry, freeing []Transition) {
	wanted := make(map[int32]int64, len(c.plan.lanes))
	for _, e := range additions {
		wanted[e.Lane]++
	}
	for _, t := range freeing {
		wanted[t.from.Lane]++
	}
	f.inFlight = make(map[string]int32)
	var unknown []string
	for _, l := range c.plan.lanes {
		n := min(wanted[l.number()]+l.due(c.now), int64(l.free))
		if n == 0 || n == 1 && l.inFlight == 0 || l.row.Pull {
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

// find turns the answers of both steps into findings.
func (c *commit) find(first applied, f followUp) findings {
	found := findings{
		waiting:        append(entriesOf(f.firstInStage.Value), entriesOf(f.firstRetries.Value)...),
		takenKeys:      make(map[laneKey]bool),
		firstOfKey:     make(map[laneKey]*entry),
		eventsInFlight: make(map[pair]bool),
		inFlight:       f.inFlight,
	}
	found.transitions, _ = c.madeOf(f.needless)
	unblocked := make(map[store.ID]bool)
	for _, e := range entriesOf(f.nextInOrder.Value) {
		if e.Stage == store.Blocked && !unblocked[e.ID] {
			found.nextInOrder, unblocked[e.ID] = append(found.nextInOrder, e), true
		}
	}
	for _, e := range entriesOf(f.firstOfKey.Value) {
		found.firstOfKey[keyOf(&e.Delivery)] = e
	}
	for _, row := range f.takenKeys.Value {
		found.takenKeys[laneKey{row.Lane, row.OrderingKey}] = true
	}
	for _, d := range first.others.Value {
		if d.Stage == store.Admitted {
			found.eventsInFlight[pairOf(&d)] = true
		}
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

func entriesOf(rows []queuedb.Claim) []*entry {
	entries := make([]*entry, len(rows))
	for i := range rows {
		row := &rows[i]
		entries[i] = &entry{Delivery: deliveryOf(row), stored: row.Stage, eventInFlight: row.EventInFlight, size: int(row.Size), read: row}
	}
	return entries
}
