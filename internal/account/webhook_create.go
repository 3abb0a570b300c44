package account

import (
	"cmp"
	"context"

	"github.com/redial-webhooks/redial/internal/policy"
	"github.com/redial-webhooks/redial/internal/queue"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/store/audit"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A NewWebhook describes a webhook to create.
type NewWebhook struct {
	WebhookChange
	OrganizationID string
	Kind           webhook.Kind
	Secret         string // Empty means a random one.
	RequestID      string
	NoSignatures   bool // It does not get the default signatures.
	HidesSecret    bool // The caller will not be told the secret.
	ByOwnToken     bool // The caller's token is the organization's own, so max_webhooks applies.
}

// CreateWebhook creates a webhook, and returns it and its secret. For a repeat of a
// request that had a request id, it returns the webhook that it made then.
func (a *Accounts) CreateWebhook(ctx context.Context, n NewWebhook) (webhook.Webhook, webhook.Secret, error) {
	wanted, err := a.newDraft(n)
	if err != nil {
		return webhook.Webhook{}, webhook.Secret{}, err
	}
	var id string
	err = a.Queue.Transact(ctx, func(tx *queue.Tx) error {
		org, err := tx.LockOrganization(ctx, n.OrganizationID)
		if err != nil {
			return store.OrNotFound(err, "organization", n.OrganizationID)
		}
		if id, err = tx.GetWebhookIDByRequest(ctx, n.OrganizationID, n.RequestID); !store.NoRows(err) {
			return err
		}
		if err := checkRoom(ctx, tx, org, n.ByOwnToken); err != nil {
			return err
		}
		if err := a.complete(ctx, tx.Queries, wanted, n); err != nil {
			return err
		}
		id = webhook.WebhookID.New(tx.Now)
		wanted.ID = id
		return a.insertWebhook(ctx, tx, wanted, n)
	})
	if err != nil {
		return webhook.Webhook{}, webhook.Secret{}, orTakenExternalID(orUnknownPolicy(err, wanted.Policy), wanted.ExternalID)
	}
	stored, err := a.loadDraft(ctx, a.DB.Queries, id)
	if err == nil && id != wanted.ID {
		err = a.answerRepeat(ctx, stored, wanted, n)
	}
	if err != nil {
		return webhook.Webhook{}, webhook.Secret{}, err
	}
	stoppages, err := a.DB.Stoppages(ctx, []string{id})
	stored.Stoppage = stoppages[id]
	return stored.Webhook, stored.Secrets[0], err
}

// newDraft checks a request by itself. The defaults come later, with [Accounts.complete], so that a
// repeat of the request is recognized whatever has become of them.
func (a *Accounts) newDraft(n NewWebhook) (*draft, error) {
	d := &draft{Webhook: webhook.Webhook{
		OrganizationID: n.OrganizationID,
		Kind:           n.Kind,
		BodyFormat:     cmp.Or(store.Value(n.BodyFormat), webhook.FormatEnvelope),
		Settings:       &webhook.Settings{},
	}}
	d.createdPaused = store.Value(n.Status) == webhook.Paused
	d.noSignatures = n.NoSignatures
	if err := d.apply(n.WebhookChange, a.Guard); err != nil {
		return nil, err
	}
	if n.NoSignatures && len(d.Settings.GetSignatures()) > 0 {
		return nil, webhook.Invalid("no_signatures", "contradicts signatures; leave out one of the two")
	}
	if n.RequestID == "" {
		return d, nil
	}
	return d, d.rememberRequest(n)
}

// checkRoom refuses one webhook too many. The count is exact, since the organization is locked.
func checkRoom(ctx context.Context, tx *queue.Tx, org store.Organization, byOwnToken bool) error {
	count, err := tx.CountWebhooks(ctx, org.ID)
	switch {
	case err != nil:
		return err
	case count >= webhook.MaxPerOrganization:
		return webhook.Errorf(webhook.ErrOverLimit, "organization %s has reached the limit of 1,000 webhooks; delete one first", org.ID)
	case byOwnToken && count >= int64(org.MaxWebhooks):
		return webhook.Errorf(webhook.ErrOverLimit,
			"this organization's limit on webhooks is %d, and it has %d; delete those that you no longer need, or ask for a higher limit (max_webhooks)",
			org.MaxWebhooks, count)
	}
	return nil
}

func (a *Accounts) insertWebhook(ctx context.Context, tx *queue.Tx, d *draft, n NewWebhook) error {
	settings, err := d.encodeSettings()
	if err != nil {
		return err
	}
	sealed, err := a.Keys.Seal(d.ID, d.Credentials, d.sealed)
	if err != nil {
		return err
	}
	err = tx.InsertWebhook(ctx, store.InsertWebhookParams{
		ID:             d.ID,
		OrganizationID: d.OrganizationID,
		RequestID:      n.RequestID,
		ExternalID:     d.ExternalID,
		Kind:           d.Kind,
		URL:            d.URL,
		Description:    d.Description,
		Events:         d.Events,
		Channels:       d.Settings.GetChannels(),
		Filter:         d.Filter,
		Ordered:        d.Ordered,
		HeaderNames:    d.headerNames(),
		BodyFormat:     d.BodyFormat,
		Policy:         d.Policy,
		Settings:       settings,
		KeyID:          sealed.KeyID,
		Credentials:    sealed.Ciphertext,
		Now:            tx.Now,
	})
	if err != nil {
		return err
	}
	if err := a.startIdleTimeout(ctx, tx.Queries, d); err != nil {
		return err
	}
	lane, err := tx.OpenLane(ctx, d.ID, d.OrganizationID, d.Kind, d.MaxInFlight)
	if err != nil {
		return err
	}
	lane.SetLimits(d.MaxInFlight, d.RateLimit)
	if n.Status != nil {
		d.Status = *n.Status
		lane.Signal(policy.StatusWritten{Status: *n.Status})
	}
	return audit.Log(ctx, tx.Queries, d.changeSince(nil, false))
}
