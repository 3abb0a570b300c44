package queue

import (
	"time"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/policy"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// changes is what a commit is asked to do. It does them in the order of the fields.
type changes struct {
	edits        []edit
	transitions  []Transition
	publications []*Publication
	additions    []Addition // Of events that are already stored.
	pulls        []pull
}

// webhookIDs returns the lanes that the changes touch.
func (c changes) webhookIDs() []string {
	ids := make([]string, 0, len(c.edits)+len(c.transitions)+len(c.additions))
	for _, e := range c.edits {
		ids = append(ids, e.webhookID)
	}
	for _, t := range c.transitions {
		ids = append(ids, t.from.WebhookID)
	}
	for _, p := range c.publications {
		ids = append(ids, p.webhookIDs()...)
	}
	for _, a := range c.additions {
		ids = append(ids, a.WebhookID)
	}
	for _, p := range c.pulls {
		ids = append(ids, p.webhookID)
	}
	return list.Distinct(ids)
}

// An edit changes a lane itself, and not its deliveries.
type edit struct {
	webhookID string
	apply     func(l *lane, now time.Time)
}

// An Addition is a delivery to add to the queue. A webhook that is paused or deleted gets none.
type Addition struct {
	ID        string
	WebhookID string
	Trigger   webhook.Trigger
	ReplayID  string
	// Event needs only its ID and Type, unless it is being published. It is not modified.
	Event *webhook.Event
	// OrderingKey is set if the delivery must wait for the earlier ones with that key.
	OrderingKey string
}

// Delivery returns the addition as it is when it has just been queued.
func (a Addition) Delivery(now time.Time) store.Delivery {
	return store.Delivery{
		ID:            a.ID,
		WebhookID:     a.WebhookID,
		EventID:       a.Event.ID,
		EventType:     a.Event.Type,
		Trigger:       a.Trigger,
		ReplayID:      a.ReplayID,
		OrderingKey:   a.OrderingKey,
		Status:        webhook.Pending,
		Stage:         store.Waiting,
		NextAttemptAt: &now,
		CreatedAt:     now,
	}
}

// A Transition takes a delivery from one stage to another. Apart from admission, it is
// the only way in which a delivery changes.
//
// It is made only if the delivery still has the stage, the lease and the attempt count that
// the caller saw. So a job may run twice, and yet no result counts twice and no slot is lost.
type Transition struct {
	from      store.Delivery
	to        store.Stage
	decision  webhook.Decision
	attempted *policy.Attempted // The attempt that led to it, if one did.
}

// Finish ends a delivery without an attempt.
func Finish(d store.Delivery, decision webhook.Decision) Transition {
	return Transition{from: d, to: store.Finished, decision: decision}
}

// Ending returns a function that ends deliveries with the given status and reason.
func Ending(status webhook.DeliveryStatus, reason webhook.EndReason) func(store.Delivery) Transition {
	return func(d store.Delivery) Transition {
		return Finish(d, webhook.Decision{Status: status, Reason: reason})
	}
}

// Requeue makes a delivery wait for a slot. It loses any slot and any lease that it has.
func Requeue(d store.Delivery) Transition {
	return Transition{from: d, to: store.Waiting, decision: webhook.Decision{Status: webhook.Pending, RetryAt: store.Value(d.NextAttemptAt)}}
}

// AfterAttempt logs an attempt, and ends its delivery or snoozes it until the retry.
func AfterAttempt(d store.Delivery, attempted policy.Attempted, decision webhook.Decision) Transition {
	t := Transition{from: d, to: store.Snoozed, decision: decision, attempted: &attempted}
	attempted.Final = decision.Status != webhook.Pending
	if attempted.Final {
		t.to = store.Finished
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

// makesUp reports whether the transition acknowledges an event that the webhook may have
// failed on or missed. The usual success, at the first attempt, has nothing to make up for.
func (t Transition) makesUp() bool {
	return t.decision.Status == webhook.Delivered && (t.from.AttemptCount > 0 || t.from.Trigger != webhook.TriggerPublish)
}

// freesKey reports whether the transition lets the next delivery with its ordering key go.
func (t Transition) freesKey() bool {
	return t.to == store.Finished && t.from.OrderingKey != "" && t.from.Stage != store.Blocked
}
