package account

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"strings"

	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// Tokens are compared by digest, which takes the same time whatever their length.
type digest = [sha256.Size]byte

// A tokenLookup asks whose a token is. Concurrent calls share the query.
type tokenLookup struct {
	digest digest
	caller *webhook.Caller // Nil if it is nobody's.
}

// Identify returns the bearer of a token, or refuses the token as unauthenticated.
func (a *Authorizer) Identify(ctx context.Context, token string) (webhook.Caller, error) {
	if token == "" {
		return webhook.Caller{}, webhook.Errorf(webhook.ErrUnauthenticated, `the call has no token; send the header "Authorization: Bearer <key>"`)
	}
	l := &tokenLookup{digest: sha256.Sum256([]byte(token))}
	for _, key := range a.adminKeys {
		if subtle.ConstantTimeCompare(l.digest[:], key[:]) == 1 {
			return webhook.Caller{Scope: webhook.ScopeAdmin}, nil
		}
	}
	if strings.HasPrefix(token, tokenPrefix) {
		if err := a.lookups.Do(ctx, l); err != nil {
			return webhook.Caller{}, fmt.Errorf("look up a token: %w", err)
		}
	}
	if l.caller == nil || (l.caller.ExpiresAt != nil && !l.caller.ExpiresAt.After(a.now())) {
		return webhook.Caller{}, webhook.Errorf(webhook.ErrUnauthenticated, "the token is wrong, revoked or expired; use an admin key, an API key or a new portal link")
	}
	return *l.caller, nil
}

func (a *Authorizer) lookUpAll(ctx context.Context, lookups []*tokenLookup) error {
	digests := make([][]byte, len(lookups))
	for i, l := range lookups {
		digests[i] = l.digest[:]
	}
	// Publishing waits for this, so it must not queue behind slow lists.
	rows, err := store.New(a.db.Delivery).FindTokens(ctx, digests)
	if err != nil {
		return err
	}
	callers := make(map[digest]*webhook.Caller, len(rows))
	for _, row := range rows {
		callers[digest(row.Digest)] = &webhook.Caller{
			Scope:            row.Scope,
			ExpiresAt:        row.ExpiresAt,
			OrganizationID:   store.Value(row.OrganizationID),
			OrganizationName: store.Value(row.OrganizationName),
			Retention:        row.Retention,
		}
	}
	for _, l := range lookups {
		l.caller = callers[l.digest]
	}
	return nil
}
