package webhook

import "time"

// A Policy says how a webhook is retried and when it is paused. A zero field
// means none. Its JSON form is stored, so its names must not change.
type Policy struct {
	Name            string          `json:"name"`
	RetryDelays     []time.Duration `json:"retry_delays_ns,omitempty"`
	Jitter          float64         `json:"jitter,omitempty"`
	MaxEventAge     time.Duration   `json:"max_event_age_ns,omitempty"`
	RetryStatuses   []string        `json:"retry_statuses,omitempty"` // Such as "429" and "5xx". Empty means all.
	ConnectTimeout  time.Duration   `json:"connect_timeout_ns"`
	ResponseTimeout time.Duration   `json:"response_timeout_ns"`
	ThrottleDelay   time.Duration   `json:"throttle_delay_ns,omitempty"`
	MaxRetryAfter   time.Duration   `json:"max_retry_after_ns,omitempty"`
	PauseRules      []PauseRule     `json:"pause_rules,omitempty"`
	NotifyDegraded  bool            `json:"notify_degraded,omitempty"`
	NotifyAfter     time.Duration   `json:"notify_after_ns,omitempty"`
}

// A PauseRule is met when all the conditions that it sets are.
type PauseRule struct {
	FailingFor       time.Duration `json:"failing_for_ns,omitempty"`
	FailedDeliveries int32         `json:"failed_deliveries,omitempty"`
	SinceSuccess     time.Duration `json:"since_success_ns,omitempty"`
}
