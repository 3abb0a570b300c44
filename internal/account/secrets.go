package account

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/redial-webhooks/redial/internal/queue"
	"github.com/redial-webhooks/redial/internal/signature"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/store/audit"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// Signing is what a receiver needs to know of a webhook's keys.
type Signing struct {
	Secret      webhook.Secret // The newest.
	PublicKey   string         // Empty unless the webhook has ed25519 signatures.
	OldExpiries []time.Time    // When each earlier secret that still signs will stop, newest first.
}

// Signing returns the keys that verify a webhook's requests, once it has logged who asked.
func (a *Accounts) Signing(ctx context.Context, webhookID string) (Signing, error) {
	d, err := a.loadDraft(ctx, a.DB.Queries, webhookID)
	if err != nil {
		return Signing{}, err
	}
	if err := audit.Log(ctx, a.DB.Queries, audit.Change{OrganizationID: d.OrganizationID, WebhookID: webhookID}); err != nil {
		return Signing{}, err
	}
	s := Signing{Secret: d.Secrets[0]}
	if signature.Has(d.Settings.GetSignatures(), signature.Ed25519) {
		s.PublicKey = d.PublicKey()
	}
	for _, old := range d.Secrets[1:] {
		if !old.Expired(a.Now()) {
			s.OldExpiries = append(s.OldExpiries, old.ExpiresAt)
		}
	}
	return s, nil
}

// A Rotation says what a rotation has done.
type Rotation struct {
	Secret    webhook.Secret
	Shortened []time.Time // When each earlier secret that now stops sooner would have stopped.
}

// A RotationRequest asks for a new signing secret.
type RotationRequest struct {
	Secret    string // Empty means a random one.
	Overlap   time.Duration
	RequestID string
	DryRun    bool // Nothing is stored.
}

// RotateSecret gives a webhook a new secret. A repeat of a request changes nothing, and gets the newest secret.
func (a *Accounts) RotateSecret(ctx context.Context, webhookID string, req RotationRequest) (done Rotation, _ error) {
	rotate := func(q *store.Queries, d *draft, _ *queue.Lane) error {
		repeats, err := d.rememberRotation(req)
		switch {
		case err != nil, repeats && req.DryRun:
			return err
		case repeats: // The secret may be newer than the one that the first request got, so this is logged too.
			done.Secret = d.Secrets[0]
			err := audit.Log(ctx, q, audit.Change{OrganizationID: d.OrganizationID, WebhookID: d.ID, Detail: "a repeat, which changed nothing"})
			return cmp.Or(err, errUnchanged)
		}
		if done.Secret, err = d.parseSecret(req.Secret); err != nil {
			return err
		}
		now := a.Now()
		done.Shortened = d.OverlapsBeyond(now.Add(req.Overlap))
		return d.Rotate(done.Secret, req.Overlap, now)
	}
	if !req.DryRun {
		err := a.edit(ctx, webhookID, rotate)
		return done, err
	}
	d, err := a.loadDraft(ctx, a.DB.Queries, webhookID)
	if err == nil {
		err = rotate(a.DB.Queries, d, nil)
	}
	return done, err
}

// CheckKeys fails if the keyring lacks a key that stored credentials are encrypted with.
func (a *Accounts) CheckKeys(ctx context.Context) error {
	keys, err := a.DB.ListKeysInUse(ctx)
	if err != nil {
		return fmt.Errorf("list the encryption keys in use: %w", err)
	}
	for _, key := range keys {
		if !a.Keys.Has(key.KeyID) {
			return fmt.Errorf("REDIAL_ENCRYPTION_KEY lacks the key (id %s) that the secrets of %d webhooks are encrypted with; "+
				"put it back in the list, and to retire it, run `redial keys reencrypt` first", key.KeyID, key.Webhooks)
		}
	}
	return nil
}

// Reencrypt encrypts all credentials with the keyring's first key, so that the others
// can be retired. It returns how many were under another key.
func (a *Accounts) Reencrypt(ctx context.Context) (int, error) {
	count := 0
	for after := ""; ; {
		rows, err := a.DB.ListCredentialsUnderOtherKeys(ctx, a.Keys.Primary(), after)
		if err != nil || len(rows) == 0 {
			return count, err
		}
		for _, row := range rows {
			if err := a.reencrypt(ctx, row); err != nil {
				return count, fmt.Errorf("re-encrypt webhook %s: %w", row.ID, err)
			}
		}
		count, after = count+len(rows), rows[len(rows)-1].ID
	}
}

func (a *Accounts) reencrypt(ctx context.Context, row store.Webhook) error {
	credentials, err := a.Keys.Open(row.ID, row.Sealed())
	if err != nil {
		return err
	}
	sealed, err := a.Keys.Seal(row.ID, credentials, row.Sealed())
	if err != nil {
		return err
	}
	return a.DB.ReplaceCredentials(ctx, store.ReplaceCredentialsParams{
		ID:          row.ID,
		Previous:    row.Credentials,
		KeyID:       sealed.KeyID,
		Credentials: sealed.Ciphertext,
	})
}
