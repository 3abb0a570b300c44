package webhook

import (
	"crypto/rand"
	"encoding/base64"
	"slices"
	"strings"
	"time"
)

// The limits on rotation.
const (
	MaxLiveSecrets = 5
	DefaultOverlap = 24 * time.Hour
)

const (
	secretPrefix = "whsec_"
	minKeyBytes  = 24
	newKeyBytes  = 32
	maxKeyBytes  = 64
)

// Credentials are the part of a webhook that is encrypted at rest and never
// logged. Their JSON form is stored, so its names must not change.
type Credentials struct {
	Secrets     []Secret          `json:"secrets"` // Newest first.
	Headers     map[string]string `json:"headers,omitempty"`
	URLPassword string            `json:"url_password,omitempty"`
}

// A Secret signs requests.
type Secret struct {
	Key       []byte    `json:"key"`
	ExpiresAt time.Time `json:"expires_at,omitzero"` // Zero until it is rotated out.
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
		return Secret{}, Invalid("secret", "must be %s and the base64 of %d to %d bytes; leave it out to get a new one",
			secretPrefix, minKeyBytes, maxKeyBytes)
	}
	return Secret{Key: key}, nil
}

// Reveal returns the secret in the form that receivers' libraries take.
func (s Secret) Reveal() string {
	return secretPrefix + base64.StdEncoding.EncodeToString(s.Key)
}

// LiveSecrets returns the secrets that sign at the given time, newest first.
func (c Credentials) LiveSecrets(now time.Time) []Secret {
	return slices.DeleteFunc(slices.Clone(c.Secrets), func(s Secret) bool {
		return !s.ExpiresAt.IsZero() && !s.ExpiresAt.After(now)
	})
}

// Rotate makes next the newest secret. No other outlives the overlap, so an
// overlap of zero also ends a leaked secret from an earlier rotation.
func (c *Credentials) Rotate(next Secret, overlap time.Duration, now time.Time) error {
	end := now.Add(overlap)
	rotated := Credentials{Secrets: []Secret{next}}
	for _, old := range c.Secrets {
		if old.ExpiresAt.IsZero() || old.ExpiresAt.After(end) {
			old.ExpiresAt = end
		}
		if !slices.Equal(old.Key, next.Key) {
			rotated.Secrets = append(rotated.Secrets, old)
		}
	}
	live := rotated.LiveSecrets(now)
	if len(live) > MaxLiveSecrets {
		return Errorf(ErrWrongState, "at most %d secrets may be live; wait for an old one to expire, or rotate with an overlap of 0s to end them all",
			MaxLiveSecrets).Because(ReasonTooManySecrets)
	}
	c.Secrets = live
	return nil
}
