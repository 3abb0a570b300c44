package account

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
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
func (a *Accounts) CreateAPIKey(ctx context.Context, key webhook.APIKey) (_ webhook.APIKey, token string, err error) {
	switch {
	case key.Scope == webhook.ScopePull:
		if key.OrganizationID, err = a.organizationOfPullKey(ctx, key); err != nil {
			return webhook.APIKey{}, "", err
		}
	case key.WebhookID != "":
		return webhook.APIKey{}, "", webhook.Invalid("webhook_id", "is only for the scope pull; a %s key cannot be limited to one webhook", key.Scope)
	case key.Scope == webhook.ScopeSupport, key.Scope == webhook.ScopeProvision:
		if key.OrganizationID != "" {
			return webhook.APIKey{}, "", webhook.Invalid("organization_id", "a %s key acts in every organization; leave it out", key.Scope)
		}
	case key.OrganizationID == "" && key.Scope != webhook.ScopePublish:
		return webhook.APIKey{}, "", webhook.Invalid("organization_id", "is required for the scope %s; for every organization, make a support or provision key", key.Scope)
	}
	token = tokenPrefix + string(key.Scope) + "_" + rand.Text()
	key, err = a.insertToken(ctx, key, token, nil, false)
	return key, token, err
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
func (a *Accounts) CreatePortalToken(ctx context.Context, link PortalLink) (token string, expiresAt time.Time, err error) {
	key := webhook.APIKey{OrganizationID: link.OrganizationID, Name: strings.TrimSpace(link.Actor), Scope: webhook.PortalScope(link.ReadOnly)}
	token, expiresAt = tokenPrefix+"portal_"+rand.Text(), a.Now().Add(cmp.Or(link.TTL, defaultPortalTTL)).Truncate(time.Microsecond)
	_, err = a.insertToken(ctx, key, token, &expiresAt, link.ByOperator)
	return token, expiresAt, err
}

func (a *Accounts) insertToken(ctx context.Context, key webhook.APIKey, token string, expiresAt *time.Time, byOperator bool) (webhook.APIKey, error) {
	if key.OrganizationID == webhook.Operator {
		return key, webhook.Invalid("organization_id", "%q is told of every organization's trouble, so it can have no tokens; use the admin key", webhook.Operator)
	}
	key.CreatedAt = a.Now()
	key.ID = webhook.KeyID.New(key.CreatedAt)
	digest := sha256.Sum256([]byte(token))
	return key, a.DB.Transact(ctx, func(q *store.Queries) error {
		inserted, err := q.InsertToken(ctx, store.InsertTokenParams{
			ID:             key.ID,
			Digest:         digest[:],
			OrganizationID: key.OrganizationID,
			WebhookID:      key.WebhookID,
			Name:           key.Name,
			Scope:          key.Scope,
			CreatedAt:      key.CreatedAt,
			ExpiresAt:      expiresAt,
			ByOperator:     byOperator,
		})
		switch {
		case err != nil:
			return err
		case inserted > 0:
			return audit.Log(ctx, q, tokenChange(key, expiresAt != nil))
		case key.WebhookID != "":
			return webhook.NotFound("webhook", key.WebhookID)
		}
		return webhook.NotFound("organization", key.OrganizationID)
	})
}

// APIKeys lists keys, newest first. An empty organization means any.
func (a *Accounts) APIKeys(ctx context.Context, organizationID string, page webhook.Page) ([]webhook.APIKey, error) {
	ids, err := page.IDs(webhook.KeyID, webhook.Period{})
	if err != nil {
		return nil, err
	}
	if err := a.DB.CheckOrganization(ctx, organizationID); err != nil {
		return nil, err
	}
	rows, err := a.DB.ListAPIKeys(ctx, store.ListAPIKeysParams{OrganizationID: organizationID, Before: ids.Before, MaxRows: page.Limit})
	return store.Domains(rows), err
}

// RevokeAPIKey ends a key. No node remembers one, so that applies at once.
func (a *Accounts) RevokeAPIKey(ctx context.Context, id string) error {
	return a.DB.Transact(ctx, func(q *store.Queries) error {
		row, err := q.DeleteToken(ctx, id)
		if err != nil {
			return store.OrNotFound(err, "API key", id)
		}
		return audit.Log(ctx, q, tokenChange(row.Domain(), row.ExpiresAt != nil))
	})
}
