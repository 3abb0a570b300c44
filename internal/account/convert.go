package account

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"

	"github.com/redial-webhooks/redial/internal/keyring"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// secondBox is the part of a webhook's credentials that was encrypted apart up to schema 18.
type secondBox struct {
	PrivateKey    []byte                         `json:"private_key"`
	RequestDigest []byte                         `json:"request_digest"`
	Masked        map[string]webhook.MaskedValue `json:"masked"`
	SecretTexts   map[string]string              `json:"secret_texts"` // By the secret's key, in hexadecimal.
}

// ConvertCredentials finishes migrations 19 and 24, which had no key to do so: it puts all of
// each webhook's credentials in one box, a URL that looks like a key among them. It must
// return before the caller uses any credentials.
// Several nodes may call it at once, and each returns only when all are converted.
func (a *Accounts) ConvertCredentials(ctx context.Context) error {
	for _, convertBatch := range []func(context.Context, *store.Queries) (bool, error){a.convertBoxes, a.convertURLs} {
		for more := true; more; {
			err := a.DB.Transact(ctx, func(q *store.Queries) (err error) {
				more, err = convertBatch(ctx, q)
				return err
			})
			if err != nil {
				return fmt.Errorf("convert the credentials that an earlier release stored: %w", err)
			}
		}
	}
	return nil
}

func (a *Accounts) convertBoxes(ctx context.Context, q *store.Queries) (more bool, _ error) {
	rows, err := q.TakeUnconvertedCredentials(ctx)
	if err != nil {
		return false, err
	}
	for _, row := range rows {
		if err := a.convert(ctx, q, row); err != nil {
			return false, fmt.Errorf("webhook %s: %w", row.WebhookID, err)
		}
	}
	return len(rows) > 0, nil
}

func (a *Accounts) convert(ctx context.Context, q *store.Queries, row store.UnconvertedCredential) error {
	d, err := a.loadDraft(ctx, q, row.WebhookID)
	if err != nil {
		return err
	}
	second, err := a.openSecondBox(row)
	if err != nil {
		return err
	}
	d.PrivateKey, d.Masked = second.PrivateKey, second.Masked
	for i, secret := range d.Secrets {
		d.Secrets[i].Text = second.SecretTexts[hex.EncodeToString(secret.Key)]
	}
	switch {
	case second.RequestDigest != nil:
		d.RequestDigests = [][]byte{second.RequestDigest}
	case row.KeyID == "" && d.UpdatedAt.Equal(d.CreatedAt):
		if err := d.inferRequests(); err != nil {
			return err
		}
	}
	sealed, err := a.Keys.Seal(d.ID, d.Credentials, d.sealed)
	if err != nil {
		return err
	}
	return q.ReplaceCredentials(ctx, store.ReplaceCredentialsParams{ID: d.ID, Previous: d.sealed.Ciphertext, KeyID: sealed.KeyID, Credentials: sealed.Ciphertext})
}

func (a *Accounts) openSecondBox(row store.UnconvertedCredential) (secondBox, error) {
	var content secondBox
	if row.KeyID == "" {
		return content, nil
	}
	plain, err := a.Keys.Decrypt(row.WebhookID+"/extra", keyring.Box{KeyID: row.KeyID, Ciphertext: row.Credentials})
	if err == nil {
		err = json.Unmarshal(plain, &content)
	}
	return content, err
}

// inferRequests is for a webhook of schema 2, which stored no digest. Until it is edited it
// shows what its request asked for, but not whether that named the secret, or a pause.
func (d *draft) inferRequests() error {
	for _, secret := range []string{"", d.Secrets[0].Reveal()} {
		for _, status := range []webhook.Status{webhook.Active, webhook.Paused} {
			digest, err := d.digest(secret, status)
			if err != nil {
				return err
			}
			d.RequestDigests = append(d.RequestDigests, digest)
		}
	}
	return nil
}
