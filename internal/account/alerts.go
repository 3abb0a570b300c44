package account

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/queue"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/store/audit"
	"github.com/redial-webhooks/redial/internal/webhook"
)

const maxAlertAddresses = 10

// AddAlertAddress stores an address, and has a link mailed to it. For an address that is there
// already it mails another link, unless the address is confirmed.
func (a *Accounts) AddAlertAddress(ctx context.Context, organizationID, typed string) (webhook.AlertAddress, error) {
	email, err := parseEmail("email", typed)
	if err != nil {
		return webhook.AlertAddress{}, err
	}
	if a.MailProblem != "" {
		return webhook.AlertAddress{}, webhook.Errorf(webhook.ErrWrongState, "no link can be mailed to confirm the address: %s", a.MailProblem)
	}
	var address store.AlertAddress
	err = a.Queue.Transact(ctx, func(tx *queue.Tx) error {
		if _, err := tx.LockOrganization(ctx, organizationID); err != nil {
			return store.OrNotFound(err, "organization", organizationID)
		}
		address, err = tx.PutAlertAddress(ctx, store.PutAlertAddressParams{OrganizationID: organizationID, Email: email, CreatedAt: tx.Now})
		if err != nil || address.ConfirmedAt != nil {
			return err
		}
		all, err := tx.ListAlertAddresses(ctx, organizationID)
		if err != nil {
			return err
		}
		if len(all) > maxAlertAddresses {
			return webhook.Errorf(webhook.ErrOverLimit, "an organization may have %d alert addresses; remove one first", maxAlertAddresses)
		}
		if err := orderAlertLink(ctx, tx, address); err != nil {
			return err
		}
		return audit.Log(ctx, tx.Queries, audit.Change{OrganizationID: organizationID, Detail: address.Email})
	})
	return webhook.AlertAddress(address), err
}

// ConfirmAlertAddress confirms the address that a code was mailed to. Doing so again changes nothing.
func (a *Accounts) ConfirmAlertAddress(ctx context.Context, code string) (address webhook.AlertAddress, err error) {
	err = a.DB.Transact(ctx, func(q *store.Queries) error {
		found, err := q.FindAlertCodes(ctx, [][]byte{digestOf(strings.TrimSpace(code)).bytes()})
		if err != nil {
			return err
		}
		now := a.Now().Truncate(time.Microsecond)
		if len(found) == 0 || expired(alertLinkExpiry(found[0].CreatedAt), now) {
			return webhook.Errorf(webhook.ErrNotFound, "code: is wrong or has expired, or its address was removed; add the address again for a new link")
		}
		address = webhook.AlertAddress(found[0].AlertAddress)
		if address.ConfirmedAt != nil {
			return nil
		}
		address.ConfirmedAt = &now
		if err := q.ConfirmAlertAddress(ctx, now, address.ID); err != nil {
			return err
		}
		return audit.Log(ctx, q, audit.Change{OrganizationID: address.OrganizationID, Detail: address.Email})
	})
	return address, err
}

// AlertAddresses lists an organization's alert addresses, confirmed or not, newest first.
func (a *Accounts) AlertAddresses(ctx context.Context, organizationID string) ([]webhook.AlertAddress, error) {
	if err := a.DB.CheckOrganization(ctx, organizationID); err != nil {
		return nil, err
	}
	rows, err := a.DB.ListAlertAddresses(ctx, organizationID)
	return list.Map(rows, func(row store.AlertAddress) webhook.AlertAddress { return webhook.AlertAddress(row) }), err
}

// AlertRecipients returns the confirmed alert addresses that are not among the organization's owners.
func (a *Accounts) AlertRecipients(ctx context.Context, org webhook.Organization) ([]webhook.AlertAddress, error) {
	all, err := a.AlertAddresses(ctx, org.ID)
	return slices.DeleteFunc(all, func(address webhook.AlertAddress) bool {
		return address.ConfirmedAt == nil || containsEmail(org.OwnerEmails, address.Email)
	}), err
}

// RemoveAlertAddress deletes an address, and so ends its links.
func (a *Accounts) RemoveAlertAddress(ctx context.Context, organizationID, typed string) error {
	email, err := parseEmail("email", typed)
	if err != nil {
		return err
	}
	return a.DB.Transact(ctx, func(q *store.Queries) error {
		if _, err := q.LockOrganization(ctx, organizationID); err != nil {
			return store.OrNotFound(err, "organization", organizationID)
		}
		removed, err := q.DeleteAlertAddress(ctx, organizationID, email)
		if err != nil {
			return store.OrNotFound(err, "alert address", email)
		}
		return audit.Log(ctx, q, audit.Change{OrganizationID: organizationID, Detail: removed})
	})
}

// HasKeyToRecover reports whether an organization's people have an API key with which to test and recover its webhooks.
func (a *Accounts) HasKeyToRecover(ctx context.Context, organizationID string) (bool, error) {
	if organizationID == webhook.Operator {
		return true, nil
	}
	return a.DB.HasUsableManageKey(ctx, organizationID, a.Now())
}
