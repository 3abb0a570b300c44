package webhook

import "time"

// An Hour sums up a webhook's attempts that began in one hour.
type Hour struct {
	Start      time.Time
	Delivered  int32
	Failed     int32
	DurationMs int64 // Of all of them together.
}

// Count adds an attempt.
func (h *Hour) Count(o Outcome) {
	if o.Succeeded() {
		h.Delivered++
	} else {
		h.Failed++
	}
	h.DurationMs += o.Duration.Milliseconds()
}

// A Limit is what keeps a webhook's due deliveries waiting.
type Limit string

// The limits.
const (
	LimitHold     Limit = "hold"
	LimitWindow   Limit = "window"
	LimitRate     Limit = "rate"
	LimitOrdering Limit = "ordering"
	LimitPause    Limit = "pause"
	LimitConsumer Limit = "consumer" // Of a pull webhook: it has not asked for them.
)

// A BacklogState chooses the webhooks in a list of backlogs. The API names the states.
type BacklogState string

// A Backlog describes a webhook that has pending deliveries, or is failing or paused.
type Backlog struct {
	Rank, Total int64 // Its place in the list, from 1, and the list's length.

	WebhookID        string
	OrganizationID   string
	OrganizationName string
	Kind             Kind
	URL              string
	Description      string
	Health           Health
	PausedBy         string

	Pending     int64
	OldestDueAt time.Time // Zero if none is kept waiting.
	LimitedBy   Limit
}

// A Load is the work that all nodes together have before them.
type Load struct {
	Pending     int64
	InFlight    int64
	Outbox      int64
	OutboxAge   time.Duration // How long the outbox's first event has waited.
	OldestDueAt time.Time     // Among webhooks that are neither paused nor held; zero if none is kept waiting.
	Webhooks    map[Status]int64

	HoldOnAll, HoldsOnOrganizations Holds
}

// A Count is a number of events at one webhook.
type Count struct {
	OrganizationID, WebhookID string
	Events                    int
}
