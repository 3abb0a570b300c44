package account

import (
	"bytes"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/queue"
	"github.com/redial-webhooks/redial/internal/queue/jobargs"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

const alertCodePrefix = tokenPrefix + string(webhook.ScopeConfirm) + "_"

// A link may go to a stranger, so an organization can have only so many mailed in a period. No
// limit spans organizations, since one could then keep another from adding an address.
const (
	alertLinkPeriod         = 24 * time.Hour
	maxLinksPerMailbox      = 3
	maxLinksPerOrganization = 30
)

// orderAlertLink has a job mail a link to an address. The address's organization must be locked.
func orderAlertLink(ctx context.Context, tx *queue.Tx, address store.AlertAddress) error {
	if err := tx.DeleteOldAlertLinks(ctx, address.OrganizationID, tx.Now.Add(-webhook.AlertLinkLife)); err != nil {
		return err
	}
	recent, err := tx.ListRecentAlertLinks(ctx, address.OrganizationID, tx.Now.Add(-alertLinkPeriod))
	if err != nil {
		return err
	}
	mailbox := mailboxOf(address.Email)
	toMailbox := slices.DeleteFunc(slices.Clone(recent), func(link store.ListRecentAlertLinksRow) bool { return !bytes.Equal(link.Mailbox, mailbox) })
	switch {
	case len(toMailbox) >= maxLinksPerMailbox:
		return tooManyLinks("that mailbox", maxLinksPerMailbox, toMailbox[0].CreatedAt, tx.Now)
	case len(recent) >= maxLinksPerOrganization:
		return tooManyLinks("the organization's addresses", maxLinksPerOrganization, recent[0].CreatedAt, tx.Now)
	}
	id, err := tx.InsertAlertLink(ctx, store.InsertAlertLinkParams{OrganizationID: address.OrganizationID, AddressID: address.ID, Mailbox: mailbox, CreatedAt: tx.Now})
	tx.Enqueue(jobargs.MailLink{OrganizationID: address.OrganizationID, LinkID: id})
	return err
}

func tooManyLinks(to string, limit int, oldest, now time.Time) error {
	next := oldest.Add(alertLinkPeriod)
	refusal := webhook.Errorf(webhook.ErrOverLimit, "%d links have been mailed to %s within a day, which is the limit; try again after %s",
		limit, to, next.UTC().Format("2006-01-02 15:04:05 UTC"))
	refusal.RetryAfter = next.Sub(now)
	return refusal
}

// mailboxOf gives one digest to the spellings that many providers deliver to one mailbox: those
// that differ in case, in the dots of the name, or after a plus sign.
func mailboxOf(email string) []byte {
	name, domain, _ := strings.Cut(strings.ToLower(email), "@")
	name, _, _ = strings.Cut(name, "+")
	return digestOf(strings.ReplaceAll(name, ".", "") + "@" + domain).bytes()
}

func alertLinkExpiry(createdAt time.Time) *time.Time {
	return new(createdAt.Add(webhook.AlertLinkLife))
}

// IssueAlertLink gives a link a new code, just before the link is mailed, and stores only the
// code's digest. A link is not found once it has expired, or its address is confirmed or removed.
func (a *Accounts) IssueAlertLink(ctx context.Context, linkID int64) (webhook.AlertLink, error) {
	code := alertCodePrefix + rand.Text()
	row, err := a.DB.SetAlertCode(ctx, store.SetAlertCodeParams{ID: linkID, Digest: digestOf(code).bytes(), Since: a.Now().Add(-webhook.AlertLinkLife)})
	if store.NoRows(err) {
		return webhook.AlertLink{}, webhook.ErrNotFound
	}
	return webhook.AlertLink{Email: row.Email, Code: code, ExpiresAt: *alertLinkExpiry(row.CreatedAt)}, err
}

// lookUpAlertCodes returns the bearer of each code, or nil for a code that is nobody's.
func (a *Authorizer) lookUpAlertCodes(ctx context.Context, codes []digest) ([]*webhook.Caller, error) {
	rows, err := a.db.FindAlertCodes(ctx, list.Map(codes, digest.bytes))
	if err != nil {
		return nil, err
	}
	callers := make(map[digest]*webhook.Caller, len(rows))
	for _, row := range rows {
		callers[digest(row.Digest)] = &webhook.Caller{
			Kind:             webhook.ActorMailbox,
			Scope:            webhook.ScopeConfirm,
			Name:             row.AlertAddress.Email,
			ExpiresAt:        alertLinkExpiry(row.CreatedAt),
			OrganizationID:   row.AlertAddress.OrganizationID,
			OrganizationName: row.OrganizationName,
		}
	}
	return list.Map(codes, func(code digest) *webhook.Caller { return callers[code] }), nil
}
