package policy

import (
	"time"

	"github.com/redial-webhooks/redial/internal/webhook"
)

// startAllowance is how late a retry may start and still count as on time. Without it,
// one that is due at the very end of the max event age would be promised and never made.
const startAllowance = time.Second

// A Standing describes a delivery at the moment when its job is about to attempt it.
type Standing struct {
	Trigger      webhook.Trigger
	AttemptCount int32
	OccurredAt   time.Time // When the event occurred.
	DueAt        time.Time
	ResumedAt    time.Time // When the webhook's latest pause ended.
	ReleasedAt   time.Time // When the operator's latest hold on the webhook ended.

	Held            bool // The operator holds the webhook now.
	Acknowledged    bool // Another delivery of the event to this webhook has succeeded.
	ReplayCancelled bool
	Withdrawn       bool
}

// ShouldSkip says whether something that happened while a delivery waited has
// ended it, so that its attempt must not be made.
func ShouldSkip(p webhook.Policy, t Standing, now time.Time) (webhook.Decision, bool) {
	switch {
	case now.Sub(t.DueAt) <= startAllowance:
		now = t.DueAt
	case t.Held || !t.DueAt.After(t.ReleasedAt):
		// The wait for the operator is not held against a retry, but the wait for a resume is.
		now = latest(t.DueAt, t.ResumedAt)
	}
	switch {
	case t.Withdrawn:
		return webhook.Decision{Status: webhook.Cancelled, Reason: webhook.EndWithdrawn}, true
	case t.ReplayCancelled:
		return webhook.Decision{Status: webhook.Cancelled, Reason: webhook.EndReplayCancelled}, true
	case t.Acknowledged && t.Trigger != webhook.TriggerResend:
		return webhook.Decision{Status: webhook.Cancelled, Reason: webhook.EndSuperseded}, true
	case t.AttemptCount > 0 && tooOld(p, t.OccurredAt, now):
		return failed(webhook.EndExpired), true
	}
	return webhook.Decision{}, false
}
