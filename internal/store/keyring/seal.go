package keyring

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/redial-webhooks/redial/internal/webhook"
)

// Sealed holds a webhook's encrypted credentials.
type Sealed struct {
	Main  Box // What every release knows.
	Extra Box // The [webhook.Extra] credentials. It has no KeyID if there are none.
}

// A Box is a ciphertext, with the id of the key that made it.
type Box struct {
	KeyID      string
	Ciphertext []byte
}

// extra is the content of [Sealed.Extra].
type extra struct {
	webhook.Extra
	// SecretTexts has the text of each imported secret, by the secret's key in hexadecimal.
	SecretTexts map[string]string `json:"secret_texts,omitempty"`
}

// extraLabel keeps one of a webhook's boxes from being opened as the other.
const extraLabel = "/extra"

// Seal encrypts a webhook's credentials with the first key. They open for that webhook
// only. Any box of previous that already is what Seal would make is kept, so that a
// ciphertext changes only with its content or its key.
func (k *Keyring) Seal(webhookID string, c webhook.Credentials, previous Sealed) (Sealed, error) {
	x := extra{Extra: c.Extra, SecretTexts: make(map[string]string)}
	for _, secret := range c.Secrets {
		if secret.Text != "" {
			x.SecretTexts[hex.EncodeToString(secret.Key)] = secret.Text
		}
	}
	mainJSON, mainErr := json.Marshal(c)
	extraJSON, extraErr := json.Marshal(x)
	if err := errors.Join(mainErr, extraErr); err != nil {
		return Sealed{}, fmt.Errorf("encode the credentials of webhook %s: %w", webhookID, err)
	}
	sealed := Sealed{Main: k.encrypt(webhookID, mainJSON, previous.Main), Extra: Box{Ciphertext: []byte{}}}
	if string(extraJSON) != "{}" {
		sealed.Extra = k.encrypt(webhookID+extraLabel, extraJSON, previous.Extra)
	}
	return sealed, nil
}

// Open decrypts a webhook's credentials.
func (k *Keyring) Open(webhookID string, s Sealed) (webhook.Credentials, error) {
	c, err := decode[webhook.Credentials](k, webhookID, s.Main)
	var x extra
	if err == nil && s.Extra.KeyID != "" {
		x, err = decode[extra](k, webhookID+extraLabel, s.Extra)
	}
	if err != nil {
		return webhook.Credentials{}, fmt.Errorf("decrypt the credentials of webhook %s: %w", webhookID, err)
	}
	c.Extra = x.Extra
	for i, secret := range c.Secrets {
		c.Secrets[i].Text = x.SecretTexts[hex.EncodeToString(secret.Key)]
	}
	return c, nil
}

func (k *Keyring) encrypt(label string, plain []byte, previous Box) Box {
	if old, err := k.decrypt(label, previous); err == nil && previous.KeyID == k.primary && bytes.Equal(old, plain) {
		return previous
	}
	return Box{KeyID: k.primary, Ciphertext: k.keys[k.primary].Seal(nil, nil, plain, []byte(label))}
}

func (k *Keyring) decrypt(label string, box Box) ([]byte, error) {
	if !k.Has(box.KeyID) {
		return nil, fmt.Errorf("they are encrypted with key %s; add that key to REDIAL_ENCRYPTION_KEY on this node", box.KeyID)
	}
	return k.keys[box.KeyID].Open(nil, nil, box.Ciphertext, []byte(label))
}

func decode[T webhook.Credentials | extra](k *Keyring, label string, box Box) (T, error) {
	var content T
	plain, err := k.decrypt(label, box)
	if err == nil {
		err = json.Unmarshal(plain, &content)
	}
	return content, err
}
