package sdk

import "time"

// An Event is something that happened, to be told to an organization's webhooks.
type Event struct {
	// OrganizationID may be empty if the token is one organization's.
	OrganizationID string
	// Type says what happened, such as "invoice.paid".
	Type string
	// Data is any value that encoding/json can encode; it is not escaped for HTML.
	// A [encoding/json.RawMessage] reaches receivers byte for byte. Nil means {}.
	Data any

	// Timestamp is when it occurred. The default is now.
	Timestamp time.Time
	// Tags are up to 5 labels to find it by, such as "order:123".
	Tags []string
	// Channels are up to 10 parts of the organization that it concerns, such as projects.
	// A webhook with channels gets only the events that share one with it.
	Channels []string
	// IdempotencyKey makes publishing it again harmless: within one organization the
	// same key gives the same event and no second delivery.
	IdempotencyKey string
	// OrderingKey names the thing whose history it is part of. An ordered webhook gets
	// the events of one key one at a time, in order.
	OrderingKey string
}
