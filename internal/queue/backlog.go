package queue

import (
	"cmp"
	"time"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/store"
)

// A backlog is a lane's deliveries in one of the stages that wait for a slot.
type backlog struct {
	count int64
	// None of them is ahead of the front. Admission reads from there, and not through the
	// dead index entries that earlier deliveries leave until a vacuum.
	front  place
	toRead int64 // How many the commit reads.
}

// A place orders the deliveries of one stage. Retries go by their due time, and the others by id alone.
type place struct {
	due time.Time
	id  store.ID
}

// pastAll is the front of a backlog that is empty.
var pastAll = place{time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC), store.MaxID}

func (p place) compare(other place) int {
	return cmp.Or(p.due.Compare(other.due), p.id.Compare(other.id))
}

func placeOf(d *Delivery) place {
	if d.Stage == store.Retrying {
		return place{d.DueAt, d.ID}
	}
	return place{id: d.ID}
}

func newBacklog(count int64, front place) backlog {
	if count == 0 {
		return backlog{front: pastAll}
	}
	return backlog{count: count, front: front}
}

// backlog returns nil for a stage that does not wait for a slot.
func (l *lane) backlog(stage store.Stage) *backlog {
	switch stage {
	case store.Waiting:
		return &l.waiting
	case store.Replaying:
		return &l.replaying
	case store.Retrying:
		return &l.retrying
	default:
		return nil
	}
}

// hasRetryDue may be true for a retry that has since ended. Admission then corrects the front.
func (l *lane) hasRetryDue(now time.Time) bool {
	return l.retrying.count > 0 && !l.retrying.front.due.After(now)
}

// due returns, at most, how many of the lane's deliveries lack only a slot.
func (l *lane) due(now time.Time) int64 {
	if l.hasRetryDue(now) {
		return l.waiting.count + l.replaying.count + l.retrying.count
	}
	return l.waiting.count + l.replaying.count
}

// count notes that n deliveries have entered a stage or, if n is negative, left it.
func (l *lane) count(stage store.Stage, n int32) {
	if stage == "" || stage == store.Ended {
		return
	}
	l.pending += int64(n)
	if b := l.backlog(stage); b != nil {
		b.count += int64(n)
	} else if stage == store.Admitted {
		l.inFlight += n
	}
}

// move notes that a delivery has gone from one stage to another.
func (l *lane) move(from, to store.Stage) {
	l.count(from, -1)
	l.count(to, 1)
}

func (l *lane) setStage(e *entry, stage store.Stage) {
	l.move(e.Stage, stage)
	e.Stage = stage
}

// offer makes a new or a blocked delivery a candidate for a slot.
func (l *lane) offer(e *entry) {
	l.setStage(e, waitingStage(&e.Delivery))
	l.candidates = append(l.candidates, e)
}

// advanceFronts moves the fronts to the last deliveries that were read, which must so far be
// the only candidates. Any that are not admitted pull the fronts back again.
func (l *lane) advanceFronts() {
	for _, stage := range []store.Stage{store.Waiting, store.Replaying, store.Retrying} {
		b := l.backlog(stage)
		switch read := list.Filter(l.candidates, func(e *entry) bool { return e.Stage == stage }); {
		case int64(len(read)) == b.count:
			b.front = pastAll
		case len(read) > 0:
			b.front = placeOf(&read[len(read)-1].Delivery)
		}
	}
}

// keepInView pulls a front back, if need be, so that admission will see a delivery that waits.
func (l *lane) keepInView(d *Delivery) {
	if b := l.backlog(d.Stage); b != nil && placeOf(d).compare(b.front) < 0 {
		b.front = placeOf(d)
	}
}
