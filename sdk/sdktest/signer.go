package sdktest

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/redial-webhooks/redial/sdk/internal/jsontext"
)

// A Signer signs messages as one webhook would, with a secret and with the scheme ed25519.
// Make one with [NewSigner].
type Signer struct {
	// Secret is random at first. Give it to the receiver, or set it to the receiver's own.
	Secret string
	// DataOnly leaves out the envelope, as the body_format "data" does.
	DataOnly bool

	key ed25519.PrivateKey
}

// A Message is an event on its way to a receiver.
type Message struct {
	ID        string // The default is a new one. Repeat an id to send a duplicate.
	Type      string
	Data      any       // As in [sdk.Event].
	Timestamp time.Time // When the event occurred. The default is now.
	SignedAt  time.Time // When the attempt was made. The default is now.
	Test      bool      // Marks a test request.
}

// NewSigner returns a signer with a random secret and a random key pair.
func NewSigner() *Signer {
	_, key, _ := ed25519.GenerateKey(nil) // The system's randomness does not fail.
	return &Signer{Secret: "whsec_" + base64.StdEncoding.EncodeToString([]byte(rand.Text())), key: key}
}

// PublicKey is for a receiver that verifies with no secret.
func (s *Signer) PublicKey() string {
	return "whpk_" + base64.StdEncoding.EncodeToString(s.key.Public().(ed25519.PublicKey))
}

// Request returns a signed POST, for a handler's ServeHTTP or for an [http.Client].
func (s *Signer) Request(tb testing.TB, url string, m Message) *http.Request {
	tb.Helper()
	header, body := s.Sign(tb, m)
	req, err := http.NewRequestWithContext(tb.Context(), http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		tb.Fatal(err)
	}
	req.Header = header
	return req
}

// Sign returns a message's headers and body, for code that reads them from a queue. It ends
// the test if Redial could not have sent the message.
func (s *Signer) Sign(tb testing.TB, m Message) (http.Header, []byte) {
	tb.Helper()
	now := time.Now()
	m.ID, m.Timestamp, m.SignedAt = cmp.Or(m.ID, newEventID()), cmp.Or(m.Timestamp, now), cmp.Or(m.SignedAt, now)
	body, err := s.body(m)
	if err != nil {
		tb.Fatal(err)
	}
	header, err := s.header(m, body)
	if err != nil {
		tb.Fatalf("the signer's Secret must be whsec_ and base64: %v", err)
	}
	return header, body
}

func (s *Signer) body(m Message) ([]byte, error) {
	text, err := jsontext.Of(m.Data)
	if err != nil {
		return nil, err
	}
	data, err := parseData(text)
	switch {
	case err != nil || s.DataOnly:
		return data, err
	case !eventType.MatchString(m.Type): // Redial's own types are sent too.
		return nil, checkType(m.Type)
	}
	occurred := m.Timestamp.UTC().Format("2006-01-02T15:04:05.000000Z")
	return fmt.Appendf(nil, `{"type":%q,"timestamp":%q,"data":%s}`, m.Type, occurred, data), nil
}

func (s *Signer) header(m Message, body []byte) (http.Header, error) {
	secret, err := standardwebhooks.NewWebhook(strings.TrimSpace(s.Secret))
	if err != nil {
		return nil, err
	}
	withSecret, err := secret.Sign(m.ID, m.SignedAt, body)
	if err != nil {
		return nil, err
	}
	timestamp := strconv.FormatInt(m.SignedAt.Unix(), 10)
	withKey := ed25519.Sign(s.key, fmt.Appendf(nil, "%s.%s.%s", m.ID, timestamp, body))
	header := http.Header{
		"Content-Type":      {"application/json"},
		"Webhook-Id":        {m.ID},
		"Webhook-Timestamp": {timestamp},
		"Webhook-Signature": {withSecret + " v1a," + base64.StdEncoding.EncodeToString(withKey)},
	}
	if m.Test {
		header.Set("Webhook-Test", "true")
	}
	return header, nil
}
