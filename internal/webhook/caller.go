package webhook

import "time"

// A Scope says what the bearer of a token may do.
type Scope string

// The scopes. Only the admin key has the first.
const (
	ScopeAdmin   Scope = "admin"
	ScopePublish Scope = "publish"
	ScopeManage  Scope = "manage"
	ScopeRead    Scope = "read"
	ScopePull    Scope = "pull"
)

// Covers reports whether a token with this scope may do what needs the other.
func (s Scope) Covers(needed Scope) bool {
	return s == ScopeAdmin || s == needed || s == ScopeManage && (needed == ScopeRead || needed == ScopePull)
}

// A Caller is the bearer of a valid token.
type Caller struct {
	Scope     Scope
	ExpiresAt *time.Time // Set only for a portal token.
	WebhookID string     // Set only for a pull key.

	// These are set only if the token is for one organization.
	OrganizationID   string
	OrganizationName string
	Retention        time.Duration
	DailyReplayQuota int32
}

// An APIKey is a long-lived token, less the token itself.
type APIKey struct {
	ID             string
	OrganizationID string // Empty on a key that publishes for any.
	WebhookID      string // Set only on a pull key.
	Name           string
	Scope          Scope
	CreatedAt      time.Time
}
