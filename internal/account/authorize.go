package account

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/redial-webhooks/redial/internal/keyring"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/store/group"
	"github.com/redial-webhooks/redial/internal/store/pg"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// The limit on the costly calls that one organization, or one key of the staff, makes to one node.
const (
	costlyPerSecond = 10
	costlyBurst     = 100
)

// An Authorizer is the one place that decides who a caller is and what they may do.
// It is safe for concurrent use.
type Authorizer struct {
	db        *store.DB
	now       func() time.Time
	adminKeys []adminKey
	marks     []string // Of all the admin keys, under all the encryption keys.
	uses      lastUses
	lookups   group.Runner[digest, *webhook.Caller]
	codes     group.Runner[digest, *webhook.Caller]     // Looks up the codes of alert links.
	names     group.Runner[[]string, map[string]string] // Looks up organizations by external id.
	limiters  *lru.Cache[string, *rate.Limiter]         // By organization or, for a key that has none, by its id.
}

// NewAuthorizer returns an authorizer that knows the admin keys and the stored tokens.
func NewAuthorizer(db *store.DB, adminKeys []string, keys *keyring.Keyring, now func() time.Time) *Authorizer {
	a := &Authorizer{db: db, now: now}
	a.lookups = group.Runner[digest, *webhook.Caller]{Run: a.lookUpAll, Blameless: pg.Unavailable, Limit: 512}
	a.codes = group.Runner[digest, *webhook.Caller]{Run: a.lookUpAlertCodes, Blameless: pg.Unavailable, Limit: 512}
	a.names = group.Runner[[]string, map[string]string]{
		Run: a.lookUpNames, Blameless: pg.Unavailable, Limit: 2000, Weigh: func(names []string) int { return len(names) },
	}
	a.limiters, _ = lru.New[string, *rate.Limiter](10_000) // It fails only on a size below 1.
	for _, key := range adminKeys {
		marks := keys.Marks(key)
		a.adminKeys = append(a.adminKeys, adminKey{digestOf(key), marks[0]})
		a.marks = append(a.marks, marks...)
	}
	return a
}

// An Action is what a call would do, as far as that bears on who may make it.
type Action struct {
	Scopes   []webhook.Scope // Those that allow it, beside the admin key's.
	Costly   bool            // It sends a request or scans a log, and no quota bounds it.
	Harmless bool            // It changes nothing, and reveals no secret.

	Organizations  []string // Those that it names.
	Thing, ID      string   // What it acts on, if anything, as in "webhook" and its id.
	SetsPolicy     bool
	SetsExternalID bool
	MaxInFlight    int32
	Creates        webhook.Kind  // That of the webhook that it makes.
	Grants         webhook.Scope // That of the portal link that it makes.
	MakesKey       webhook.Scope // That of the API key that it makes.
	RevokesKey     string        // The id of the API key that it revokes.
}

// CheckScope is the part of [Authorizer.Authorize] that can come before a request is read.
func CheckScope(c webhook.Caller, action Action) error {
	switch {
	case c.Scope == webhook.ScopeAdmin, slices.Contains(action.Scopes, c.Scope):
		return nil
	case len(action.Scopes) == 0:
		return webhook.Errorf(webhook.ErrDenied, "the token has the scope %s, and this call needs the admin key", c.Scope)
	}
	return webhook.Errorf(webhook.ErrDenied, "the token has the scope %s, and this call needs the scope %s", c.Scope, eitherOf(action.Scopes))
}

