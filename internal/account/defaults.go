package account

import (
	"cmp"
	"context"
	"time"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/destination/httpdest"
	"github.com/redial-webhooks/redial/internal/destination/sqsdest"
	"github.com/redial-webhooks/redial/internal/signature"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/store/audit"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A DefaultsChange holds the fields to write. A nil one is left as it is, and an empty one
// goes back to Redial's own default.
type DefaultsChange struct {
	BodyFormat    *webhook.BodyFormat
	Signatures    *[]*redialv1.Signature
	Retention     *time.Duration
	OwedRetention *time.Duration
	Policy        *string
	MaxWebhooks   *int32
	Validation    *webhook.Validation
}

func (c DefaultsChange) applyTo(d *webhook.Defaults) (err error) {
	set(&d.BodyFormat, c.BodyFormat)
	set(&d.Signatures, c.Signatures)
	set(&d.Retention, c.Retention)
	set(&d.OwedRetention, c.OwedRetention)
	set(&d.Policy, c.Policy)
	set(&d.MaxWebhooks, c.MaxWebhooks)
	set(&d.Validation, c.Validation)
	d.BodyFormat = cmp.Or(d.BodyFormat, webhook.FormatEnvelope)
	d.Retention = cmp.Or(d.Retention, webhook.DefaultRetention).Truncate(time.Microsecond)
	d.OwedRetention = d.OwedRetention.Truncate(time.Microsecond)
	d.MaxWebhooks = cmp.Or(d.MaxWebhooks, webhook.DefaultMaxWebhooks)
	d.Validation = cmp.Or(d.Validation, webhook.ValidationWarn)
	if d.Signatures, err = signature.Parse(d.Signatures); err != nil {
		return err
	}
	// Webhooks of every kind get them, so their headers must suit every kind.
	names := signature.HeaderNames(d.Signatures...)
	return cmp.Or(httpdest.CheckHeaders(httpdest.Endpoint{}, nil, names), sqsdest.CheckAttributeNames(names))
}

// Defaults returns the defaults.
func (a *Accounts) Defaults(ctx context.Context) (webhook.Defaults, error) {
	row, err := a.DB.GetDefaults(ctx)
	return row.Domain(), err
}

// UpdateDefaults changes the defaults and returns them. Given an etag, it changes only that version.
func (a *Accounts) UpdateDefaults(ctx context.Context, etag string, c DefaultsChange) (webhook.Defaults, error) {
	var defaults webhook.Defaults
	err := a.DB.Transact(ctx, func(q *store.Queries) error {
		row, err := q.LockDefaults(ctx)
		if err != nil {
			return err
		}
		defaults = row.Domain()
		if err := checkEtag(etag, DefaultsEtag(defaults), "the defaults"); err != nil {
			return err
		}
		before := audit.FieldsOf(store.EncodeDefaults(defaults))
		if err := c.applyTo(&defaults); err != nil {
			return err
		}
		columns := store.EncodeDefaults(defaults)
		if err := q.UpdateDefaults(ctx, columns); err != nil {
			return err
		}
		return audit.LogEdit(ctx, q, audit.Change{Fields: audit.FieldsOf(columns).ChangedSince(before)})
	})
	return defaults, orUnknownPolicy(err, defaults.Policy)
}

// PreviewDefaults checks a change, and returns the defaults as [Accounts.UpdateDefaults] would leave them.
func (a *Accounts) PreviewDefaults(ctx context.Context, c DefaultsChange) (webhook.Defaults, error) {
	defaults, err := a.Defaults(ctx)
	if err == nil {
		err = c.applyTo(&defaults)
	}
	return defaults, err
}

// orDefaults returns the change that creates an organization, with the defaults for what it leaves empty.
func (c OrganizationChange) orDefaults(d webhook.Defaults) OrganizationChange {
	c.Policy = new(cmp.Or(store.Value(c.Policy), d.Policy))
	c.Retention = new(cmp.Or(store.Value(c.Retention), d.Retention))
	c.OwedRetention = new(cmp.Or(store.Value(c.OwedRetention), d.OwedRetention))
	if store.Value(c.MaxWebhooks) == 0 && d.MaxWebhooks != webhook.DefaultMaxWebhooks {
		c.MaxWebhooks = &d.MaxWebhooks
	}
	return c
}

// complete gives a new webhook its role's external id, the defaults for what its request
// leaves out, and then its secret, whose form depends on its signatures.
func (a *Accounts) complete(ctx context.Context, q *store.Queries, d *draft, n NewWebhook) error {
	if err := a.settleRole(ctx, q, d, ""); err != nil {
		return err
	}
	row, err := q.GetDefaults(ctx)
	if err != nil {
		return err
	}
	defaults := row.Domain()
	d.BodyFormat = cmp.Or(store.Value(n.BodyFormat), defaults.BodyFormat.AsDefaultFor(n.OrganizationID))
	if len(d.Settings.GetSignatures()) == 0 && !n.NoSignatures {
		d.Settings.Signatures = defaults.Signatures
		if err := d.checkSignatures(); err != nil {
			return err
		}
	}
	secret, err := d.parseSecret(n.Secret)
	d.Secrets = []webhook.Secret{secret}
	return err
}
