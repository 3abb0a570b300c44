// Package signature signs messages. Every message gets the headers of the Standard
// Webhooks specification, and a webhook may add the schemes of other senders, so that
// receivers written for those senders go on working. The package does no I/O.
//
// Start at [Signer.Sign].
package signature

import (
	"cmp"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/webhook"
)

var standardHeaders = []string{"webhook-id", "webhook-timestamp", "webhook-signature"}

// Content is what a signature covers.
type Content struct {
	ID        string
	Timestamp time.Time
	Body      []byte
}

// A Signer signs one webhook's messages. It is immutable, and safe for concurrent use.
type Signer struct {
	secrets     []secret           // Newest first.
	privateKey  ed25519.PrivateKey // Nil unless the webhook has the scheme ed25519.
	svix        bool
	textSchemes []textScheme // With the header names that the webhook chose.
}

type secret struct {
	webhook.Secret
	text []byte
}

// NewSigner returns a signer for a webhook's stored signatures and its credentials.
func NewSigner(signatures []*redialv1.Signature, c webhook.Credentials) (*Signer, error) {
	signer := &Signer{}
	for _, s := range c.Secrets {
		signer.secrets = append(signer.secrets, secret{s, []byte(s.Reveal())})
	}
	for _, s := range signatures {
		switch scheme, isText := textSchemes[s.GetScheme()]; {
		case isText:
			scheme.header = cmp.Or(s.GetHeader(), scheme.header)
			signer.textSchemes = append(signer.textSchemes, scheme)
		case s.GetScheme() == Svix:
			signer.svix = true
		case s.GetScheme() != Ed25519:
			return nil, fmt.Errorf("this node does not know the signature scheme %q; upgrade it", s.GetScheme())
		case len(c.PrivateKey) != ed25519.PrivateKeySize:
			return nil, errors.New("the private key for ed25519 signatures is missing")
		default:
			signer.privateKey = c.PrivateKey
		}
	}
	return signer, nil
}

// Sign returns the headers that sign the content, with the secrets that are live at now.
func (s *Signer) Sign(c Content, now time.Time) []webhook.Header {
	secrets := s.secrets
	if len(secrets) > 1 {
		secrets = slices.DeleteFunc(slices.Clone(secrets), func(s secret) bool { return s.Expired(now) })
	}
	timestamp := strconv.FormatInt(c.Timestamp.Unix(), 10)
	values := [...]string{c.ID, timestamp, s.signStandard(secrets, []byte(c.ID+"."+timestamp+"."), c.Body)}

	headers := make([]webhook.Header, 0, len(values)+len(s.textSchemes))
	for i, value := range values {
		headers = append(headers, webhook.Header{Name: standardHeaders[i], Value: value})
		if s.svix {
			headers = append(headers, webhook.Header{Name: svixHeaders[i], Value: value})
		}
	}
	for _, scheme := range s.textSchemes {
		headers = append(headers, webhook.Header{Name: scheme.header, Value: scheme.sign(secrets, timestamp, c.Body)})
	}
	return headers
}

// signStandard follows the Standard Webhooks specification. The specification's Go
// library copies the body twice for each signature, so only tests use it, to verify.
func (s *Signer) signStandard(secrets []secret, prefix, body []byte) string {
	value := make([]byte, 0, 256)
	for _, secret := range secrets {
		value = base64.StdEncoding.AppendEncode(append(value, " v1,"...), mac(secret.Key, prefix, body))
	}
	if s.privateKey != nil {
		value = base64.StdEncoding.AppendEncode(append(value, " v1a,"...), ed25519.Sign(s.privateKey, slices.Concat(prefix, body)))
	}
	return string(value[len(" "):])
}

func mac(key, prefix, body []byte) []byte {
	h := hmac.New(sha256.New, key)
	h.Write(prefix)
	h.Write(body)
	return h.Sum(nil)
}
