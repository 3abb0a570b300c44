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
	"errors"
	"fmt"
)

const keyBytes = 32

// A Keyring seals and opens credentials. It is safe for concurrent use.
type Keyring struct {
	ids      []string
	keys     map[string]cipher.AEAD
	markKeys [][]byte // Derived from the keys, in the order of ids.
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
		k.ids = append(k.ids, id)
		k.markKeys = append(k.markKeys, authenticate(key, "marks"))
	}
	return k, nil
}

// Primary returns the id of the key that encrypts.
func (k *Keyring) Primary() string { return k.ids[0] }

// IDs returns the ids of all the keys, with the primary first.
func (k *Keyring) IDs() []string { return k.ids }

// Has reports whether the keyring holds the key with the given id.
func (k *Keyring) Has(keyID string) bool { return k.keys[keyID] != nil }
