package webhook

import (
	"fmt"
	"net/http"
	"strings"
	"time"
)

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
	FailureAuthentication  FailureReason = "authentication" // No token could be had, or a broker refused the credentials.
	FailureTransform       FailureReason = "transform"      // The webhook's transform gave no body, so nothing was sent.
	FailureDestination     FailureReason = "destination"    // A broker did not take the message.
	FailureConsumer        FailureReason = "consumer"       // A consumer pulled the message, and reported a failure.
	FailureLeaseExpired    FailureReason = "lease_expired"  // A consumer pulled the message, and did not settle it in time.

	// FailureOwnTrouble tells [Unanswered] that Redial itself could not connect. No outcome has it.
	FailureOwnTrouble FailureReason = "own_trouble"
)

// MeansNoToken reports whether a webhook of a kind that failed for this reason got no OAuth2 token.
// That may be the token server's fault, and not that of the credentials.
func (r FailureReason) MeansNoToken(kind Kind) bool {
	return r == FailureAuthentication && kind == KindHTTP
}

// An Attempt is one try to send an event to a webhook, and what came of it.
type Attempt struct {
	ID          string
	DeliveryID  string
	WebhookID   string
	EventID     string
	EventType   string
	Number      int32 // Within its delivery, from 1.
	Trigger     Trigger
	URL         string // With any password or secret path masked.
	AttemptedAt time.Time
	Outcome
}

// Pulled reports whether the attempt is a pull webhook's.
func (a Attempt) Pulled() bool { return a.URL == string(KindPull) }

// WithoutAnswer returns the attempt as it is logged once its event has been erased.
func (a Attempt) WithoutAnswer() Attempt {
	a.Error, a.Headers, a.Body, a.BodyTruncated, a.HeadersTruncated = "", nil, nil, false, false
	return a
}

// A Class says what an outcome means, in terms that every kind of destination shares.
type Class string

// The classes of outcome.
const (
	ClassAccepted  Class = "accepted"  // The destination has the message.
	ClassRetry     Class = "retry"     // The same message may get through later.
	ClassThrottled Class = "throttled" // The destination is overloaded, and needs time.
	ClassRejected  Class = "rejected"  // The same message would be refused again.
	ClassUnsent    Class = "unsent"    // Redial itself could not connect, which says nothing of the destination.
)

// A Directive is what a receiver asks of its sender in an answer's [DirectiveHeader]. The
// convention is Svix's, so only a webhook with the svix signature obeys it.
type Directive string

// DirectiveHeader is the header that holds a [Directive].
const DirectiveHeader = "Webhook-Delivery"

// The directives.
const (
	DirectiveAbort   Directive = "abort-message" // Do not retry this delivery.
	DirectiveDisable Directive = "disable"       // Pause the webhook.
)

// MaxExcerptBytes is how much of an answer's body is read and kept.
const MaxExcerptBytes = 4 << 10

// An Outcome is what came of sending a message.
type Outcome struct {
	Class    Class         // It is not logged, so it is empty in an attempt that was read back.
	Failure  FailureReason // Empty on success.
	Error    string
	Duration time.Duration

	// The details of an HTTP answer. All are zero if there was none, except that Kafka's
	// receipt is in Body.
	StatusCode int32
	Headers    map[string]string
	Body       []byte    // An excerpt, which need not be text.
	RetryAfter string    // The answer's Retry-After header.
	Directive  Directive // Empty unless the webhook obeys directives. Like Class, it is not logged.

	BodyTruncated    bool // Reading stopped before the body was seen to end.
	HeadersTruncated bool // Some headers did not fit.
}

// Answered returns the outcome of an answer with the given HTTP status.
func Answered(status int32) Outcome {
	if status/100 == 2 {
		return Outcome{Class: ClassAccepted, StatusCode: status}
	}
	o := Outcome{Class: ClassRejected, Failure: FailureHTTPStatus, StatusCode: status}
	o.Error = strings.TrimSpace(fmt.Sprintf("the receiver answered %d %s", status, http.StatusText(int(status))))
	switch {
	case status == http.StatusTooManyRequests:
		o.Class = ClassThrottled
	case status/100 == 5, status == http.StatusRequestTimeout, status == http.StatusConflict, status == http.StatusTooEarly:
		o.Class = ClassRetry
	case status/100 == 3:
		o.Error += "; redirects are not followed, so give the webhook the final URL"
	}
	return o
}

// Unanswered returns the outcome of a timeout or a network error.
func Unanswered(reason FailureReason, text string) Outcome {
	if reason == FailureOwnTrouble {
		return Outcome{Class: ClassUnsent, Failure: FailureConnection, Error: text}
	}
	class := ClassRetry
	if reason == FailureConnectTimeout || reason == FailureResponseTimeout {
		class = ClassThrottled
	}
	return Outcome{Class: class, Failure: reason, Error: text}
}

// ErrorText makes words that quote a destination fit to be an outcome's Error.
func ErrorText(s string) string { return Storable(fmt.Sprintf("%.*s", maxErrorRunes, s)) }

const maxErrorRunes = 400

// Storable makes a destination's bytes fit for a text column.
func Storable(s string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
}

// Succeeded reports whether the destination acknowledged the message.
func (o Outcome) Succeeded() bool { return o.Failure == "" }

// ShouldNarrowWindow reports whether the destination should be sent fewer messages at
// once: it is throttled, it gave no answer, or its gateway got no answer from it.
func (o Outcome) ShouldNarrowWindow() bool {
	unreachable := o.StatusCode == 0 || o.StatusCode == http.StatusBadGateway || o.StatusCode == http.StatusGatewayTimeout
	return o.Class == ClassThrottled || o.Class == ClassRetry && unreachable
}

// Status returns [Delivered] or [Failed].
func (o Outcome) Status() DeliveryStatus {
	if o.Succeeded() {
		return Delivered
	}
	return Failed
}
