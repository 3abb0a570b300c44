package keyring

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/redial-webhooks/redial/internal/webhook"
)

// A Box is a ciphertext, with the id of the key that made it.
type Box struct {
	KeyID      string
	Ciphertext []byte
}

// Seal encrypts a webhook's credentials with the first key. They open for that webhook
// only. If previous already is what Seal would make, it is kept, so that a ciphertext
// changes only with its content or its key.
func (k *Keyring) Seal(webhookID string, c webhook.Credentials, previous Box) (Box, error) {
	plain, err := json.Marshal(c)
	if err != nil {
		return Box{}, fmt.Errorf("encode the credentials of webhook %s: %w", webhookID, err)
	}
	return k.encrypt(webhookID, plain, previous), nil
}

// Open decrypts a webhook's credentials.
func (k *Keyring) Open(webhookID string, box Box) (webhook.Credentials, error) {
	var c webhook.Credentials
	plain, err := k.Decrypt(webhookID, box)
	if err == nil {
		err = json.Unmarshal(plain, &c)
	}
	if err != nil {
		return webhook.Credentials{}, fmt.Errorf("decrypt the credentials of webhook %s: %w", webhookID, err)
	}
	return c, nil
}

func (k *Keyring) encrypt(label string, plain []byte, previous Box) Box {
	if old, err := k.Decrypt(label, previous); err == nil && previous.KeyID == k.Primary() && bytes.Equal(old, plain) {
		return previous
	}
	return Box{KeyID: k.Primary(), Ciphertext: k.keys[k.Primary()].Seal(nil, nil, plain, []byte(label))}
}

// Decrypt returns the content of a box that was encrypted under the given label.
func (k *Keyring) Decrypt(label string, box Box) ([]byte, error) {
	if !k.Has(box.KeyID) {
		return nil, fmt.Errorf("they are encrypted with key %s; add that key to REDIAL_ENCRYPTION_KEY on this node", box.KeyID)
	}
	return k.keys[box.KeyID].Open(nil, nil, box.Ciphertext, []byte(label))
}
