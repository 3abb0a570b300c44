package engine

import (
	"context"
	"crypto/sha256"
	"maps"
	"slices"
	"time"

	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A scopedKey is an idempotency key within its organization.
type scopedKey struct{ organization, key string }

// A keyOwner is the event that an idempotency key belongs to.
type keyOwner struct {
	eventID       string
	eventType     string
	digest        [sha256.Size]byte
	deliveryCount int32 // Zero until the event is committed.
}

// findKeys returns the owners of the keys that a group uses.
func (tx *Tx) findKeys(ctx context.Context, group []*publication) (map[scopedKey]keyOwner, error) {
	owners := make(map[scopedKey]keyOwner)
	wanted := store.FindEventsByKeyParams{Now: tx.Now}
	for _, p := range group {
		for _, event := range p.events {
			if event.IdempotencyKey != "" {
				wanted.OrganizationID = append(wanted.OrganizationID, event.OrganizationID)
				wanted.IdempotencyKey = append(wanted.IdempotencyKey, event.IdempotencyKey)
			}
		}
	}
	if len(wanted.IdempotencyKey) == 0 {
		return owners, nil
	}
	rows, err := tx.FindEventsByKey(ctx, wanted)
	if err != nil {
		return nil, err
	}

	var expired []string // A key is free once its event has left retention, swept or not.
	for _, row := range rows {
		if row.Kept {
			owners[scopedKey{row.OrganizationID, row.IdempotencyKey}] = keyOwner{row.ID, row.Type, [sha256.Size]byte(row.Digest), row.DeliveryCount}
		} else {
			expired = append(expired, row.ID)
		}
	}
	if len(expired) == 0 {
		return owners, nil
	}
	return owners, tx.ReleaseKeys(ctx, expired)
}

// identify gives each event a receipt with a new id, or with the id that its key
// already stands for. It adds the new keys to owners unless it refuses the
// publication. The organizations that exist must be sorted.
func (p *publication) identify(organizations []string, owners map[scopedKey]keyOwner, now time.Time) error {
	p.receipts = make([]Receipt, len(p.events))
	claimed := make(map[scopedKey]keyOwner)
	for i, event := range p.events {
		if _, ok := slices.BinarySearch(organizations, event.OrganizationID); !ok {
			return p.blame(i, webhook.Errorf(webhook.ErrNotFound,
				"organization_id: organization %q was not found; create it with CreateOrganization", event.OrganizationID))
		}
		p.receipts[i] = Receipt{EventID: webhook.EventID.New(now)}
		if event.IdempotencyKey == "" {
			continue
		}

		key, digest := scopedKey{event.OrganizationID, event.IdempotencyKey}, sha256.Sum256(event.Data)
		owner, known := owners[key]
		if !known {
			owner, known = claimed[key]
		}
		switch {
		case !known:
			claimed[key] = keyOwner{eventID: p.receipts[i].EventID, eventType: event.Type, digest: digest}
		case owner.eventType == event.Type && owner.digest == digest:
			p.receipts[i] = Receipt{EventID: owner.eventID, DeliveryCount: owner.deliveryCount, Duplicate: true}
		default:
			return p.blame(i, webhook.Errorf(webhook.ErrExists,
				"idempotency_key: %q belongs to an event with another type or other data; give a new event a new key",
				event.IdempotencyKey).Because(webhook.ReasonIdempotencyKeyReused))
		}
	}
	maps.Copy(owners, claimed)
	return nil
}
