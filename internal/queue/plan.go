package queue

import (
	"time"

	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A snapshot is what a commit's first step found, with its lanes locked and its transitions made.
type snapshot struct {
	now         time.Time
	lanes       []store.Lane // As they were before the transitions. A deleted webhook has none.
	held        []string     // The lanes that the operator holds.
	transitions []Transition // Those that were made, in order.
}

// findings are what a commit's second step found.
type findings struct {
	transitions    []Transition // Those that followed from the snapshot's.
	waiting        []candidate  // The first of each lane's waiting deliveries, in order.
	nextInOrder    []candidate  // The blocked deliveries whose turn has come.
	takenKeys      map[laneKey]bool
	eventsInFlight map[laneKey]bool // Among the additions' events.
	// inFlight counts the slots that organizations held before the transitions. It may leave
	// out an organization none of whose lanes could end up with more than one.
	inFlight map[string]int32
}

// A laneKey is an ordering key or an event's id, within one webhook.
type laneKey struct{ webhookID, key string }

// A candidate is a delivery that may be admitted.
type candidate struct {
	place
	class              class
	webhookID, eventID string
	eventInFlight      bool // Another delivery of its event to its webhook holds a slot.
	size               int  // Of its event's data. It is known if a pull may be given it.

	stored store.Stage // Its stage in the table; empty if it is an addition.
	insert int         // If it is an addition, its index in the plan's inserts.
}

// A plan is all that follows from a commit's changes. Making one does no I/O.
type plan struct {
	now         time.Time
	transitions []Transition
	candidates  map[string][]candidate // By webhook. Each is counted as waiting.
	lanes       []*lane
	byID        map[string]*lane
	inserts     []insert
	advances    []advance
	skips       []Addition // Published while their webhooks are paused.
	wakes       []*lane    // The lanes that need a job to look at them again, at their wakeAt.

	pulls      []pull
	pullsOf    map[string][]int // By webhook, the indexes of its pulls.
	pulled     []Pulled         // One for each pull.
	pullLeases map[string]int64 // The id of the lease of each delivery that a pull is given.
}

// An insert is an addition with the stage in which it begins.
type insert struct {
	Addition
	stage store.Stage
}

// An advance is a stored delivery that is unblocked or admitted.
type advance struct {
	id    string
	stage store.Stage
}

// beginPlan brings the lanes up to date with the edits and the transitions, and works out
// how many slots each has free.
func beginPlan(s snapshot, edits []edit, pulls []pull) *plan {
	p := &plan{now: s.now, byID: make(map[string]*lane, len(s.lanes)), candidates: make(map[string][]candidate, len(s.lanes))}
	for _, row := range s.lanes {
		l := newLane(row)
		p.lanes, p.byID[row.WebhookID] = append(p.lanes, l), l
	}
	for _, e := range edits {
		if l := p.byID[e.webhookID]; l != nil {
			e.apply(l, s.now)
		}
	}
	for _, t := range s.transitions {
		p.follow(t)
	}
	for _, id := range s.held {
		if l := p.byID[id]; l != nil {
			l.hold()
		}
	}
	p.expect(pulls)
	for _, l := range p.lanes {
		l.free = p.freeSlots(l)
	}
	return p
}

// finish queues the additions, and gives the free slots to them and to what was found.
func (p *plan) finish(s findings, additions []Addition) {
	for _, t := range s.transitions {
		p.follow(t)
	}
	for _, c := range s.waiting {
		p.candidates[c.webhookID] = append(p.candidates[c.webhookID], c)
	}
	for _, c := range s.nextInOrder {
		if l := p.byID[c.webhookID]; l != nil {
			l.move(store.Blocked, store.Waiting)
			p.candidates[c.webhookID] = append(p.candidates[c.webhookID], c)
		}
	}
	p.inserts = make([]insert, 0, len(additions))
	p.add(additions, s)
	p.admit(s.inFlight)
}

// follow brings a lane up to date with a transition.
func (p *plan) follow(t Transition) {
	p.transitions = append(p.transitions, t)
	l := p.byID[t.from.WebhookID]
	l.move(t.from.Stage, t.to)
	if t.to == store.Waiting {
		l.keepInView(classOf(t.from.Trigger), place{t.decision.RetryAt, t.from.ID})
	}
	if t.attempted != nil {
		l.record(*t.attempted, p.now)
	}
}

// add queues the additions. Only the first unfinished delivery of an ordering key is a
// candidate, so admission never has to read past blocked ones.
func (p *plan) add(additions []Addition, s findings) {
	takenNow := make(map[laneKey]bool)
	for _, a := range additions {
		l, key := p.byID[a.WebhookID], laneKey{a.WebhookID, a.OrderingKey}
		switch {
		case l == nil:
		case l.paused():
			if a.Trigger == webhook.TriggerPublish {
				p.skips = append(p.skips, a)
			}
		case a.OrderingKey != "" && (s.takenKeys[key] || takenNow[key]):
			l.count(store.Blocked, 1)
			p.inserts = append(p.inserts, insert{a, store.Blocked})
		default:
			if a.OrderingKey != "" {
				takenNow[key] = true
			}
			l.count(store.Waiting, 1)
			p.candidates[a.WebhookID] = append(p.candidates[a.WebhookID], candidate{
				place:         place{p.now, a.ID},
				class:         classOf(a.Trigger),
				webhookID:     a.WebhookID,
				eventID:       a.Event.ID,
				eventInFlight: s.eventsInFlight[laneKey{a.WebhookID, a.Event.ID}],
				size:          len(a.Event.Data),
				insert:        len(p.inserts),
			})
			p.inserts = append(p.inserts, insert{a, store.Waiting})
		}
	}
}
