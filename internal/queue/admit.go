package queue

import (
	"slices"
	"time"

	"github.com/redial-webhooks/redial/internal/store"
)

// organizationCap is how many requests one organization may have in flight, so that many
// hanging webhooks cannot do what one cannot. It is soft: it rests on a recent count that
// was read without a lock, and every webhook may always have one request.
const organizationCap = 256

// countFreeSlots works out how many deliveries the lane could admit now, and how many of
// each stage admission must read to choose them.
func (l *lane) countFreeSlots(now time.Time) {
	l.free = l.bucket.Allows(l.room(), now)
	if l.row.Pull {
		l.free = min(l.free, l.demand)
	}
	if l.free == 0 {
		return
	}
	wanted := int64(l.free + l.lookFurther)
	l.waiting.toRead = min(l.waiting.count, wanted)
	l.replaying.toRead = min(l.replaying.count, wanted-l.waiting.toRead)
	if l.hasRetryDue(now) {
		l.retrying.toRead = min(l.retrying.count, wanted+1) // One more shows when the next is due.
	}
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

// admit gives the lanes' free slots to their candidates. A delivery that waits has no job,
// so neither a backlog nor any number of retries costs other webhooks anything.
//
// Nothing polls for those deliveries. A lane that has some, and is not paused, always has an
// attempt in flight or a wake-up due, and either of those comes through here. The deliveries
// of a pull webhook wait for a pull instead.
func (p *plan) admit(inFlightBefore map[string]int32) {
	gained := make(map[string]int32)
	for _, l := range p.lanes {
		gained[l.row.OrganizationID] += l.requestsGained()
	}
	for _, l := range p.lanes {
		organization := l.row.OrganizationID
		slots, before := l.free, l.requestsGained()
		if !l.row.Pull {
			headroom := organizationCap - inFlightBefore[organization] - gained[organization]
			slots = min(slots, max(headroom, 1-l.inFlight, 0))
		}
		p.fill(l, slots)
		gained[organization] += l.requestsGained() - before

		if at := l.nextLook(p.now); !at.IsZero() && (l.wakeAt.IsZero() || at.Before(l.wakeAt)) {
			l.wakeAt = at
			p.wakes = append(p.wakes, l)
		}
	}
}

// nextLook returns when time alone will let the lane admit a delivery, or the zero time.
func (l *lane) nextLook(now time.Time) time.Time {
	switch {
	case l.room() == 0:
	case l.due(now) > 0 && l.bucket.Allows(1, now) == 0:
		return l.bucket.NextAt()
	case l.retrying.count > 0 && !l.hasRetryDue(now):
		return l.retrying.front.due
	}
	return time.Time{}
}

// requestsGained returns what the plan has so far added to the requests that the lane's
// organization has in flight. A pulled delivery is no request, and costs a node nothing.
func (l *lane) requestsGained() int32 {
	if l.row.Pull {
		return 0
	}
	return l.inFlight - l.row.InFlight
}

// byPriority puts replays' deliveries last, and otherwise the longest due first.
func byPriority(a, b *entry) int {
	if aLast, bLast := a.Stage == store.Replaying, b.Stage == store.Replaying; aLast != bLast {
		if aLast {
			return 1
		}
		return -1
	}
	return place{a.DueAt, a.ID}.compare(place{b.DueAt, b.ID})
}

// fill admits up to slots of a lane's candidates, and leaves the others waiting.
func (p *plan) fill(l *lane, slots int32) {
	slices.SortFunc(l.candidates, byPriority)
	var events []store.ID // Those admitted so far. There are at most max_in_flight.
	for _, e := range l.candidates {
		switch {
		case len(events) == int(slots):
		case e.Stage == store.Retrying && e.DueAt.After(p.now):
		case e.eventInFlight || slices.Contains(events, e.EventID): // One event is never in flight twice to one webhook.
		case l.row.Pull && !p.give(l, e):
		default:
			events = append(events, e.EventID)
			l.setStage(e, store.Admitted)
		}
		l.keepInView(&e.Delivery)
		if e.stored != "" && e.stored != e.Stage {
			p.advances = append(p.advances, e)
		}
	}
	if len(events) > 0 {
		l.bucket = l.bucket.Take(int32(len(events)), p.now)
	}
}
