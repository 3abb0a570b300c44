package account

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/store/audit"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// digest sums up a draft without its signing secrets, together with the secret and the
// status that its creation asked for. Digests are stored, so their form must not change.
func (d *draft) digest(secret string, status webhook.Status) ([]byte, error) {
	settings, err := d.encodeSettings()
	h := sha256.New()
	fmt.Fprintf(h, "%q %q %q %q %q %t %q %q %q %d %g %x %q %t", d.fullURL(), d.URLPassword, d.Description, d.Events, d.Filter, d.Ordered,
		d.Headers, d.BodyFormat, d.Policy, d.MaxInFlight, d.RateLimit, settings, secret, status == webhook.Paused)
	if d.Kind != webhook.KindHTTP {
		fmt.Fprintf(h, " %q", d.Kind)
	}
	if len(d.Masked) > 0 {
		fmt.Fprintf(h, " %q", d.Masked)
	}
	if webhook.IsSecretURL(d.URL) != webhook.LooksLikeKey(d.fullURL()) {
		fmt.Fprint(h, " secret_url")
	}
	if d.ExternalID != "" {
		fmt.Fprintf(h, " external_id %q", d.ExternalID)
	}
	if d.noSignatures {
		fmt.Fprint(h, " no_signatures")
	}
	return h.Sum(nil), err
}

// rememberRequest keeps the digest by which a repeat of the request is recognized, also
// after the webhook has been edited.
func (d *draft) rememberRequest(n NewWebhook) error {
	secret := n.Secret // A form that only the default signatures allow counts as it was typed.
	parsed, err := d.parseSecret(secret)
	if secret != "" && err == nil {
		secret = parsed.Reveal()
	}
	digest, err := d.digest(secret, store.Value(n.Status))
	d.RequestDigests = [][]byte{digest}
	return err
}

// answerRepeat decides whether a repeat of a request is given the webhook and its secret. After
// an edit, that may be a newer secret than the first request got, so the reveal is logged.
func (a *Accounts) answerRepeat(ctx context.Context, existing, wanted *draft, n NewWebhook) error {
	if err := checkRepeat(existing, wanted, n); err != nil || n.HidesSecret || existing.UpdatedAt.Equal(existing.CreatedAt) {
		return err
	}
	return audit.Log(ctx, a.DB.Queries, audit.Change{OrganizationID: existing.OrganizationID, WebhookID: existing.ID, Detail: "a repeat, which revealed the secret"})
}

// checkRepeat refuses a request that has the request id of an existing webhook, but
// describes another webhook than the first request did.
func checkRepeat(existing, wanted *draft, n NewWebhook) error {
	isWanted := func(digest []byte) bool { return bytes.Equal(digest, wanted.RequestDigests[0]) }
	// A digest does not tell a request that names the envelope from one that leaves the format to the defaults.
	otherFormat := n.BodyFormat != nil && *n.BodyFormat != existing.BodyFormat
	if len(existing.RequestDigests) > 0 && (otherFormat || !slices.ContainsFunc(existing.RequestDigests, isWanted)) {
		return webhook.Errorf(webhook.ErrExists, "request_id: %.64q created webhook %s from other input; use a new id for another webhook, or update that one",
			n.RequestID, existing.ID).Because(webhook.ReasonRequestIDReused)
	}
	return nil
}

// rememberedRotations bounds what request ids add to a webhook's credentials.
const rememberedRotations = 100

// rememberRotation notes a rotation's request id, or reports that the rotation has been made already.
func (d *draft) rememberRotation(req RotationRequest) (repeats bool, _ error) {
	if req.RequestID == "" {
		return false, nil
	}
	hash := func(text string) uint64 {
		sum := sha256.Sum256([]byte(text))
		return binary.BigEndian.Uint64(sum[:])
	}
	wanted := webhook.RotationDigest{RequestID: hash(req.RequestID), Input: hash(fmt.Sprintf("%q %d", req.Secret, req.Overlap))}
	for _, made := range d.Rotations {
		switch {
		case made == wanted:
			return true, nil
		case made.RequestID == wanted.RequestID:
			return false, webhook.Errorf(webhook.ErrExists, "request_id: %.64q made a rotation with another secret or overlap; use a new id for another rotation",
				req.RequestID).Because(webhook.ReasonRequestIDReused)
		}
	}
	d.Rotations = slices.Insert(d.Rotations[:min(len(d.Rotations), rememberedRotations-1)], 0, wanted)
	return false, nil
}
