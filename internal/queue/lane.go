package queue

import (
	"cmp"
	"time"

	"github.com/redial-webhooks/redial/internal/policy"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// initialWindow is how many requests a receiver gets at once until it has shown
// that it can take more. It is all that a receiver that hangs can hold.
const initialWindow = 4

// A lane is a webhook's limits, counts and health, as a plan changes them.
type lane struct {
	row store.Lane // As it was when it was locked.

	limits
	health      webhook.Health
	window      int32 // How many slots it has now. It is at most maxInFlight. A pull webhook's lane has 0.
	inFlight    int32
	held        bool  // By the operator. It is no part of the row.
	free        int32 // How many it could admit, once the transitions are made.
	lookFurther int32 // How many more than that its pulls want read, since some may be passed over.
	waiting     int64
	pending     int64
	// No waiting delivery of a class is ahead of its front. Admission reads from there, and
	// not through the dead index entries that earlier deliveries leave until a vacuum.
	fronts [classes]place
	hour   webhook.Hour // The totals of the latest hour that had attempts.

	notices   []webhook.Notice // Raised by this plan.
	pastHours []webhook.Hour   // Totals of earlier hours, to be added to their table.
}

// limits is the part of a lane that changes only by an edit, or under a rate limit.
type limits struct {
	maxInFlight int32
	bucket      policy.Bucket
	wakeAt      time.Time // When a job will look at the bucket again; zero if none will.
}

func limitsOf(row store.Lane) limits {
	return limits{
		maxInFlight: row.MaxInFlight,
		bucket:      policy.Bucket{Rate: row.RateLimit, Tokens: row.Tokens, At: store.Value(row.RefilledAt)},
		wakeAt:      store.Value(row.WakeAt),
	}
}

// A class is a priority among a lane's waiting deliveries.
type class int

const (
	live class = iota
	replayed
	classes
)

func classOf(trigger webhook.Trigger) class {
	if trigger == webhook.TriggerReplay {
		return replayed
	}
	return live
}

// A place orders the waiting deliveries of one class: the longest due is first.
type place struct {
	due time.Time
	id  string
}

func (p place) compare(other place) int {
	return cmp.Or(p.due.Compare(other.due), cmp.Compare(p.id, other.id))
}

func newLane(row store.Lane) *lane {
	return &lane{
		row:      row,
		limits:   limitsOf(row),
		health:   row.Health(),
		window:   row.WindowSize,
		inFlight: row.InFlight,
		waiting:  row.Waiting,
		pending:  row.Pending,
		fronts:   [classes]place{live: {row.Front, row.FrontID}, replayed: {row.ReplayFront, row.ReplayFrontID}},
		hour:     webhook.Hour{Start: store.Value(row.Hour), Delivered: row.HourDelivered, Failed: row.HourFailed, DurationMs: row.HourDurationMs},
	}
}

func (l *lane) id() string { return l.row.WebhookID }

func (l *lane) paused() bool { return l.health.Status == webhook.Paused }

func (l *lane) becamePaused() bool { return l.paused() && l.row.Status != webhook.Paused }

func (l *lane) setLimits(maxInFlight int32, rate float64, now time.Time) {
	l.maxInFlight = maxInFlight
	if !l.row.Pull {
		l.window = min(max(l.window, initialWindow), maxInFlight)
	}
	if rate != l.bucket.Rate {
		l.bucket, l.wakeAt = l.bucket.WithRate(rate, now), time.Time{}
	}
}

func (l *lane) signal(s policy.Signal, now time.Time) {
	health, notices := policy.Step(l.health, s, now)
	l.health, l.notices = health, append(l.notices, notices...)
}

// count notes that n deliveries have entered a stage or, if n is negative, left it.
func (l *lane) count(stage store.Stage, n int32) {
	switch stage {
	case store.Waiting:
		l.waiting += int64(n)
	case store.Admitted:
		l.inFlight += n
	case store.Blocked, store.Snoozed:
	case store.Finished:
		return
	}
	l.pending += int64(n)
}

// move notes that a delivery has gone from one stage to another.
func (l *lane) move(from, to store.Stage) {
	l.count(from, -1)
	l.count(to, 1)
}

// keepInView pulls a front back, if need be, so that admission will see a waiting delivery.
func (l *lane) keepInView(c class, p place) {
	if p.compare(l.fronts[c]) < 0 {
		l.fronts[c] = p
	}
}

// record draws the lane's conclusions from an attempt.
func (l *lane) record(attempted policy.Attempted, now time.Time) {
	l.tally(attempted.Attempt)
	l.adaptWindow(attempted.Attempt.Outcome)
	l.signal(attempted, now)
}

// tally counts an attempt in the totals of the hour in which it began.
func (l *lane) tally(a webhook.Attempt) {
	hour := webhook.Hour{Start: a.AttemptedAt.Truncate(time.Hour)}
	if hour.Start.Equal(l.hour.Start) {
		l.hour.Count(a.Outcome)
		return
	}
	// The lane keeps the later of the two hours, and the other goes to the table.
	hour.Count(a.Outcome)
	if hour.Start.After(l.hour.Start) {
		l.hour, hour = hour, l.hour
	}
	if !hour.Start.IsZero() {
		l.pastHours = append(l.pastHours, hour)
	}
}

// adaptWindow widens the window for a receiver that keeps up with a full one, and
// narrows it again for a receiver that is overwhelmed.
func (l *lane) adaptWindow(o webhook.Outcome) {
	wasFull := l.row.InFlight >= l.row.WindowSize
	switch {
	case l.row.Pull:
	case o.Succeeded() && wasFull && l.window < l.maxInFlight:
		l.window++
	case o.ShouldNarrowWindow() && l.window > initialWindow:
		l.window--
	}
}
