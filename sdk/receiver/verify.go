package receiver

import (
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// tolerance is how far a signature's time may be from now. The Standard Webhooks
// library allows the same.
const tolerance = 5 * time.Minute

// A VerifierConfig says how a webhook's events are signed and shaped. Its first three fields
// mean what they do in [HandlerConfig].
type VerifierConfig struct {
	Secret, PublicKey string
	DataOnly          bool
	// AnyAge accepts a signature however old it is. Set it for messages that wait in a queue
	// or a topic, and never for requests, which anyone who has seen one could send again.
	AnyAge bool
}

// A Verifier turns signed messages into events, however they came: in a request, by a
// pull, or through a broker. It is safe for concurrent use.
type Verifier struct {
	verify   func(body []byte, header http.Header) error
	dataOnly bool
}

// NewVerifier returns a verifier, or says what is wrong with the secret or the public key.
func NewVerifier(cfg VerifierConfig) (*Verifier, error) {
	key, err := parseKey(strings.TrimSpace(cfg.Secret), strings.TrimSpace(cfg.PublicKey))
	if err != nil {
		return nil, err
	}
	v := &Verifier{verify: key.Verify, dataOnly: cfg.DataOnly}
	if cfg.AnyAge {
		v.verify = key.VerifyIgnoringTimestamp
	}
	return v, nil
}

// A signatureError says that the headers do not sign the body.
type signatureError struct{ error }

// Verify returns the event in a body, if the headers have signed it within five minutes of
// now, or at any time with AnyAge.
func (v *Verifier) Verify(header http.Header, body []byte) (Event, error) {
	if err := v.verify(body, header); err != nil {
		return Event{}, signatureError{fmt.Errorf("%w; check the receiver's secret or public key, and its clock", err)}
	}
	event := Event{ID: header.Get(standardwebhooks.HeaderWebhookID), Body: body, Test: header.Get("Webhook-Test") == "true"}
	if err := event.decode(v.dataOnly); err != nil {
		return Event{}, err
	}
	return event, nil
}

// A key says whether headers sign a body.
type key interface {
	Verify(body []byte, header http.Header) error
	VerifyIgnoringTimestamp(body []byte, header http.Header) error
}

func parseKey(secret, publicKey string) (key, error) {
	switch {
	case publicKey == "":
		v, err := standardwebhooks.NewWebhook(secret)
		if err != nil {
			return nil, fmt.Errorf("the secret must be the webhook's signing secret, whsec_ and base64; a whpk_ key goes in PublicKey: %w", err)
		}
		return v, nil
	case secret != "":
		return nil, errors.New("events are verified with a Secret or with a PublicKey; give only one")
	}
	encoded, prefixed := strings.CutPrefix(publicKey, "whpk_")
	key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	if !prefixed || err != nil || len(key) != ed25519.PublicKeySize {
		return nil, errors.New("the public key must be the webhook's, whpk_ and the base64 of 32 bytes")
	}
	return ed25519Verifier(key), nil
}

// An ed25519Verifier is a public key. It checks a request's v1a signature, which the
// Standard Webhooks library does not.
type ed25519Verifier []byte

func (key ed25519Verifier) Verify(body []byte, header http.Header) error {
	seconds, err := strconv.ParseInt(header.Get(standardwebhooks.HeaderWebhookTimestamp), 10, 64)
	if err != nil {
		return standardwebhooks.ErrRequiredHeaders
	}
	if time.Since(time.Unix(seconds, 0)).Abs() > tolerance {
		return errors.New("the signature's time is more than five minutes from now")
	}
	return key.VerifyIgnoringTimestamp(body, header)
}

func (key ed25519Verifier) VerifyIgnoringTimestamp(body []byte, header http.Header) error {
	id, timestamp := header.Get(standardwebhooks.HeaderWebhookID), header.Get(standardwebhooks.HeaderWebhookTimestamp)
	if id == "" || timestamp == "" {
		return standardwebhooks.ErrRequiredHeaders
	}
	// A webhook has one key pair. Trying every entry would let a stranger make the receiver
	// hash a large body thousands of times.
	for entry := range strings.FieldsSeq(header.Get(standardwebhooks.HeaderWebhookSignature)) {
		if encoded, ok := strings.CutPrefix(entry, "v1a,"); ok {
			signature, err := base64.StdEncoding.DecodeString(encoded)
			if err != nil || !ed25519.Verify(ed25519.PublicKey(key), slices.Concat([]byte(id+"."+timestamp+"."), body), signature) {
				return standardwebhooks.ErrNoMatchingSignature
			}
			return nil
		}
	}
	return errors.New("there is no v1a signature, which only a webhook with the scheme ed25519 sends")
}
