package account

import (
	"cmp"
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/store/audit"
	"github.com/redial-webhooks/redial/internal/webhook"
)

const (
	// tokenPrefix lets people and secret scanners tell a token for what it is.
	tokenPrefix      = "rdl_"
	defaultPortalTTL = time.Hour
)

// CreateAPIKey stores a key, and returns it with its token, which cannot be had again.
func (a *Accounts) CreateAPIKey(ctx context.Context, by webhook.Caller, key webhook.APIKey) (_ webhook.APIKey, token string, err error) {
	switch {
	case key.Scope == webhook.ScopePull:
		if key.OrganizationID, err = a.organizationOfPullKey(ctx, key); err != nil {
			return webhook.APIKey{}, "", err
		}
	case key.WebhookID != "":
		return webhook.APIKey{}, "", webhook.Invalid("webhook_id", "is only for the scope pull; a %s key cannot be limited to one webhook", key.Scope)
	case key.Scope.IsStaff():
		if key.OrganizationID != "" {
			return webhook.APIKey{}, "", webhook.Invalid("organization_id", "the scope %s acts in every organization; leave it out", key.Scope)
		}
	case key.OrganizationID == "" && key.Scope != webhook.ScopePublish:
		return webhook.APIKey{}, "", webhook.Invalid("organization_id", "is required for the scope %s; for every organization, make a support or provision key", key.Scope)
	}
	switch {
	case key.ExpiresAt == nil:
		key.ExpiresAt = by.KeyExpiresAt
	case expired(key.ExpiresAt, a.Now()):
		return webhook.APIKey{}, "", webhook.Invalid("expires_at", "is not in the future; give a later time, or none")
	case expired(by.KeyExpiresAt, key.ExpiresAt.Add(-time.Microsecond)):
		return webhook.APIKey{}, "", webhook.Invalid("expires_at", "is after %s, when the key that makes this one expires; give an earlier time, or none",
			by.KeyExpiresAt.UTC().Format(time.RFC3339))
	default:
		key.ExpiresAt = new(key.ExpiresAt.Truncate(time.Microsecond))
	}
	key.Kind = webhook.TokenKey
	made := a.newToken(by, key, string(key.Scope))
	made.counted = by.OrganizationID != ""
	return made.APIKey, made.text, a.storeAndLog(ctx, made)
}

// A PortalLink says who is let into an organization's portal, and how far.
type PortalLink struct {
	OrganizationID string
	Actor          string
	ByOperator     bool          // The actor is one of the operator's own people.
	TTL            time.Duration // Zero means the default.
	ReadOnly       bool
}

// CreatePortalToken returns the token of a portal link.
func (a *Accounts) CreatePortalToken(ctx context.Context, by webhook.Caller, link PortalLink) (token string, expiresAt time.Time, err error) {
	expiresAt = a.expiryWithin(by, cmp.Or(link.TTL, defaultPortalTTL))
	made := a.newToken(by, webhook.APIKey{
		Kind: webhook.TokenLink, OrganizationID: link.OrganizationID, Name: strings.TrimSpace(link.Actor), Scope: webhook.PortalScope(link.ReadOnly), ExpiresAt: &expiresAt,
	}, "portal")
	made.byOperator = link.ByOperator
	return made.text, expiresAt, a.storeAndLog(ctx, made)
}

// RevokePortalLinks ends an organization's portal links, with their visits, and returns how many links that was.
func (a *Accounts) RevokePortalLinks(ctx context.Context, organizationID string) (count int64, err error) {
	err = a.DB.Transact(ctx, func(q *store.Queries) error {
		if err := q.CheckOrganization(ctx, organizationID); err != nil {
			return err
		}
		if count, err = q.DeletePortalLinks(ctx, a.Now(), organizationID); err != nil {
			return err
		}
		return audit.Log(ctx, q, audit.Change{OrganizationID: organizationID, Count: int(count)})
	})
	return count, err
}

// expiryWithin returns the end of a life that begins now, cut short so that it does not outlast its maker.
func (a *Accounts) expiryWithin(maker webhook.Caller, life time.Duration) time.Time {
	end := a.Now().Add(life).Truncate(time.Microsecond)
	if expired(maker.ExpiresAt, end) {
		return *maker.ExpiresAt
	}
	return end
}

