package egress

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/redial-webhooks/redial/internal/webhook"
)

// A Request is everything that one attempt needs.
type Request struct {
	Endpoint Endpoint
	Headers  map[string]string
	Secrets  []webhook.Secret
	EventID  string
	Body     []byte
	Test     bool

	ConnectTimeout  time.Duration // For DNS, TCP and TLS.
	ResponseTimeout time.Duration // For sending and reading.
}

func (r Request) build(ctx context.Context, now time.Time) (*http.Request, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, r.Endpoint.URL, bytes.NewReader(r.Body))
	if err != nil {
		return nil, errors.Unwrap(err) // The wrapper quotes the URL.
	}
	// With a way to rewind the body, net/http would make retries of its own.
	req.GetBody = nil

	req.Header.Set("User-Agent", "Redial")
	for name, value := range r.Headers {
		req.Header.Set(name, value)
	}
	if user := req.URL.User; user != nil {
		req.SetBasicAuth(user.Username(), r.Endpoint.Password)
	}
	timestamp := strconv.FormatInt(now.Unix(), 10)
	req.Header.Set("Content-Type", "application/json")
	// Set would capitalize these, and the specification writes them in lower case.
	req.Header["webhook-id"] = []string{r.EventID}
	req.Header["webhook-timestamp"] = []string{timestamp}
	req.Header["webhook-signature"] = []string{r.sign(timestamp)}
	if r.Test {
		req.Header["webhook-test"] = []string{"true"}
	}
	return req, nil
}

// sign follows the Standard Webhooks specification. Its Go library copies the
// body twice for each signature, so that serves only the tests, as the verifier.
func (r Request) sign(timestamp string) string {
	signatures := make([]string, len(r.Secrets))
	for i, secret := range r.Secrets {
		mac := hmac.New(sha256.New, secret.Key)
		mac.Write([]byte(r.EventID + "." + timestamp + "."))
		mac.Write(r.Body)
		signatures[i] = "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
	}
	return strings.Join(signatures, " ")
}
