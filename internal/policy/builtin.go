package policy

import (
	"time"

	"github.com/redial-webhooks/redial/internal/webhook"
)

// Standard is the default policy. It is patient: it retries any failure for more
// than a day, and backs off when the receiver asks.
func Standard() webhook.Policy {
	return webhook.Policy{
		Name: "standard",
		RetryDelays: []time.Duration{
			5 * time.Second, 5 * time.Minute, 30 * time.Minute,
			2 * time.Hour, 5 * time.Hour, 10 * time.Hour, 10 * time.Hour,
		},
		Jitter:          0.2,
		ConnectTimeout:  5 * time.Second,
		ResponseTimeout: 15 * time.Second,
		ThrottleDelay:   time.Minute,
		MaxRetryAfter:   24 * time.Hour,
		PauseRules:      []webhook.PauseRule{{FailingFor: 120 * time.Hour}},
		NotifyDegraded:  true,
	}
}

// Strict is the policy for events that go stale. It retries only the failures
// that may pass, and gives up on a receiver sooner.
func Strict() webhook.Policy {
	return webhook.Policy{
		Name: "strict",
		RetryDelays: []time.Duration{
			30 * time.Second, 2 * time.Minute, 8 * time.Minute, 32 * time.Minute,
			128 * time.Minute, 6 * time.Hour, 6 * time.Hour,
		},
		Jitter:          0.5,
		MaxEventAge:     24 * time.Hour,
		RetryStatuses:   []string{"408", "409", "425", "429", "5xx"},
		ConnectTimeout:  5 * time.Second,
		ResponseTimeout: 10 * time.Second,
		PauseRules: []webhook.PauseRule{
			{FailedDeliveries: 20},
			{FailedDeliveries: 5, SinceSuccess: 72 * time.Hour},
		},
	}
}

// BuiltIn returns the built-in policy of the given name, if there is one.
func BuiltIn(name string) (webhook.Policy, bool) {
	switch name {
	case "standard":
		return Standard(), true
	case "strict":
		return Strict(), true
	}
	return webhook.Policy{}, false
}

// Resolve returns the policy that a stored row stands for. The row of a built-in
// policy holds only its name.
func Resolve(name string, stored *webhook.Policy) webhook.Policy {
	if stored != nil {
		return *stored
	}
	p, _ := BuiltIn(name)
	return p
}
