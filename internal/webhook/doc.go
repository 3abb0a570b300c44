// Package webhook holds the words that the rest of Redial speaks: organizations,
// webhooks, events, deliveries, attempts, replays, policies and their errors.
// It does no I/O and imports nothing else of Redial's.
//
// An [Event] makes one [Delivery] for each subscribed [Webhook], and a delivery
// makes one [Attempt] or more, as its [Policy] says.
package webhook
