package store

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/redial-webhooks/redial/internal/keyring"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// Domain returns the row, with its lane, as the rest of Redial knows it.
func (w Webhook) Domain(l Lane) (webhook.Webhook, error) {
	settings, err := w.DecodeSettings()
	return webhook.Webhook{
		ID:             w.ID,
		OrganizationID: w.OrganizationID,
		ExternalID:     w.ExternalID,
		Kind:           w.Kind,
		URL:            w.URL,
		Description:    w.Description,
		Events:         w.Events,
		Filter:         w.Filter,
		Ordered:        w.Ordered,
		HeaderNames:    w.HeaderNames,
		BodyFormat:     w.BodyFormat,
		Policy:         Value(w.Policy),
		Settings:       settings,
		Etag:           w.etag(l),
		CreatedAt:      w.CreatedAt,
		UpdatedAt:      w.UpdatedAt,
		MaxInFlight:    l.MaxInFlight,
		RateLimit:      l.RateLimit,
		Status:         l.Status,
		PausedAt:       l.PausedAt,
		PauseReason:    l.PauseReason,
		FailingSince:   l.FailingSince,
		LastSuccessAt:  l.LastSuccessAt,
		LastFailure:    l.LastFailure,
		LastStatusCode: l.LastStatusCode,
	}, err
}

// DecodeSettings returns the settings that have no column of their own.
func (w Webhook) DecodeSettings() (*webhook.Settings, error) {
	settings := &webhook.Settings{}
	if err := proto.Unmarshal(w.Settings, settings); err != nil {
		return nil, fmt.Errorf("decode the settings of webhook %s: %w", w.ID, err)
	}
	return settings, nil
}

// Sealed returns the webhook's encrypted credentials.
func (w Webhook) Sealed() keyring.Box {
	return keyring.Box{KeyID: w.KeyID, Ciphertext: w.Credentials}
}

// etag is a hash of the stored settings. Secrets count by their ciphertext, which gives
// no way to guess them.
func (w Webhook) etag(l Lane) string {
	h := sha256.New()
	fmt.Fprintf(h, "%q %q %q %q %t %q %d %g %x %x", w.URL, w.Description, w.Events, w.Filter, w.Ordered, Value(w.Policy),
		l.MaxInFlight, l.RateLimit, w.Settings, w.Credentials)
	if w.ExternalID != "" {
		fmt.Fprintf(h, " %q", w.ExternalID)
	}
	return hex.EncodeToString(h.Sum(nil)[:8])
}
