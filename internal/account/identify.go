package account

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// Tokens are compared by digest, which takes the same time whatever their length.
type digest [sha256.Size]byte

func digestOf(text string) digest { return sha256.Sum256([]byte(text)) }

func (d digest) bytes() []byte { return d[:] }

// An adminKey is one of those in this node's settings.
//
// The links and sessions that it makes are stored with its mark, and a node accepts them only while
// it has the key. Nothing is deleted when a key is removed, so during a rolling restart they work on
// just those nodes on which the key does, and a node with the wrong settings does no lasting harm.
type adminKey struct {
	digest digest
	mark   string
}

// AdminKeyMarks returns the marks whose links and sessions this node accepts.
func (a *Authorizer) AdminKeyMarks() []string { return a.marks }

// MarkOldLinks ties the links that an admin key made before marks were stored to all of this
// node's admin keys, since any of them may be the one.
func (a *Authorizer) MarkOldLinks(ctx context.Context) error {
	if len(a.adminKeys) == 0 {
		return nil
	}
	if err := a.db.MarkOldLinks(ctx, list.Map(a.adminKeys, func(key adminKey) string { return key.mark })); err != nil {
		return fmt.Errorf("tie portal links to the admin keys: %w", err)
	}
	return nil
}

var errDeadToken = webhook.Errorf(webhook.ErrUnauthenticated, "the token is wrong, revoked or expired; use an admin key, an API key or a new portal link")

// An identity is a token whose bearer has been looked up for the request at hand.
type identity struct {
	token  string
	caller webhook.Caller
}

type identityKey struct{}

// IdentifyOnce is [Authorizer.Identify] for a request that goes on to call the API in process.
// With the context that it returns, those calls need not look the same token up again.
func (a *Authorizer) IdentifyOnce(ctx context.Context, token string) (context.Context, webhook.Caller, error) {
	caller, err := a.Identify(ctx, token)
	if err != nil {
		return ctx, caller, err
	}
	return context.WithValue(ctx, identityKey{}, identity{token, caller}), caller, nil
}

// Identify returns the bearer of a token, or refuses the token as unauthenticated.
func (a *Authorizer) Identify(ctx context.Context, token string) (webhook.Caller, error) {
	if token == "" {
		return webhook.Caller{}, webhook.Errorf(webhook.ErrUnauthenticated, `the call has no token; send the header "Authorization: Bearer <key>"`)
	}
	known, _ := ctx.Value(identityKey{}).(identity)
	if known.token == token {
		return known.caller, nil
	}
	hashed := digestOf(token)
	for _, key := range a.adminKeys {
		if subtle.ConstantTimeCompare(hashed[:], key.digest[:]) == 1 {
			return webhook.Caller{Kind: webhook.ActorAdminKey, Scope: webhook.ScopeAdmin, AdminKeyMarks: []string{key.mark}}, nil
		}
	}
	var (
		caller *webhook.Caller
		err    error
	)
	switch {
	case strings.HasPrefix(token, alertCodePrefix):
		caller, err = a.codes.Do(ctx, hashed)
	case strings.HasPrefix(token, tokenPrefix):
		caller, err = a.lookups.Do(ctx, hashed)
	}
	switch {
	case err != nil:
		return webhook.Caller{}, fmt.Errorf("look up a token: %w", err)
	case caller == nil:
		return webhook.Caller{}, errDeadToken
	case !expired(caller.ExpiresAt, a.now()):
		return *caller, nil
	case caller.Kind == webhook.ActorKey && caller.SessionID == "":
		return webhook.Caller{}, webhook.Errorf(webhook.ErrUnauthenticated, "the API key expired at %s; use a new one", caller.ExpiresAt.UTC().Format(time.RFC3339))
	}
	return webhook.Caller{}, errDeadToken
}

func expired(expiresAt *time.Time, now time.Time) bool {
	return expiresAt != nil && !expiresAt.After(now)
}

// lookUpAll returns the bearer of each token, or nil for a token that is nobody's.
func (a *Authorizer) lookUpAll(ctx context.Context, tokens []digest) ([]*webhook.Caller, error) {
	// Publishing waits for this, so it must not queue behind slow lists.
	rows, err := store.New(a.db.Delivery).FindTokens(ctx, list.Map(tokens, digest.bytes))
	if err == nil && len(rows) < len(tokens) {
		err = a.db.CheckTables(ctx, a.db.Delivery) // A restore may not have reached the tokens yet.
	}
	if err != nil {
		return nil, err
	}
	callers := make(map[digest]*webhook.Caller, len(rows))
	now := a.now()
	for _, row := range rows {
		if slices.ContainsFunc(row.AdminKeyMarks, func(mark string) bool { return !slices.Contains(a.marks, mark) }) {
			continue
		}
		caller := bearerOf(row)
		callers[digest(row.Digest)] = caller
		if !expired(row.ExpiresAt, now) {
			a.uses.note(caller, row.LastUsedAt, now)
		}
	}
	return list.Map(tokens, func(token digest) *webhook.Caller { return callers[token] }), nil
}

func bearerOf(row store.FindTokensRow) *webhook.Caller {
	c := &webhook.Caller{
		Scope:            row.Scope,
		TokenID:          row.ID,
		Name:             row.Name,
		ExpiresAt:        row.ExpiresAt,
		AdminKeyMarks:    row.AdminKeyMarks,
		WebhookID:        store.Value(row.WebhookID),
		OrganizationID:   store.Value(row.OrganizationID),
		OrganizationName: store.Value(row.OrganizationName),
		Retention:        row.Retention,
		OwedRetention:    row.OwedRetention,
		DailyReplayQuota: row.DailyReplayQuota,
		ByOperator:       row.ByOperator,
		Held:             row.Held,
	}
	if row.Kind == webhook.TokenSession {
		c.SessionID = row.ID
	}
	// A session acts as whatever it was begun with.
	switch {
	case row.Kind == webhook.TokenKey:
		c.Kind, c.KeyExpiresAt = webhook.ActorKey, row.ExpiresAt
	case row.Kind == webhook.TokenLink:
		c.Kind = webhook.ActorLink
	case row.FromLink:
		c.Kind, c.TokenID = webhook.ActorLink, *row.ParentID
	case row.ParentID != nil:
		c.Kind, c.TokenID, c.KeyExpiresAt = webhook.ActorKey, *row.ParentID, row.ParentExpiresAt
	case len(row.AdminKeyMarks) > 0:
		c.Kind, c.TokenID = webhook.ActorAdminKey, ""
	default:
		c.Kind = webhook.ActorPerson
	}
	return c
}
