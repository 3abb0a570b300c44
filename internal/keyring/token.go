package keyring

import (
	"encoding/base64"
	"encoding/binary"
	"strings"
	"time"
)

// expiryBytes is the length of the time that a token's content begins with.
const expiryBytes = 8

// SealToken encrypts a secret into text that is safe in a cookie or a URL. The token opens only
// for the same purpose, and only until it expires.
func (k *Keyring) SealToken(purpose, secret string, expires time.Time) string {
	box := k.encrypt(purpose, append(binary.BigEndian.AppendUint64(nil, uint64(expires.Unix())), secret...), Box{})
	return box.KeyID + "." + base64.RawURLEncoding.EncodeToString(box.Ciphertext)
}

// OpenToken returns the secret in a token that [Keyring.SealToken] made for this purpose.
func (k *Keyring) OpenToken(purpose, token string, now time.Time) (secret string, ok bool) {
	keyID, encoded, _ := strings.Cut(token, ".")
	ciphertext, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil {
		return "", false
	}
	content, err := k.Decrypt(purpose, Box{keyID, ciphertext})
	if err != nil || now.Unix() >= int64(binary.BigEndian.Uint64(content)) {
		return "", false
	}
	return string(content[expiryBytes:]), true
}
