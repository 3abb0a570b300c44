package account

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"time"

	"github.com/redial-webhooks/redial/internal/store"
)

// An organization keeps only its newest answers, and so does the console.
const (
	maxFormAnswers     = 1000
	maxFormAnswerBytes = 64 << 20
)

// maxFormAnswerBytesPerMinute keeps one organization's forms from flooding the database's log.
const maxFormAnswerBytesPerMinute = 16 << 20

// KeepFormAnswer stores the page that answered a form until the token's session ends, or if
// once is set, until the page is first read. It returns the id by which to ask for the page.
//
// The page may hold secrets. It is encrypted with the token, of which the database has only a
// hash, so neither a backup nor the nodes' encryption key reveals it.
func (a *Accounts) KeepFormAnswer(ctx context.Context, token string, page []byte, once bool) (string, error) {
	sealer, err := sealerFor(token)
	if err != nil {
		return "", err
	}
	id, hashed := store.NewID(a.Now()), digestOf(token).bytes()
	stored, err := a.DB.InsertFormAnswer(ctx, store.InsertFormAnswerParams{
		ID: id, Digest: hashed, Once: once, Sealed: sealer.Seal(nil, nil, page, nil),
		Recent: store.Floor(a.Now().Add(-time.Minute)), MaxRecentBytes: maxFormAnswerBytesPerMinute,
	})
	if err != nil {
		return "", err
	}
	if stored == 0 {
		return "", errors.New("the session has ended, or too much has been kept in the last minute")
	}
	err = a.DB.TrimFormAnswers(ctx, store.TrimFormAnswersParams{Digest: hashed, MaxRows: maxFormAnswers, MaxBytes: maxFormAnswerBytes})
	return hex.EncodeToString(id[:]), err
}

// FormAnswer returns a page that [Accounts.KeepFormAnswer] has stored for the token, if it still has it.
func (a *Accounts) FormAnswer(ctx context.Context, token, id string) (page []byte, found bool, err error) {
	bits, _ := hex.DecodeString(id) // A text that is no id gives too few bytes, or finds nothing.
	if len(bits) != len(store.ID{}) {
		return nil, false, nil
	}
	sealed, err := a.DB.TakeFormAnswer(ctx, store.ID(bits), digestOf(token).bytes())
	if store.NoRows(err) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, err
	}
	sealer, err := sealerFor(token)
	if err != nil {
		return nil, false, err
	}
	page, err = sealer.Open(nil, nil, sealed, nil)
	return page, true, err
}

func sealerFor(token string) (cipher.AEAD, error) {
	key, err := hkdf.Key(sha256.New, []byte(token), nil, "form answers", 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}