// A newToken is one that is yet to be stored.
type newToken struct {
	webhook.APIKey
	text          string
	byOperator    bool
	counted       bool // It is a pull key that its organization makes, so maxPullKeys applies.
	parentID      string
	adminKeyMarks []string
}

// newToken makes a token whose text has the label in it. Unless it is a key, it ends with its maker's token.
func (a *Accounts) newToken(by webhook.Caller, key webhook.APIKey, label string) newToken {
	key.CreatedAt, key.CreatedBy, key.CreatedByOperator = a.Now(), by.Actor(), by.IsOperator()
	key.ID = webhook.KeyID.New(key.CreatedAt)
	t := newToken{APIKey: key, text: tokenPrefix + label + "_" + rand.Text()}
	if key.Kind != webhook.TokenKey {
		t.parentID, t.adminKeyMarks = cmp.Or(by.SessionID, by.TokenID), by.AdminKeyMarks
	}
	return t
}

func (a *Accounts) storeAndLog(ctx context.Context, t newToken) error {
	return a.DB.Transact(ctx, func(q *store.Queries) error {
		if t.counted {
			if err := checkRoomForKey(ctx, q, t.APIKey); err != nil {
				return err
			}
		}
		if err := t.insert(ctx, q); err != nil {
			return err
		}
		return audit.Log(ctx, q, tokenChange(t.APIKey))
	})
}

func (t newToken) insert(ctx context.Context, q *store.Queries) error {
	if t.OrganizationID == webhook.Operator {
		return webhook.Invalid("organization_id", "%q is told of every organization's trouble, so it can have no tokens; use a configure key", webhook.Operator)
	}
	inserted, err := q.InsertToken(ctx, store.InsertTokenParams{
		ID:                t.ID,
		Kind:              t.Kind,
		Digest:            digestOf(t.text).bytes(),
		OrganizationID:    t.OrganizationID,
		WebhookID:         t.WebhookID,
		Name:              t.Name,
		Scope:             t.Scope,
		CreatedAt:         t.CreatedAt,
		CreatedBy:         t.CreatedBy,
		CreatedByOperator: t.CreatedByOperator,
		ExpiresAt:         t.ExpiresAt,
		ByOperator:        t.byOperator,
		ParentID:          t.parentID,
		AdminKeyMarks:     t.adminKeyMarks,
	})
	switch {
	case store.Violates(err, store.KnownParent): // Its maker was revoked during the call.
		return errDeadToken
	case err != nil, inserted > 0:
		return err
	case t.WebhookID != "":
		return webhook.NotFound("webhook", t.WebhookID)
	}
	return webhook.NotFound("organization", t.OrganizationID)
}

// APIKeys lists the keys that a caller manages, newest first. An empty organization or webhook means any.
func (a *Accounts) APIKeys(ctx context.Context, by webhook.Caller, organizationID, webhookID string, page webhook.Page) ([]webhook.APIKey, error) {
	ids, err := page.IDs(webhook.KeyID, webhook.Period{})
	if err != nil {
		return nil, err
	}
	if err := a.DB.CheckOrganization(ctx, organizationID); err != nil {
		return nil, err
	}
	rows, err := a.DB.ListAPIKeys(ctx, store.ListAPIKeysParams{
		OrganizationID: organizationID, WebhookID: webhookID, Scopes: scopeNames(by.Scope.KeyScopes()), Before: ids.Before, MaxRows: page.Limit,
	})
	return store.Domains(rows), err
}

// RevokeAPIKey ends a token of any kind, with the links and sessions that it made. No node remembers one, so that applies at once.
func (a *Accounts) RevokeAPIKey(ctx context.Context, by webhook.Caller, id string) error {
	return a.DB.Transact(ctx, func(q *store.Queries) error {
		row, err := q.DeleteToken(ctx, id)
		if err != nil {
			return store.OrNotFound(err, "API key", id)
		}
		return audit.Log(ctx, q, tokenChange(row.Domain().SeenBy(by)))
	})
}
