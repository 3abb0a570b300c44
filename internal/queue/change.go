package queue

import (
	"slices"
	"time"

	"github.com/redial-webhooks/redial/internal/policy"
	"github.com/redial-webhooks/redial/internal/queue/internal/queuedb"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A Delivery is a row of the queue: a delivery that has not ended.
type Delivery = queuedb.Queued

// NewDelivery returns a delivery that can be added to the queue. It is due at once.
func NewDelivery(lane int32, eventID store.ID, eventType string, trigger webhook.Trigger, now time.Time) Delivery {
	return Delivery{ID: store.NewID(now), Lane: lane, EventID: eventID, EventType: eventType, Trigger: trigger, DueAt: now}
}

// waitingStage returns the stage in which a delivery waits for a slot.
func waitingStage(d *Delivery) store.Stage {
	switch {
	case d.AttemptCount > 0:
		return store.Retrying
	case d.Trigger == webhook.TriggerReplay:
		return store.Replaying
	}
	return store.Waiting
}

// changes is what a commit is asked to do. It does them in the order of the fields.
type changes struct {
	edits        []edit
	transitions  []Transition
	publications []*Publication
	additions    []Delivery // Of events that are already stored.
	pulls        []pull
}

// lanes returns the numbers of the lanes that the changes touch.
func (c changes) lanes() []int32 {
	lanes := make([]int32, 0, len(c.edits)+len(c.transitions)+len(c.publications)+len(c.additions))
	for _, e := range c.edits {
		lanes = append(lanes, e.lane)
	}
	for i := range c.transitions {
		lanes = append(lanes, c.transitions[i].from.Lane)
	}
	for _, p := range c.publications {
		lanes = p.appendLanes(lanes)
	}
	for i := range c.additions {
		lanes = append(lanes, c.additions[i].Lane)
	}
	for _, p := range c.pulls {
		lanes = append(lanes, p.lane)
	}
	slices.Sort(lanes)
	return slices.Compact(lanes)
}

// An edit changes a lane itself, and not its deliveries.
type edit struct {
	lane  int32
	apply func(l *lane, now time.Time)
}

// A Transition ends a delivery, or makes it wait. Apart from admission, it is the only way
// in which a delivery changes its stage.
//
// It is made only if the delivery still has the stage, the lease and the attempt count that
// the caller saw. So a job may run twice, and yet no result counts twice and no slot is lost.
type Transition struct {
	from      *Delivery
	to        store.Stage
	decision  webhook.Decision
	attempted *policy.Attempted // The attempt that led to it, if one did.

	// Once it is made, these hold what only the delivery's row could tell.
	position                     int64
	overtaken, withdrawn, erased bool
}

// Finish ends a delivery without an attempt.
func Finish(d Delivery, decision webhook.Decision) Transition {
	return Transition{from: &d, to: store.Ended, decision: decision}
}

// ending returns a function that ends deliveries with the given status and reason.
func ending(status webhook.DeliveryStatus, reason webhook.EndReason) func(Delivery) Transition {
	return func(d Delivery) Transition { return Finish(d, webhook.Decision{Status: status, Reason: reason}) }
}

// Requeue makes a delivery wait for a slot from its DueAt on. It loses any slot that it has.
func Requeue(d Delivery) Transition {
	return Transition{from: &d, to: waitingStage(&d), decision: webhook.Decision{Status: webhook.Pending, RetryAt: d.DueAt}}
}

// AfterAttempt logs an attempt, and ends its delivery or makes it wait for its retry.
func AfterAttempt(d Delivery, attempted policy.Attempted, decision webhook.Decision) Transition {
	decision.RetryAt = decision.RetryAt.Truncate(time.Microsecond) // A wake-up's time must be the same when it is read back.
	attempted.Final = decision.Status != webhook.Pending
	t := Transition{from: &d, to: store.Retrying, decision: decision, attempted: &attempted}
	if attempted.Final {
		t.to = store.Ended
	}
	return t
}

// Attempt returns the attempt that led to the transition and what was decided, if there was one.
func (t Transition) Attempt() (webhook.Attempt, webhook.Decision, bool) {
	if t.attempted == nil {
		return webhook.Attempt{}, webhook.Decision{}, false
	}
	return t.attempted.Attempt, t.decision, true
}

func (t Transition) attemptCount() int32 {
	if t.attempted != nil {
		return t.attempted.Attempt.Number
	}
	return t.from.AttemptCount
}

// result returns the delivery as a transition that does not end it leaves it.
func (t Transition) result() Delivery {
	d := *t.from
	d.Stage, d.LeaseID, d.AttemptCount, d.DueAt = t.to, 0, t.attemptCount(), t.decision.RetryAt
	return d
}

func (t Transition) ends() bool { return t.to == store.Ended }

func (t Transition) hasFailedAttempt() bool {
	return t.attempted != nil && !t.attempted.Attempt.Succeeded()
}

// leavesOwed reports whether the transition is its delivery's first failure, or its expiry.
func (t Transition) leavesOwed() bool {
	return t.from.AttemptCount == 0 && (t.hasFailedAttempt() || t.decision.Status == webhook.Failed)
}

// makesUp reports whether the transition acknowledges an event that the webhook may be owed.
// The usual success, at the first attempt, has nothing to make up for.
func (t Transition) makesUp() bool {
	return t.decision.Status == webhook.Delivered && (t.from.AttemptCount > 0 || t.from.Trigger != webhook.TriggerPublish)
}

// freesKey reports whether the transition lets another delivery with its ordering key go.
func (t Transition) freesKey() bool {
	return t.from.OrderingKey != "" && t.from.Stage != store.Blocked && (t.ends() || t.overtaken)
}
