package account

import (
	"context"
	"errors"
	"strings"

	"github.com/redial-webhooks/redial/internal/expression/filter"
	"github.com/redial-webhooks/redial/internal/policy"
	"github.com/redial-webhooks/redial/internal/queue"
	"github.com/redial-webhooks/redial/internal/queue/jobargs"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/store/audit"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// UpdateWebhook changes a webhook and returns it. Given an etag, it changes the webhook
// only if that is still the webhook's etag.
func (a *Accounts) UpdateWebhook(ctx context.Context, id, etag string, c WebhookChange) (webhook.Webhook, error) {
	// Compiling can be slow, so it is done before the lock is taken, and then remembered.
	if err := filter.Check(strings.TrimSpace(store.Value(c.Filter))); err != nil {
		return webhook.Webhook{}, err
	}
	if store.Value(c.Status) == webhook.Active {
		// What the pause has already made expire must not depend on when the sweep last ran.
		if err := a.Queue.Expire(ctx, id); err != nil {
			return webhook.Webhook{}, err
		}
	}
	err := a.edit(ctx, id, func(q *store.Queries, d *draft, lane *queue.Lane) error {
		if etag != "" && etag != d.Etag {
			return webhook.Errorf(webhook.ErrConflict, "etag: webhook %s has been changed since it was read; read it again, and repeat the change",
				id).Because(webhook.ReasonWebhookChanged)
		}
		address, password := d.Kind.Address(d.fullURL(), d.Settings), d.URLPassword
		if err := a.change(ctx, q, d, c); err != nil {
			return err
		}
		lane.SetLimits(d.MaxInFlight, d.RateLimit)
		if c.Status != nil {
			written := d.previewed(c.Status)
			d.Status, d.PauseReason = written.Status, written.PauseReason
			lane.Signal(policy.StatusWritten{Status: *c.Status})
		}
		if d.Kind.Address(d.fullURL(), d.Settings) != address || d.URLPassword != password {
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
	return a.Queue.Transact(ctx, func(tx *queue.Tx) error {
		lane, err := tx.LockOne(ctx, id)
		if err != nil {
			return err
		}
		if err := audit.Log(ctx, tx.Queries, audit.Change{WebhookID: id}); err != nil {
			return err
		}
		tx.Enqueue(jobargs.Erase{WebhookIDs: []string{id}, Lanes: []int32{lane.Number}})
		return tx.DeleteWebhooks(ctx, []string{id})
	})
}

// errUnchanged, from the function given to edit, commits its work and saves no settings.
var errUnchanged = errors.New("the webhook is unchanged")

// edit saves what fn makes of a webhook's settings, under the webhook's lock.
func (a *Accounts) edit(ctx context.Context, id string, fn func(*store.Queries, *draft, *queue.Lane) error) error {
	return a.Queue.Transact(ctx, func(tx *queue.Tx) error {
		lane, err := tx.LockOne(ctx, id)
		if err != nil {
			return err
		}
		d, err := a.loadDraft(ctx, tx.Queries, id)
		if err != nil {
			return err
		}
		wasOrdered, wasSecret := d.Ordered, webhook.IsSecretURL(d.URL)
		before := d.fields()
		if err := fn(tx.Queries, d, lane); errors.Is(err, errUnchanged) {
			return nil
		} else if err != nil {
			return err
		}
		if err := audit.LogEdit(ctx, tx.Queries, d.changeSince(before, lane.WasPaused)); err != nil {
			return err
		}
		if !wasSecret && webhook.IsSecretURL(d.URL) {
			if err := tx.NoteUnmaskedAttempts(ctx, id, tx.Now); err != nil {
				return err
			}
		}
		if wasOrdered && !d.Ordered {
			tx.Enqueue(jobargs.Unblock{WebhookID: id, OrganizationID: d.OrganizationID})
		}
		settings, err := d.encodeSettings()
		if err != nil {
			return err
		}
		sealed, err := a.Keys.Seal(id, d.Credentials, d.sealed)
		if err != nil {
			return err
		}
		err = tx.UpdateWebhook(ctx, store.UpdateWebhookParams{
			ID:          id,
			ExternalID:  d.ExternalID,
			URL:         d.URL,
			Description: d.Description,
			Events:      d.Events,
			Channels:    d.Settings.GetChannels(),
			Filter:      d.Filter,
			Ordered:     d.Ordered,
			HeaderNames: d.headerNames(),
			Policy:      d.Policy,
			Settings:    settings,
			KeyID:       sealed.KeyID,
			Credentials: sealed.Ciphertext,
			Now:         tx.Now,
		})
		return orTakenExternalID(orUnknownPolicy(err, d.Policy), d.ExternalID)
	})
}

func (a *Accounts) loadDraft(ctx context.Context, q *store.Queries, id string) (*draft, error) {
	row, err := q.GetWebhook(ctx, id)
	if err != nil {
		return nil, store.OrNotFound(err, "webhook", id)
	}
	d := &draft{sealed: row.Webhook.Sealed()}
	if d.Webhook, err = row.Webhook.Domain(row.Lane); err != nil {
		return nil, err
	}
	d.Credentials, err = a.Keys.Open(id, d.sealed)
	return d, err
}
