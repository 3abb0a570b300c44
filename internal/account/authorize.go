package account

import (
	"crypto/sha256"
	"crypto/subtle"

	"github.com/redial-webhooks/redial/internal/webhook"
)

// An Authorizer is the one place that decides who may call the API. An admin key
// may do everything, and there is no other kind of token.
type Authorizer struct {
	// Digests, so that a comparison takes the same time whatever a key's length.
	adminKeys [][sha256.Size]byte
}

// NewAuthorizer returns an authorizer that accepts any of the admin keys.
func NewAuthorizer(adminKeys []string) *Authorizer {
	a := new(Authorizer)
	for _, key := range adminKeys {
		a.adminKeys = append(a.adminKeys, sha256.Sum256([]byte(key)))
	}
	return a
}

// Authorize returns nil if the bearer of the token may make a call.
func (a *Authorizer) Authorize(token string) error {
	if token == "" {
		return webhook.Errorf(webhook.ErrUnauthenticated, `the call has no token; send the header "Authorization: Bearer <admin key>"`)
	}
	digest := sha256.Sum256([]byte(token))
	for _, key := range a.adminKeys {
		if subtle.ConstantTimeCompare(digest[:], key[:]) == 1 {
			return nil
		}
	}
	return webhook.Errorf(webhook.ErrUnauthenticated, "the token is not valid; use one of this server's admin keys")
}
