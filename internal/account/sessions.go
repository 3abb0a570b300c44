package account

import (
	"context"
	"time"

	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/store/audit"
	"github.com/redial-webhooks/redial/internal/webhook"
)

const (
	sessionLength = 12 * time.Hour
	// maxCustomerSessions bounds the rows that the holder of one link or key of a customer's can add.
	maxCustomerSessions = 1000
)

// BeginSession returns a token that acts as the caller's key or link, and can be ended without ending that.
func (a *Accounts) BeginSession(ctx context.Context, by webhook.Caller) (token string, expiresAt time.Time, err error) {
	if by.SessionID != "" {
		return "", time.Time{}, webhook.Errorf(webhook.ErrDenied, "a session cannot begin another; use a key or a portal link")
	}
	expiresAt = a.expiryWithin(by, sessionLength)
	if by.Kind == webhook.ActorLink {
		expiresAt = *by.ExpiresAt
	}
	made := a.newSession(by, expiresAt)
	if by.OrganizationID == "" {
		return made.text, expiresAt, a.storeAndLog(ctx, made)
	}
	// A customer's sessions leave no entries, or opening a link again and again would flood the log.
	return made.text, expiresAt, a.DB.Transact(ctx, func(q *store.Queries) error {
		if err := q.TrimSessions(ctx, by.TokenID, maxCustomerSessions-1); err != nil {
			return err
		}
		return made.insert(ctx, q)
	})
}

// BeginPersonSession returns the token of a console session for a person whom single sign-on has
// identified. It trusts its arguments. The audit log gives the address as the actor.
func (a *Accounts) BeginPersonSession(ctx context.Context, address string, scope webhook.Scope) (token string, expiresAt time.Time, err error) {
	person := webhook.Caller{Kind: webhook.ActorPerson, Scope: scope, Name: address}
	expiresAt = a.expiryWithin(person, sessionLength)
	made := a.newSession(person, expiresAt)
	person.TokenID = made.ID
	return made.text, expiresAt, a.storeAndLog(audit.WithCall(ctx, person, "BeginSession", a.Now), made)
}

func (a *Accounts) newSession(by webhook.Caller, expiresAt time.Time) newToken {
	made := a.newToken(by, webhook.APIKey{
		Kind: webhook.TokenSession, OrganizationID: by.OrganizationID, WebhookID: by.WebhookID, Name: by.Name, Scope: by.Scope, ExpiresAt: &expiresAt,
	}, "session")
	made.byOperator = by.ByOperator
	return made
}

// EndSession ends the caller's session, if the token is a session's, with the portal links that it made.
// With endLink, it ends the link that the caller came by, if any.
func (a *Accounts) EndSession(ctx context.Context, by webhook.Caller, endLink bool) error {
	if endLink && by.Kind == webhook.ActorLink {
		return a.RevokeAPIKey(ctx, by, by.TokenID)
	}
	return a.DB.Transact(ctx, func(q *store.Queries) error {
		row, err := q.DeleteToken(ctx, by.SessionID)
		switch {
		case store.NoRows(err):
			return nil
		case err != nil, by.OrganizationID != "":
			return err
		}
		return audit.Log(ctx, q, tokenChange(row.Domain()))
	})
}

// EndStaffKeySessions ends the sessions that keys have begun in the console, with the portal links that they made.
func (a *Accounts) EndStaffKeySessions(ctx context.Context) error {
	return a.DB.Transact(ctx, func(q *store.Queries) error {
		ended, err := q.DeleteStaffKeySessions(ctx)
		for i := 0; i < len(ended) && err == nil; i++ {
			err = audit.Log(ctx, q, tokenChange(ended[i].Domain()))
		}
		return err
	})
}

// A SessionFilter chooses among links and sessions. An empty organization or kind means any.
type SessionFilter struct {
	OrganizationID string
	Kind           webhook.TokenKind
	AdminKeyMarks  []string // From [Authorizer.AdminKeyMarks].
}

// Sessions lists the portal links and the sessions that work, newest first.
func (a *Accounts) Sessions(ctx context.Context, filter SessionFilter, page webhook.Page) ([]webhook.APIKey, error) {
	ids, err := page.IDs(webhook.KeyID, webhook.Period{})
	if err != nil {
		return nil, err
	}
	if err := a.DB.CheckOrganization(ctx, filter.OrganizationID); err != nil {
		return nil, err
	}
	rows, err := a.DB.ListSessions(ctx, store.ListSessionsParams{
		OrganizationID: filter.OrganizationID, Kind: string(filter.Kind), AdminKeyMarks: filter.AdminKeyMarks, Now: a.Now(), Before: ids.Before, MaxRows: page.Limit,
	})
	return store.Domains(rows), err
}
