package sdk

import (
	"errors"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
)

// The refusals that a program would branch on, for use with [errors.Is].
var (
	ErrEventInvalid               = errors.New("EventInvalid")
	ErrEventWithdrawn             = errors.New("EventWithdrawn")
	ErrIdempotencyKeyReused       = errors.New("IdempotencyKeyReused")
	ErrRequestIDReused            = errors.New("RequestIdReused")
	ErrSendingHeld                = errors.New("SendingHeld")
	ErrWebhookChanged             = errors.New("WebhookChanged")
	ErrWebhookPaused              = errors.New("WebhookPaused")
	ErrWebhookReplayQuotaExceeded = errors.New("WebhookReplayQuotaExceeded")
	ErrWebhookTooManySecrets      = errors.New("WebhookTooManySecrets")
)

var reasons = []error{
	ErrEventInvalid, ErrEventWithdrawn, ErrIdempotencyKeyReused, ErrRequestIDReused, ErrSendingHeld,
	ErrWebhookChanged, ErrWebhookPaused, ErrWebhookReplayQuotaExceeded, ErrWebhookTooManySecrets,
}

// An Error is a call that failed. It wraps the [*connect.Error], so [connect.CodeOf]
// works on it, and the variable that stands for its reason, such as [ErrWebhookPaused].
type Error struct {
	Code       connect.Code
	Reason     string        // Such as "WebhookPaused". Most errors have none; expect new ones.
	Message    string        // The cause and the way out, for people.
	RetryAfter time.Duration // How long the server asks the caller to wait, or 0.

	causes []error
}

func (e *Error) Error() string { return e.Code.String() + ": " + e.Message }

// Unwrap serves [errors.Is] and [errors.As].
func (e *Error) Unwrap() []error { return e.causes }

func newError(failure *connect.Error) *Error {
	e := &Error{Code: failure.Code(), Message: failure.Message(), causes: []error{failure}}
	for _, detail := range failure.Details() {
		value, _ := detail.Value() // A newer server may add details of types that are unknown here.
		switch value := value.(type) {
		case *errdetails.ErrorInfo:
			e.Reason = value.GetReason()
		case *errdetails.RetryInfo:
			e.RetryAfter = value.GetRetryDelay().AsDuration()
		}
	}
	for _, reason := range reasons {
		if reason.Error() == e.Reason {
			e.causes = append(e.causes, reason)
		}
	}
	return e
}
