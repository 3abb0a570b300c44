package queue

import (
	"bytes"

	"github.com/redial-webhooks/redial/internal/queue/internal/queuedb"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A scopedKey is an idempotency key within its organization.
type scopedKey struct{ organizationID, key string }

// A keyOwner is the event that an idempotency key belongs to.
type keyOwner struct {
	eventID, eventType string
	withdrawn          bool
	deliveryCount      int32  // Zero until the event is committed.
	digest             []byte // See [store.Payload].
	problem            string
}

// keyOwners knows the owners of the idempotency keys that a commit's events have.
type keyOwners map[scopedKey]keyOwner

func newKeyOwners(stored []queuedb.FindEventsByKeyRow) keyOwners {
	owners := make(keyOwners)
	for _, row := range stored {
		if row.Kept {
			owners[scopedKey{row.OrganizationID, row.IdempotencyKey}] = keyOwner{
				eventID: row.ID.As(webhook.EventID), eventType: row.Type, withdrawn: row.Withdrawn, deliveryCount: row.DeliveryCount, digest: row.Digest,
				problem: row.Problem,
			}
		}
	}
	return owners
}

// identify gives each event a receipt with its own id, or with the id that its key already
// stands for. The new keys then have owners, unless it refuses the events.
func (k keyOwners) identify(events []*newEvent, keepInvalid bool) Answer {
	receipts := make([]Receipt, len(events))
	for i, event := range events {
		receipts[i] = Receipt{EventID: event.ID, Problem: event.Problem}
		key := scopedKey{event.OrganizationID, event.IdempotencyKey}
		switch owner, known := k[key]; {
		case !known && event.Invalid && !keepInvalid:
			k.forget(events[:i])
			return Answer{Culprit: i, Refusal: webhook.Errorf(webhook.ErrInvalid, "%s", event.Problem).Because(webhook.ReasonEventInvalid)}
		case key.key == "":
		case !known:
			k[key] = keyOwner{eventID: event.ID, eventType: event.Type, digest: event.Stored.Digest, problem: event.Problem}
		case owner.withdrawn || owner.eventType != event.Type || !bytes.HasPrefix(owner.digest, event.Stored.Digest):
			k.forget(events[:i])
			return Answer{Culprit: i, Refusal: refuseKey(event, owner)}
		default:
			receipts[i] = Receipt{EventID: owner.eventID, DeliveryCount: owner.deliveryCount, Duplicate: true, Problem: owner.problem}
		}
	}
	return Answer{Receipts: receipts}
}

// forget frees the keys that these events have just taken.
func (k keyOwners) forget(events []*newEvent) {
	for _, event := range events {
		key := scopedKey{event.OrganizationID, event.IdempotencyKey}
		if k[key].eventID == event.ID {
			delete(k, key)
		}
	}
}

func refuseKey(event *newEvent, owner keyOwner) *webhook.Error {
	if owner.withdrawn {
		return webhook.Errorf(webhook.ErrWrongState,
			"idempotency_key: %q belongs to event %s, which has been withdrawn; give its correction a new key",
			event.IdempotencyKey, owner.eventID).Because(webhook.ReasonWithdrawn)
	}
	difference := "with another type or other data"
	if event.RequestID != "" {
		difference = "from another request, or " + difference
	}
	return webhook.Errorf(webhook.ErrExists,
		"idempotency_key: %q belongs to an event %s; give a new event a new key",
		event.IdempotencyKey, difference).Because(webhook.ReasonIdempotencyKeyReused)
}
