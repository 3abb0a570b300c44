package account

import (
	"cmp"
	"context"
	"strings"

	"github.com/redial-webhooks/redial/internal/engine"
	"github.com/redial-webhooks/redial/internal/filter"
	"github.com/redial-webhooks/redial/internal/jobargs"
	"github.com/redial-webhooks/redial/internal/keyring"
	"github.com/redial-webhooks/redial/internal/policy"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

const maxWebhooksPerOrganization = 1000

// A NewWebhook describes a webhook to create.
type NewWebhook struct {
	WebhookChange
	OrganizationID string
	Secret         string // Empty means a random one.
	RequestID      string
}

// CreateWebhook creates a webhook, and returns it and its secret. For a request id
// that it has seen, it returns the webhook that it made then.
func (a *Accounts) CreateWebhook(ctx context.Context, n NewWebhook) (webhook.Webhook, webhook.Secret, error) {
	secret, err := webhook.ParseSecret(n.Secret)
	if err != nil {
		return webhook.Webhook{}, webhook.Secret{}, err
	}
	s := settings{Credentials: webhook.Credentials{Secrets: []webhook.Secret{secret}}}
	s.OrganizationID = n.OrganizationID
	s.BodyFormat = cmp.Or(store.Value(n.BodyFormat), webhook.FormatEnvelope)
	if err := s.apply(n.WebhookChange, a.Guard); err != nil {
		return webhook.Webhook{}, webhook.Secret{}, err
	}

	var id string
	err = a.Engine.Transact(ctx, func(tx *engine.Tx) error {
		if _, err := tx.LockOrganization(ctx, n.OrganizationID); err != nil {
			return store.OrNotFound(err, "organization", n.OrganizationID)
		}
		if id, err = tx.GetWebhookIDByRequest(ctx, n.OrganizationID, n.RequestID); !store.NoRows(err) {
			return err
		}
		id = webhook.WebhookID.New(tx.Now)
		s.ID = id
		return a.insertWebhook(ctx, tx, s, n)
	})
	if err != nil {
		return webhook.Webhook{}, webhook.Secret{}, orUnknownPolicy(err, s.Policy)
	}
	if s, err = a.settings(ctx, a.DB.Queries, id); err != nil {
		return webhook.Webhook{}, webhook.Secret{}, err
	}
	return s.Webhook, s.Secrets[0], nil
}

func (a *Accounts) insertWebhook(ctx context.Context, tx *engine.Tx, s settings, n NewWebhook) error {
	siblings, err := tx.ListWebhookIDs(ctx, s.OrganizationID)
	if err != nil {
		return err
	}
	if len(siblings) >= maxWebhooksPerOrganization {
		return webhook.Errorf(webhook.ErrOverLimit, "organization %s has reached the limit of 1,000 webhooks; delete one first", s.OrganizationID)
	}
	sealed, err := a.Keys.Seal(s.ID, s.Credentials)
	if err != nil {
		return err
	}
	err = tx.InsertWebhook(ctx, store.InsertWebhookParams{
		ID:             s.ID,
		OrganizationID: s.OrganizationID,
		RequestID:      n.RequestID,
		URL:            s.URL,
		Description:    s.Description,
		Events:         s.Events,
		Filter:         s.Filter,
		Ordered:        s.Ordered,
		HeaderNames:    s.headerNames(),
		BodyFormat:     s.BodyFormat,
		Policy:         s.Policy,
		KeyID:          sealed.KeyID,
		Credentials:    sealed.Ciphertext,
		Now:            tx.Now,
	})
	if err != nil {
		return err
	}
	lane, err := tx.OpenLane(ctx, s.ID, s.OrganizationID, s.MaxInFlight)
	if err != nil {
		return err
	}
	lane.SetLimits(s.MaxInFlight, s.RateLimit)
	if n.Status != nil {
		lane.Signal(policy.StatusWritten{Status: *n.Status})
	}
	return nil
}

// Webhook returns a webhook.
func (a *Accounts) Webhook(ctx context.Context, id string) (webhook.Webhook, error) {
	row, err := a.DB.GetWebhook(ctx, id)
	return row.Webhook.Domain(row.Lane), store.OrNotFound(err, "webhook", id)
}

// Webhooks lists webhooks, newest first. An empty organization or status means any.
func (a *Accounts) Webhooks(ctx context.Context, organizationID string, status webhook.Status, page webhook.Page) ([]webhook.Webhook, error) {
	ids, err := page.IDs(webhook.WebhookID, webhook.Period{})
	if err != nil {
		return nil, err
	}
	if err := a.DB.CheckOrganization(ctx, organizationID); err != nil {
		return nil, err
	}
	rows, err := a.DB.ListWebhooks(ctx, store.ListWebhooksParams{
		OrganizationID: organizationID,
		Status:         string(status),
		Before:         ids.Before,
		MaxRows:        page.Limit,
	})
	webhooks := make([]webhook.Webhook, len(rows))
	for i, row := range rows {
		webhooks[i] = row.Webhook.Domain(row.Lane)
	}
	return webhooks, err
}

// UpdateWebhook changes a webhook and returns it.
func (a *Accounts) UpdateWebhook(ctx context.Context, id string, c WebhookChange) (webhook.Webhook, error) {
	// Compiling can be slow, so it is done before the lock is taken, and then remembered.
	if err := filter.Check(strings.TrimSpace(store.Value(c.Filter))); err != nil {
		return webhook.Webhook{}, err
	}
	err := a.edit(ctx, id, func(s *settings, lane *engine.Lane) error {
		before := s.endpoint()
		if err := s.apply(c, a.Guard); err != nil {
			return err
		}
		lane.SetLimits(s.MaxInFlight, s.RateLimit)
		if c.Status != nil {
			lane.Signal(policy.StatusWritten{Status: *c.Status})
		}
		if s.endpoint() != before {
			lane.Signal(policy.URLChanged{})
		}
		return nil
	})
	if err != nil {
		return webhook.Webhook{}, err
	}
	return a.Webhook(ctx, id)
}

// DeleteWebhook deletes a webhook at once, and leaves the erasure of its history to a job.
func (a *Accounts) DeleteWebhook(ctx context.Context, id string) error {
	return a.Engine.Transact(ctx, func(tx *engine.Tx) error {
		if _, err := tx.LockOne(ctx, id); err != nil {
			return err
		}
		tx.Enqueue(jobargs.Erase{WebhookIDs: []string{id}})
		return tx.DeleteWebhooks(ctx, []string{id})
	})
}

// edit saves what fn makes of a webhook's settings, under the webhook's lock.
func (a *Accounts) edit(ctx context.Context, id string, fn func(*settings, *engine.Lane) error) error {
	return a.Engine.Transact(ctx, func(tx *engine.Tx) error {
		lane, err := tx.LockOne(ctx, id)
		if err != nil {
			return err
		}
		s, err := a.settings(ctx, tx.Queries, id)
		if err != nil {
			return err
		}
		wasOrdered := s.Ordered
		if err := fn(&s, lane); err != nil {
			return err
		}
		if wasOrdered && !s.Ordered {
			tx.Enqueue(jobargs.Release{WebhookID: id})
		}
		sealed, err := a.Keys.Seal(id, s.Credentials)
		if err != nil {
			return err
		}
		err = tx.UpdateWebhook(ctx, store.UpdateWebhookParams{
			ID:          id,
			URL:         s.URL,
			Description: s.Description,
			Events:      s.Events,
			Filter:      s.Filter,
			Ordered:     s.Ordered,
			HeaderNames: s.headerNames(),
			Policy:      s.Policy,
			KeyID:       sealed.KeyID,
			Credentials: sealed.Ciphertext,
			Now:         tx.Now,
		})
		return orUnknownPolicy(err, s.Policy)
	})
}

func (a *Accounts) settings(ctx context.Context, q *store.Queries, id string) (settings, error) {
	row, err := q.GetWebhook(ctx, id)
	if err != nil {
		return settings{}, store.OrNotFound(err, "webhook", id)
	}
	credentials, err := a.Keys.Open(id, keyring.Sealed{KeyID: row.Webhook.KeyID, Ciphertext: row.Webhook.Credentials})
	return settings{row.Webhook.Domain(row.Lane), credentials}, err
}
