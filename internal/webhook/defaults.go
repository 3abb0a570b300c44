package webhook

import (
	"time"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
)

// A Validation says what becomes of an event that breaks its type's schema.
type Validation string

// The ways of validating.
const (
	ValidationWarn    Validation = "warn"    // It is sent, and its problem is reported.
	ValidationEnforce Validation = "enforce" // It is refused, and so is a type that is not in the catalog.
	ValidationOff     Validation = "off"     // Nothing is checked.
)

// Defaults are the operator's choices for what is made from now on. A webhook or an
// organization copies them as it is created, so a later change does not reach it.
type Defaults struct {
	// Of a new webhook.
	BodyFormat BodyFormat
	Signatures []*redialv1.Signature

	// Of a new organization.
	Retention     time.Duration
	OwedRetention time.Duration // Zero follows the organization's retention; see [OwedRetention].
	Policy        string
	MaxWebhooks   int32

	// Validation is not copied, and holds for every publish.
	Validation Validation
}

// AsDefaultFor returns the format that an organization's new webhooks get when f is the default.
// Those of the [Operator] keep the envelope, since only its type says what a notice is of.
func (f BodyFormat) AsDefaultFor(organizationID string) BodyFormat {
	if organizationID == Operator {
		return FormatEnvelope
	}
	return f
}
