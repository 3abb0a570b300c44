package webhook

import "time"

// A FailureReason says why an attempt failed.
type FailureReason string

// The ways in which an attempt fails.
const (
	FailureHTTPStatus      FailureReason = "http_status"
	FailureConnectTimeout  FailureReason = "connect_timeout"
	FailureResponseTimeout FailureReason = "response_timeout"
	FailureDNS             FailureReason = "dns"
	FailureConnection      FailureReason = "connection"
	FailureTLS             FailureReason = "tls"
	FailureBlockedAddress  FailureReason = "blocked_address"
)

// An Attempt is one HTTP request to a webhook, and what came of it.
type Attempt struct {
	ID          string
	DeliveryID  string
	WebhookID   string
	EventID     string
	EventType   string
	Number      int32 // Within its delivery, from 1.
	Trigger     Trigger
	URL         string // With any password masked.
	AttemptedAt time.Time
	Outcome
}

// An Outcome is what came of a request.
type Outcome struct {
	StatusCode int32 // Zero if there was no answer.
	Headers    map[string]string
	Body       []byte // An excerpt, which need not be text.
	RetryAfter string // The answer's Retry-After header.
	Duration   time.Duration
	Failure    FailureReason // Empty on success.
	Error      string
}

// Succeeded reports whether the receiver acknowledged the request.
func (o Outcome) Succeeded() bool { return o.Failure == "" }

// TimedOut reports whether the request used up one of its timeouts.
func (o Outcome) TimedOut() bool {
	return o.Failure == FailureConnectTimeout || o.Failure == FailureResponseTimeout
}

// Status returns [Delivered] or [Failed].
func (o Outcome) Status() DeliveryStatus {
	if o.Succeeded() {
		return Delivered
	}
	return Failed
}
