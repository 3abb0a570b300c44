package queue

import (
	"cmp"
	"slices"
	"time"

	"github.com/redial-webhooks/redial/internal/queue/internal/queuedb"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A snapshot is what a commit's first step found, with its lanes locked and its transitions made.
type snapshot struct {
	now         time.Time
	lanes       []store.Lane // As they were before the transitions. A deleted webhook has none.
	held        []int32      // The lanes that the operator holds.
	transitions []Transition // Those that were made.
}

// findings are what a commit's second step found.
type findings struct {
	transitions    []Transition // Those that followed from the snapshot's.
	waiting        []*entry     // The first of each lane's deliveries in each waiting stage, in order.
	nextInOrder    []*entry     // The blocked deliveries whose turn has come.
	takenKeys      map[laneKey]bool
	firstOfKey     map[laneKey]*entry // For the ordering keys of a recovery.
	eventsInFlight map[pair]bool      // Among the new deliveries' events.
	// inFlight counts the slots that organizations had before the transitions. It may leave
	// out an organization none of whose lanes could end up with more than one.
	inFlight map[string]int32
}

// A laneKey is an ordering key within one webhook.
type laneKey struct {
	lane int32
	key  string
}

// A pair is an event at one webhook.
type pair struct {
	lane    int32
	eventID store.ID
}

func keyOf(d *Delivery) laneKey { return laneKey{d.Lane, d.OrderingKey} }

func pairOf(d *Delivery) pair { return pair{d.Lane, d.EventID} }

// An entry is a delivery, new or stored, that a plan may write. Its Stage is where the plan leaves it.
type entry struct {
	Delivery
	stored        store.Stage // Its stage in the table; empty if it is new.
	eventInFlight bool        // Another delivery of its event to its webhook has a slot.
	size          int         // Of its event's data.

	// Either of these spares a job the loading of the delivery.
	published *newEvent
	read      *queuedb.Claim
}

// A plan is all that follows from a commit's changes. Making one does no I/O.
type plan struct {
	now         time.Time
	lanes       []*lane
	byNumber    map[int32]*lane
	transitions []Transition
	inserts     []*entry
	advances    []*entry // Stored deliveries that are admitted, unblocked or overtaken.
	missed      []*entry // Published while their webhooks are paused.
	wakes       []*lane  // The lanes that need a new job to look at them again, at their wakeAt.

	pulls  []pull
	pulled []Pulled // One for each pull.
}

// beginPlan brings the lanes up to date with the edits and the transitions, and works out
// how many slots each has free.
func beginPlan(s snapshot, edits []edit, pulls []pull) *plan {
	p := &plan{now: s.now, byNumber: make(map[int32]*lane, len(s.lanes))}
	for _, row := range s.lanes {
		l := newLane(row)
		p.lanes, p.byNumber[row.Number] = append(p.lanes, l), l
	}
	for _, e := range edits {
		if l := p.byNumber[e.lane]; l != nil {
			e.apply(l, s.now)
		}
	}
	p.follow(s.transitions)
	for _, number := range s.held {
		p.byNumber[number].hold()
	}
	p.expect(pulls)
	for _, l := range p.lanes {
		l.countFreeSlots(s.now)
	}
	return p
}

// follow brings the lanes up to date with transitions.
func (p *plan) follow(transitions []Transition) {
	p.transitions = append(p.transitions, transitions...)
	for _, t := range transitions {
		l := p.byNumber[t.from.Lane]
		l.move(t.from.Stage, t.to)
		if !t.ends() {
			l.keepInView(new(t.result()))
		}
		if t.attempted != nil {
			l.record(*t.attempted, p.now)
		}
	}
}

// finish queues the new deliveries, and gives the free slots to them and to what was found.
func (p *plan) finish(f findings, additions []*entry) {
	p.follow(f.transitions)
	for _, e := range f.waiting {
		l := p.byNumber[e.Lane]
		l.candidates = append(l.candidates, e)
	}
	for _, l := range p.lanes {
		l.advanceFronts()
	}
	for _, e := range f.nextInOrder {
		p.byNumber[e.Lane].offer(e)
	}
	p.add(additions, f)
	p.admit(f.inFlight)
}

// add queues new deliveries. Only the first delivery of an ordering key is a candidate, so
// admission never has to read past blocked ones.
func (p *plan) add(additions []*entry, f findings) {
	p.inserts = make([]*entry, 0, len(additions))
	takenNow := make(map[laneKey]bool)
	for _, e := range additions {
		l, key := p.byNumber[e.Lane], keyOf(&e.Delivery)
		if l == nil {
			continue
		}
		if l.paused() {
			if e.Trigger == webhook.TriggerPublish {
				p.missed = append(p.missed, e)
			}
			continue
		}
		p.inserts = append(p.inserts, e)
		e.eventInFlight = f.eventsInFlight[pairOf(&e.Delivery)]
		if key.key == "" {
			l.offer(e)
			continue
		}
		if takenNow[key] || f.takenKeys[key] || !p.overtake(l, f.firstOfKey[key], e) {
			l.setStage(e, store.Blocked)
		} else {
			l.offer(e)
		}
		takenNow[key] = true
	}
}

// overtake puts a recovered delivery ahead of the first stored one with its ordering key,
// unless that one's event came earlier. It reports whether the recovered one may go now.
func (p *plan) overtake(l *lane, first, recovered *entry) bool {
	switch {
	case first == nil:
		return true
	case first.Stage == store.Blocked, CompareTurns(first.Delivery, recovered.Delivery) < 0:
		return false
	case first.Stage == store.Admitted:
		first.Overtaken = true // It gives way when its attempt ends.
	default:
		l.candidates = slices.DeleteFunc(l.candidates, func(e *entry) bool { return e.ID == first.ID })
		l.setStage(first, store.Blocked)
	}
	p.advances = append(p.advances, first)
	return first.Stage == store.Blocked
}

// CompareTurns orders the deliveries of one ordering key. Those that are added together must be in this order.
func CompareTurns(a, b Delivery) int {
	return cmp.Or(cmp.Compare(a.Position, b.Position), a.EventID.Compare(b.EventID))
}
