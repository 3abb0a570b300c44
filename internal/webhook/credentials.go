package webhook

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// The limits on rotation.
const (
	maxLiveSecrets = 5
	DefaultOverlap = 24 * time.Hour
)

const (
	secretPrefix = "whsec_"
	minKeyBytes  = 24
	newKeyBytes  = 32
	maxKeyBytes  = 64

	minImportedRunes = 8
	maxImportedRunes = 256
)

// Credentials are the part of a webhook that is encrypted at rest and never
// logged. Their JSON form is stored, so its names must not change.
type Credentials struct {
	Secrets     []Secret          `json:"secrets"` // Newest first.
	Headers     map[string]string `json:"headers,omitempty"`
	URLPassword string            `json:"url_password,omitempty"`
	// URLTarget is the path and the query of a secret URL.
	URLTarget string `json:"url_target,omitempty"`
	// PrivateKey makes ed25519 signatures. It is never shown.
	PrivateKey ed25519.PrivateKey `json:"private_key,omitempty"`
	// RequestDigests has the hash of the request that created the webhook, which is encrypted
	// because a weak password in the request could be guessed from it. If the request was not
	// recorded, it has the hash of each request that it may have been, or none if that is unknown.
	RequestDigests [][]byte `json:"request_digests,omitempty"`
	// Rotations has the newest of the rotations that had a request id, newest first.
	Rotations []RotationDigest `json:"rotations,omitempty"`
	// Masked holds the value of each [MaskedField], by its path.
	Masked map[string]MaskedValue `json:"masked,omitempty"`
}

// A RotationDigest has the hashes by which a repeat of a rotation is recognized.
type RotationDigest struct {
	RequestID uint64 `json:"request_id"`
	Input     uint64 `json:"input"`
}

// PublicKey returns the key that verifies what PrivateKey signs, in the Standard Webhooks form.
func (c Credentials) PublicKey() string {
	return "whpk_" + base64.StdEncoding.EncodeToString(c.PrivateKey[ed25519.SeedSize:])
}

// A Secret signs requests.
type Secret struct {
	Key       []byte    `json:"key"`
	ExpiresAt time.Time `json:"expires_at,omitzero"` // Zero until it is rotated out.
	// Text is the secret as it was imported. It is empty if that was the standard form of Key.
	Text string `json:"text,omitempty"`
}

// ParseSecret reads a secret in the Standard Webhooks form. Given none, it
// makes a random one.
func ParseSecret(text string) (Secret, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		key := make([]byte, newKeyBytes)
		rand.Read(key)
		return Secret{Key: key}, nil
	}
	encoded, ok := strings.CutPrefix(text, secretPrefix)
	key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	if !ok || err != nil || len(key) < minKeyBytes || len(key) > maxKeyBytes {
		return Secret{}, Invalid("secret", "must be %s and the base64 of %d to %d bytes, unless the webhook has a stripe, github or shopify signature; "+
			"leave it out to get a new one",
			secretPrefix, minKeyBytes, maxKeyBytes)
	}
	return Secret{Key: key}, nil
}

// ImportSecret is [ParseSecret] for a webhook that signs with the text of its secret. It
// keeps the text exactly. If the text is not in the standard form, its bytes are the key.
func ImportSecret(text string) (Secret, error) {
	if standard, err := ParseSecret(text); err == nil {
		text = strings.TrimSpace(text)
		if text != standard.Standard() {
			standard.Text = text
		}
		return standard, nil
	}
	// A space is printable, so it may be a part of the secret.
	text = strings.Trim(text, "\t\r\n")
	length := utf8.RuneCountInString(text)
	if length < minImportedRunes || length > maxImportedRunes || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return Secret{}, Invalid("secret", "must be %d to %d printable characters; leave it out to get a new one", minImportedRunes, maxImportedRunes)
	}
	if text == Mask {
		return Secret{}, Invalid("secret", "is the mask that stands for a hidden value; give the real secret")
	}
	return Secret{Key: []byte(text), Text: text}, nil
}

// Reveal returns the secret as its receiver holds it.
func (s Secret) Reveal() string {
	if s.Text != "" {
		return s.Text
	}
	return s.Standard()
}

// Standard returns the secret in the form that Standard Webhooks libraries take.
func (s Secret) Standard() string {
	return secretPrefix + base64.StdEncoding.EncodeToString(s.Key)
}

// Expired reports whether the secret has stopped signing by the given time.
func (s Secret) Expired(now time.Time) bool {
	return !s.ExpiresAt.IsZero() && !s.ExpiresAt.After(now)
}

// OverlapsBeyond returns the expiries of the old secrets that would still sign after a time.
func (c Credentials) OverlapsBeyond(end time.Time) (expiries []time.Time) {
	for _, old := range c.Secrets {
		if old.ExpiresAt.After(end) {
			expiries = append(expiries, old.ExpiresAt)
		}
	}
	return expiries
}

// Rotate makes next the newest secret. No other outlives the overlap, so an
// overlap of zero also ends a leaked secret from an earlier rotation.
func (c *Credentials) Rotate(next Secret, overlap time.Duration, now time.Time) error {
	end := now.Add(overlap)
	live := []Secret{next}
	for _, old := range c.Secrets {
		if old.ExpiresAt.IsZero() || old.ExpiresAt.After(end) {
			old.ExpiresAt = end
		}
		if !slices.Equal(old.Key, next.Key) && !old.Expired(now) {
			live = append(live, old)
		}
	}
	if len(live) > maxLiveSecrets {
		return Errorf(ErrWrongState, "at most %d secrets may be live; wait for an old one to expire, or rotate with an overlap of 0s to end them all",
			maxLiveSecrets).Because(ReasonTooManySecrets)
	}
	c.Secrets = live
	return nil
}
