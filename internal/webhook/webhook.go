package webhook

import "time"

// DefaultMaxInFlight is how many requests a webhook is sent at once, at most,
// unless it says otherwise.
const DefaultMaxInFlight = 32

// Mask stands for a header's value or a URL's password wherever one is read.
const Mask = "********"

// A BodyFormat says what a request's body holds.
type BodyFormat string

// The body formats.
const (
	FormatEnvelope BodyFormat = "envelope" // The type, the timestamp and the data.
	FormatData     BodyFormat = "data"     // The data alone.
)

// A Webhook is an endpoint that receives an organization's events. It holds
// nothing secret: see [Credentials].
type Webhook struct {
	ID             string
	OrganizationID string
	URL            string // With any password replaced by [Mask].
	Description    string
	Events         []string // Subscriptions; see [SubscriptionsTo].
	Filter         string
	Ordered        bool
	HeaderNames    []string
	BodyFormat     BodyFormat
	Policy         string
	CreatedAt      time.Time
	UpdatedAt      time.Time
	MaxInFlight    int32
	RateLimit      float64
	Status         Status
	PauseReason    PauseReason
	PausedAt       *time.Time
	FailingSince   *time.Time
	LastSuccessAt  *time.Time
}
