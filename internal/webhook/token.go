package webhook

import (
	"strings"
	"time"
)

// A TokenKind says what a stored token is.
type TokenKind string

// The kinds of token. A link or a session ends with whatever made it, and a key does not.
const (
	TokenKey     TokenKind = "key"
	TokenLink    TokenKind = "link"
	TokenSession TokenKind = "session" // One browser's stay in the console or the portal.
)

// BearerToken returns the token in the value of an Authorization header, or "" if it has another scheme.
func BearerToken(authorization string) string {
	scheme, token, _ := strings.Cut(authorization, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// DescribeToken names a token in words, as in "manage key".
func DescribeToken(kind TokenKind, scope Scope) string {
	switch {
	case kind == TokenLink && scope == ScopeRead:
		return "read-only portal link"
	case kind == TokenLink:
		return "portal link"
	case kind == TokenKey && scope == ScopeAdmin:
		return "admin"
	}
	return string(scope) + " " + string(kind)
}

// An APIKey is a stored token of any kind, less the token itself.
type APIKey struct {
	ID                string
	Kind              TokenKind
	OrganizationID    string // Empty on a key that acts for any.
	WebhookID         string // Set only on a pull key.
	Name              string
	Scope             Scope
	CreatedAt         time.Time
	ExpiresAt         *time.Time // Only a key may have none.
	LastUsedAt        *time.Time // To the minute.
	CreatedBy         string     // The actor who made it.
	CreatedByOperator bool
}

// SeenBy returns the key as a caller may see it. A customer does not learn which of the operator's people made it,
// nor the name that they gave it.
func (k APIKey) SeenBy(c Caller) APIKey {
	if k.CreatedByOperator && c.OrganizationID != "" {
		k.CreatedBy, k.Name = "operator", ""
	}
	return k
}
