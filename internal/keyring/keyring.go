// Package keyring encrypts webhooks' credentials for storage, with AES-256-GCM.
// A [Keyring] holds several keys so that they can be rolled: the first encrypts,
// and any of them decrypts.
package keyring

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/redial-webhooks/redial/internal/webhook"
)

const keyBytes = 32

// A Keyring seals and opens credentials. It is safe for concurrent use.
type Keyring struct {
	primary string
	keys    map[string]cipher.AEAD
}

// Sealed is a ciphertext, with the id of the key that made it.
type Sealed struct {
	KeyID      string
	Ciphertext []byte
}

// NewKey returns a random key in the form that [New] takes.
func NewKey() string {
	key := make([]byte, keyBytes)
	rand.Read(key)
	return base64.StdEncoding.EncodeToString(key)
}

// New returns a keyring of the given keys, each the base64 of 32 bytes.
func New(keys []string) (*Keyring, error) {
	if len(keys) == 0 {
		return nil, errors.New("no key was given")
	}
	k := &Keyring{keys: make(map[string]cipher.AEAD)}
	for i, text := range keys {
		key, err := base64.StdEncoding.DecodeString(text)
		if err != nil || len(key) != keyBytes {
			return nil, fmt.Errorf("key %d of %d is not the base64 of %d bytes", i+1, len(keys), keyBytes)
		}
		block, err := aes.NewCipher(key)
		if err != nil {
			return nil, err
		}
		digest := sha256.Sum256(key)
		id := hex.EncodeToString(digest[:8])
		if k.keys[id], err = cipher.NewGCMWithRandomNonce(block); err != nil {
			return nil, err
		}
		if i == 0 {
			k.primary = id
		}
	}
	return k, nil
}

// Primary returns the id of the key that encrypts.
func (k *Keyring) Primary() string { return k.primary }

// Has reports whether the keyring holds the key with the given id.
func (k *Keyring) Has(keyID string) bool { return k.keys[keyID] != nil }

// Seal encrypts a webhook's credentials. They open for that webhook only.
func (k *Keyring) Seal(webhookID string, c webhook.Credentials) (Sealed, error) {
	plain, err := json.Marshal(c)
	if err != nil {
		return Sealed{}, fmt.Errorf("encode the credentials of webhook %s: %w", webhookID, err)
	}
	return Sealed{KeyID: k.primary, Ciphertext: k.keys[k.primary].Seal(nil, nil, plain, []byte(webhookID))}, nil
}

// Open decrypts a webhook's credentials.
func (k *Keyring) Open(webhookID string, s Sealed) (webhook.Credentials, error) {
	var c webhook.Credentials
	if !k.Has(s.KeyID) {
		return c, fmt.Errorf("webhook %s is encrypted with key %s; add that key to REDIAL_ENCRYPTION_KEY on this node", webhookID, s.KeyID)
	}
	plain, err := k.keys[s.KeyID].Open(nil, nil, s.Ciphertext, []byte(webhookID))
	if err == nil {
		err = json.Unmarshal(plain, &c)
	}
	if err != nil {
		return c, fmt.Errorf("decrypt the credentials of webhook %s: %w", webhookID, err)
	}
	return c, nil
}
