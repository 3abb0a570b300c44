package queue

import (
	"cmp"
	"slices"

	"github.com/redial-webhooks/redial/internal/store"
)

// organizationCap is how many requests one organization may have in flight, so that many
// hanging webhooks cannot do what one cannot. It is soft: it rests on a recent count that
// was read without a lock, and every webhook may always have one request.
const organizationCap = 256

// admit gives the lanes' free slots to their candidates. A waiting delivery has no job, so
// a backlog costs other webhooks nothing.
//
// Nothing polls for waiting deliveries. A lane that has some, and is not paused, always
// has an attempt in flight or a wake-up due, and either of those comes through here. The
// deliveries of a pull webhook wait for a pull instead.
func (p *plan) admit(inFlightBefore map[string]int32) {
	inFlight := make(map[string]int32)
	for _, l := range p.lanes {
		inFlight[l.row.OrganizationID] += l.requestsGained()
	}
	for _, l := range p.lanes {
		organization := l.row.OrganizationID
		headroom := organizationCap - inFlightBefore[organization] - inFlight[organization]
		slots, before := l.free, l.requestsGained()
		if !l.row.Pull {
			slots = min(slots, max(headroom, 1-l.inFlight, 0))
		}
		p.fill(l, slots)
		inFlight[organization] += l.requestsGained() - before

		if l.waiting > 0 && l.room() > 0 && l.bucket.Allows(1, p.now) == 0 && l.wakeAt.IsZero() {
			l.wakeAt = l.bucket.NextAt()
			p.wakes = append(p.wakes, l)
		}
	}
}

// freeSlots returns how many deliveries a lane could admit now.
func (p *plan) freeSlots(l *lane) int32 {
	free := l.bucket.Allows(l.room(), p.now)
	if l.row.Pull {
		return min(free, p.demand(l))
	}
	return free
}

// room returns how many more deliveries the lane's window has room for.
func (l *lane) room() int32 {
	switch {
	case l.paused() || l.held:
		return 0
	case l.row.Pull:
		return max(l.maxInFlight-l.inFlight, 0) // Its consumers set their own pace.
	}
	return max(l.window-l.inFlight, 0)
}

// toRead returns how many of the lane's waiting deliveries admission must read.
func (l *lane) toRead() int32 {
	if l.free == 0 {
		return 0
	}
	return int32(min(int64(l.free+l.lookFurther), l.waiting))
}

// requestsGained returns what the plan has so far added to the requests that the lane's
// organization has in flight. A pulled delivery is no request, and costs a node nothing.
func (l *lane) requestsGained() int32 {
	if l.row.Pull {
		return 0
	}
	return l.inFlight - l.row.InFlight
}

// fill admits up to slots of a lane's candidates, and leaves the others waiting. One event
// is never in flight twice to one webhook, and a pull's bytes are bounded.
func (p *plan) fill(l *lane, slots int32) {
	var admitted int32
	candidates := p.candidates[l.id()]
	slices.SortFunc(candidates, func(a, b candidate) int { return cmp.Or(cmp.Compare(a.class, b.class), a.compare(b.place)) })
	// The waiting deliveries that were not read are all behind the last one that was.
	for _, c := range candidates {
		if c.stored == store.Waiting {
			l.fronts[c.class] = c.place
		}
	}

	var events []string // Those admitted so far. There are at most max_in_flight.
	for _, c := range candidates {
		switch {
		case admitted == slots:
		case c.eventInFlight || slices.Contains(events, c.eventID):
		case l.row.Pull && !p.give(l, c):
		default:
			admitted, events = admitted+1, append(events, c.eventID)
			l.move(store.Waiting, store.Admitted)
			p.setStage(c, store.Admitted)
			continue
		}
		l.keepInView(c.class, c.place)
		p.setStage(c, store.Waiting)
	}
	if admitted > 0 {
		l.bucket = l.bucket.Take(admitted, p.now)
	}
}

// setStage writes a candidate once, in the stage in which the commit leaves it.
func (p *plan) setStage(c candidate, stage store.Stage) {
	switch c.stored {
	case "":
		p.inserts[c.insert].stage = stage
	case stage:
	default:
		p.advances = append(p.advances, advance{c.id, stage})
	}
}