// Authorize returns nil if the caller may take the action. What belongs to another
// organization is refused in the same words as what does not exist.
func (a *Authorizer) Authorize(ctx context.Context, c webhook.Caller, action Action) error {
	err := CheckScope(c, action)
	switch {
	case err != nil:
	case c.OrganizationID != "":
		err = a.checkOwner(ctx, c, action)
	case c.Scope == webhook.ScopeProvision:
		err = a.checkNotOperator(ctx, action)
	case c.Scope == webhook.ScopeAdmin, c.Scope == webhook.ScopeConfigure, c.Scope == webhook.ScopePublish:
		return nil // These may do all that their calls can, in every organization.
	}
	if err != nil {
		return err
	}
	if err := a.checkKey(ctx, c, action); err != nil {
		return err
	}
	if err := a.checkMaxInFlight(ctx, action); err != nil {
		return err
	}
	switch {
	case action.Grants != "" && !c.Scope.Covers(action.Grants):
		return webhook.Errorf(webhook.ErrDenied, "read_only: the scope %s may make only read-only links; set it to true", c.Scope)
	case action.SetsPolicy && c.Scope != webhook.ScopeProvision:
		return webhook.Errorf(webhook.ErrDenied, "policy: only the admin key, or a provision or configure key, may set it; leave it out")
	case action.SetsExternalID && c.OrganizationID != "":
		return webhook.Errorf(webhook.ErrDenied, "external_id: only the admin key, or a provision or configure key, may set it; leave it out")
	case action.Costly && !a.limiter(cmp.Or(c.OrganizationID, c.TokenID)).AllowN(a.now(), 1):
		refusal := webhook.Errorf(webhook.ErrOverLimit,
			"tests, resends and previews are limited to %d a second, with a burst of %d; wait a moment", costlyPerSecond, costlyBurst)
		refusal.RetryAfter = time.Second
		return refusal
	}
	return nil
}

func (a *Authorizer) checkMaxInFlight(ctx context.Context, action Action) error {
	ceiling := webhook.InFlightCeiling(action.Creates, 0)
	if action.MaxInFlight > ceiling && action.Thing == "webhook" {
		row, err := a.db.GetWebhook(ctx, action.ID)
		if err != nil {
			return store.OrNotFound(err, "webhook", action.ID)
		}
		ceiling = webhook.InFlightCeiling(row.Webhook.Kind, row.Lane.MaxInFlight)
	}
	if action.MaxInFlight > ceiling {
		return webhook.Errorf(webhook.ErrDenied, "max_in_flight: only the admin key or a configure key may set it above %d", ceiling)
	}
	return nil
}

func (a *Authorizer) checkOwner(ctx context.Context, c webhook.Caller, action Action) error {
	for i, id := range action.Organizations {
		switch {
		case id == c.OrganizationID:
		case c.Scope != webhook.ScopePublish:
			return webhook.NotFound("organization", id)
		case len(action.Organizations) > 1:
			return webhook.Errorf(webhook.ErrDenied, "events[%d].organization_id: the token may publish only for %s", i, c.OrganizationID)
		default:
			return webhook.Errorf(webhook.ErrDenied, "organization_id: the token may publish only for %s", c.OrganizationID)
		}
	}
	switch {
	case action.ID == "", c.WebhookID != "" && action.ID == c.WebhookID:
		return nil
	case c.WebhookID != "":
		return webhook.NotFound(action.Thing, action.ID)
	}
	owner, err := a.owner(ctx, action.ID)
	if err != nil {
		return fmt.Errorf("find the owner of a %s: %w", action.Thing, err)
	}
	if owner != c.OrganizationID {
		return webhook.NotFound(action.Thing, action.ID)
	}
	return nil
}

// checkNotOperator keeps a provision key from the secrets and settings of the organization
// [webhook.Operator], whose webhooks are how the operator hears of trouble.
func (a *Authorizer) checkNotOperator(ctx context.Context, action Action) error {
	if action.Harmless {
		return nil
	}
	owners := action.Organizations
	if action.ID != "" {
		owner, err := a.owner(ctx, action.ID)
		if err != nil {
			return fmt.Errorf("find the owner of a %s: %w", action.Thing, err)
		}
		owners = append(owners, owner)
	}
	if slices.Contains(owners, webhook.Operator) {
		return webhook.Errorf(webhook.ErrDenied, "a provision key may only read the built-in organization %q; use a configure key", webhook.Operator)
	}
	return nil
}

// owner returns the organization of a webhook, a delivery, a replay or an event, or "" if there is none.
func (a *Authorizer) owner(ctx context.Context, id string) (string, error) {
	if !webhook.DeliveryID.Matches(id) {
		return a.db.GetOwner(ctx, id, store.IDOf(webhook.EventID, id))
	}
	found, err := a.db.FindDelivery(ctx, id)
	if store.NoRows(err) {
		return "", nil
	}
	return found.OrganizationID, err
}

func (a *Authorizer) limiter(id string) *rate.Limiter {
	fresh := rate.NewLimiter(costlyPerSecond, costlyBurst)
	if known, ok, _ := a.limiters.PeekOrAdd(id, fresh); ok {
		return known
	}
	return fresh
}
