package keyring

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
)

// Marks returns names for a secret that are safe to store, one for each key, with the primary's
// first. Unlike a hash, a mark is no help in guessing the secret to anyone who lacks the key.
func (k *Keyring) Marks(secret string) []string {
	marks := make([]string, len(k.markKeys))
	for i, key := range k.markKeys {
		marks[i] = hex.EncodeToString(authenticate(key, secret)[:16])
	}
	return marks
}

func authenticate(key []byte, text string) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}
