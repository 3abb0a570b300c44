package operate

import (
	"context"
	"fmt"
	"strings"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/queue"
	"github.com/redial-webhooks/redial/internal/queue/jobargs"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/store/audit"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A HoldEffect says what a hold stops, or what its release lets go on.
type HoldEffect struct {
	Hold                        *webhook.Hold // Nil if there is none.
	Webhooks, Pending, InFlight int64
	OtherHolds                  int64 // Those that overlap a released hold, and stay.
}

// Hold stops an organization's sending, or all sending if the organization is empty. A dry
// run only counts.
func (o *Operations) Hold(ctx context.Context, organizationID, reason string, dryRun bool) (effect HoldEffect, err error) {
	if !dryRun {
		if err := o.placeHold(ctx, organizationID, reason); err != nil {
			return effect, err
		}
	}
	return o.holdEffect(ctx, organizationID, false)
}

// placeHold stores a hold, which is in force once it is committed: admission reads it, and a
// delivery that already has a slot meets it in the settings of its webhook, whose revision it changes.
func (o *Operations) placeHold(ctx context.Context, organizationID, reason string) error {
	return o.queue.Transact(ctx, func(tx *queue.Tx) error {
		if err := keepOrganization(ctx, tx, organizationID); err != nil {
			return err
		}
		return StoreHold(ctx, tx.Queries, webhook.Hold{OrganizationID: organizationID, Reason: strings.TrimSpace(reason), CreatedAt: tx.Now})
	})
}

// StoreHold places a hold, and logs that, in the caller's transaction.
func StoreHold(ctx context.Context, q *store.Queries, h webhook.Hold) error {
	// The reason is left out, since an organization can read its own entries.
	if err := audit.Log(ctx, q, audit.Change{OrganizationID: h.OrganizationID}); err != nil {
		return err
	}
	return q.PlaceHold(ctx, store.PlaceHoldParams{OrganizationID: h.OrganizationID, Reason: h.Reason, Now: h.CreatedAt})
}

// Release ends an organization's own hold, or the hold on all. A dry run only counts.
func (o *Operations) Release(ctx context.Context, organizationID string, dryRun bool) (HoldEffect, error) {
	effect, err := o.holdEffect(ctx, organizationID, true)
	if err != nil {
		return effect, err
	}
	if effect.Hold == nil {
		effect = HoldEffect{}
	}
	if effect.OtherHolds, err = o.db.CountOtherHolds(ctx, organizationID); err != nil || dryRun || effect.Hold == nil {
		return effect, err
	}
	return effect, o.queue.Transact(ctx, func(tx *queue.Tx) error {
		if err := keepOrganization(ctx, tx, organizationID); err != nil {
			return err
		}
		if released, err := tx.ReleaseHold(ctx, tx.Now, organizationID); err != nil || released == 0 {
			return err
		}
		tx.Enqueue(jobargs.Reopen{OrganizationID: organizationID})
		return audit.Log(ctx, tx.Queries, audit.Change{OrganizationID: organizationID})
	})
}

// keepOrganization keeps an organization, if one is named, from being deleted during a transaction.
func keepOrganization(ctx context.Context, tx *queue.Tx, id string) error {
	if id == "" {
		return nil
	}
	_, err := tx.LockOrganization(ctx, id)
	return store.OrNotFound(err, "organization", id)
}

// holdEffect counts what a hold covers or, with onlyByIt, what no other hold covers too.
func (o *Operations) holdEffect(ctx context.Context, organizationID string, onlyByIt bool) (effect HoldEffect, err error) {
	if err := o.db.CheckOrganization(ctx, organizationID); err != nil {
		return effect, err
	}
	switch hold, err := o.db.GetHold(ctx, organizationID); {
	case err == nil:
		effect.Hold = new(webhook.Hold(hold))
	case !store.NoRows(err):
		return effect, fmt.Errorf("look for a hold: %w", err)
	}
	counts, err := o.db.GetHoldEffect(ctx, organizationID, onlyByIt)
	effect.Webhooks, effect.Pending, effect.InFlight = counts.Webhooks, counts.Pending, counts.InFlight
	return effect, err
}

// Holds lists the holds that are in place, or those over one organization. A page's key
// is that of [HoldKey].
func (o *Operations) Holds(ctx context.Context, organizationID string, page webhook.Page) ([]webhook.Hold, error) {
	if page.After != "" && !strings.HasSuffix(page.After, " ") {
		return nil, webhook.BadPageToken()
	}
	if err := o.db.CheckOrganization(ctx, organizationID); err != nil {
		return nil, err
	}
	rows, err := o.db.ListHolds(ctx, store.ListHoldsParams{OrganizationID: organizationID, FromID: page.After, MaxRows: page.Limit})
	return list.Map(rows, func(row store.Hold) webhook.Hold { return webhook.Hold(row) }), err
}

// HoldKey returns a key that sorts between a hold's organization and the next, since a space
// is below every character of an id. The id itself would be empty for the hold on all.
func HoldKey(h webhook.Hold) string { return h.OrganizationID + " " }
