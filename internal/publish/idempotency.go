package publish

import (
	"bytes"
	"context"
	"crypto/sha256"
	"time"

	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/store/pg"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A scopedKey is an idempotency key within its organization.
type scopedKey struct{ organizationID, key string }

// A keyOwner is the event that an idempotency key belongs to.
type keyOwner struct {
	eventID, eventType string
	withdrawn          bool
	deliveryCount      int32 // Zero until the event is committed.

	// A stored event is known by the digest of its data, and one of this commit by the data.
	digest, data []byte
}

func (o keyOwner) matches(event webhook.Event) bool {
	if o.digest == nil {
		return o.eventType == event.Type && bytes.Equal(o.data, event.Data)
	}
	return o.eventType == event.Type && [sha256.Size]byte(o.digest) == sha256.Sum256(event.Data)
}

// keyOwners knows the owners of the idempotency keys that a commit's events have.
type keyOwners struct {
	owners map[scopedKey]keyOwner
	// A key is free once its event has left retention, even if the event is not yet swept.
	expiredEventIDs []string
}

// read adds the lookup of the keys to a trip.
func (k *keyOwners) read(ctx context.Context, trip *pg.Trip, group []*publication, now time.Time) {
	wanted := store.FindEventsByKeyParams{Now: now}
	for _, p := range group {
		for _, event := range p.events {
			if event.IdempotencyKey != "" {
				wanted.OrganizationID = append(wanted.OrganizationID, event.OrganizationID)
				wanted.IdempotencyKey = append(wanted.IdempotencyKey, event.IdempotencyKey)
			}
		}
	}
	if len(wanted.IdempotencyKey) == 0 {
		return
	}
	k.owners = make(map[scopedKey]keyOwner, len(wanted.IdempotencyKey))
	trip.Add(func() error {
		rows, err := store.New(trip).FindEventsByKey(ctx, wanted)
		for _, row := range rows {
			if !row.Kept {
				k.expiredEventIDs = append(k.expiredEventIDs, row.ID)
				continue
			}
			k.owners[scopedKey{row.OrganizationID, row.IdempotencyKey}] = keyOwner{
				eventID: row.ID, eventType: row.Type, withdrawn: row.Withdrawn, deliveryCount: row.DeliveryCount, digest: row.Digest,
			}
		}
		return err
	})
}

func (k *keyOwners) releaseExpired(ctx context.Context, trip *pg.Trip) {
	if len(k.expiredEventIDs) > 0 {
		trip.Add(func() error { return store.New(trip).ReleaseKeys(ctx, k.expiredEventIDs) })
	}
}

// identify gives each event a receipt with its own id, or with the id that its key already
// stands for. The new keys then have owners, unless it refuses the submission.
func (k *keyOwners) identify(s submission, events []webhook.Event) ([]Receipt, error) {
	receipts := make([]Receipt, len(events))
	for i, event := range events {
		receipts[i] = Receipt{EventID: event.ID}
		key := scopedKey{event.OrganizationID, event.IdempotencyKey}
		switch owner, known := k.owners[key]; {
		case key.key == "":
		case !known:
			k.owners[key] = keyOwner{eventID: event.ID, eventType: event.Type, data: event.Data}
		case owner.withdrawn || !owner.matches(event):
			k.forget(events[:i])
			return nil, s.blame(i, refuseKey(key.key, owner))
		default:
			receipts[i] = Receipt{EventID: owner.eventID, DeliveryCount: owner.deliveryCount, Duplicate: true}
		}
	}
	return receipts, nil
}

// forget frees the keys that these events have just taken.
func (k *keyOwners) forget(events []webhook.Event) {
	for _, event := range events {
		if key := (scopedKey{event.OrganizationID, event.IdempotencyKey}); k.owners[key].eventID == event.ID {
			delete(k.owners, key)
		}
	}
}

func refuseKey(key string, owner keyOwner) *webhook.Error {
	if owner.withdrawn {
		return webhook.Errorf(webhook.ErrWrongState,
			"idempotency_key: %q belongs to event %s, which has been withdrawn; give its correction a new key",
			key, owner.eventID).Because(webhook.ReasonWithdrawn)
	}
	return webhook.Errorf(webhook.ErrExists,
		"idempotency_key: %q belongs to an event with another type or other data; give a new event a new key",
		key).Because(webhook.ReasonIdempotencyKeyReused)
}
