package signature_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"strings"
	"testing"
	"time"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/signature"
	"github.com/redial-webhooks/redial/internal/webhook"
)

var signedAt = time.Unix(1614265330, 0)

func sign(t *testing.T, s *redialv1.Signature, c webhook.Credentials, id, body string, now time.Time) map[string]string {
	t.Helper()
	signer, err := signature.NewSigner([]*redialv1.Signature{s}, c)
	if err != nil {
		t.Fatal(err)
	}
	headers := make(map[string]string)
	for _, h := range signer.Sign(signature.Content{ID: id, Timestamp: signedAt, Body: []byte(body)}, now) {
		headers[h.Name] = h.Value
	}
	return headers
}

func TestSignaturesMatchPublishedVectors(t *testing.T) {
	const (
		// From the tests of the Standard Webhooks libraries.
		id, secret, body = "msg_p5jXN8AQM9LWM0D4loKWxJek", "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", `{"test": 2432232314}`
		standard         = "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="
		// From GitHub's guide to validating deliveries.
		githubSecret, githubBody = "It's a Secret to Everybody", "Hello, World!"
		github                   = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
	)
	for _, c := range []struct{ scheme, renamed, secret, body, header, want string }{
		{"svix", "", secret, body, "webhook-signature", standard},
		{"svix", "", secret, body, "svix-signature", standard},
		{"svix", "", secret, body, "svix-id", id},
		{"svix", "", secret, body, "svix-timestamp", "1614265330"},
		{"github", "", githubSecret, githubBody, "X-Hub-Signature-256", github},
		{"github", "X-Mine", githubSecret, githubBody, "X-Mine", github},
		// The second case of RFC 4231, in base64.
		{"shopify", "", "Jefe", "what do ya want for nothing?", "X-Shopify-Hmac-Sha256", "W9zBRr9gdU5qBCQmCJV1x1oAPwidJzmDnexYuWTsOEM="},
	} {
		key, err := webhook.ParseSecret(c.secret)
		if err != nil {
			key = webhook.Secret{Key: []byte(c.secret), Text: c.secret}
		}
		headers := sign(t, &redialv1.Signature{Scheme: c.scheme, Header: c.renamed}, webhook.Credentials{Secrets: []webhook.Secret{key}}, id, c.body, signedAt)
		if got := headers[c.header]; got != c.want {
			t.Errorf("%s: got %q, want %q", c.header, got, c.want)
		}
	}
}

// The expected values come from Python's hmac.
func TestAnOldSecretSignsTooUntilItExpires(t *testing.T) {
	expiry := signedAt.Add(time.Hour)
	credentials := webhook.Credentials{Secrets: []webhook.Secret{
		{Key: []byte("new secret"), Text: "new secret"},
		{Key: []byte("old secret"), Text: "old secret", ExpiresAt: expiry},
	}}
	for _, c := range []struct{ scheme, header, byNew, byOld string }{
		{"svix", "webhook-signature", "v1,s0iPyajbTedHOLPPqfFlOYHqqw5dPubm3OTo/4PaIeI=", " v1,GDhLyoL/0V3WfjwYPd0wktq+hveS/qpMkuqa+g4fq6g="},
		{
			"stripe", "Stripe-Signature", "t=1614265330,v1=b66a47440c777d08a5123799b1623ae146c084461498c6647779b824fc5c0a75",
			",v1=0e69d81efed235f8bc71d7f700b413ae22981d5b46de051ab8699bf62e4f85f4",
		},
		{"github", "X-Hub-Signature-256", "sha256=6f000636956a1f6e9f91410b3b081e18706db94ffd2319fddd606ab833d086aa", ""}, // It has room for one.
	} {
		for now, want := range map[time.Time]string{expiry.Add(-1): c.byNew + c.byOld, expiry: c.byNew} {
			if got := sign(t, &redialv1.Signature{Scheme: c.scheme}, credentials, "evt_1", "{}", now)[c.header]; got != want {
				t.Errorf("%s, %v before the expiry: got %q, want %q", c.scheme, expiry.Sub(now), got, want)
			}
		}
	}
}

func TestThePublicKeyVerifiesTheIDTheTimeAndTheBody(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	credentials := webhook.Credentials{Secrets: []webhook.Secret{{Key: []byte("key")}}, PrivateKey: private}
	header := sign(t, &redialv1.Signature{Scheme: "ed25519"}, credentials, "evt_1", "{}", signedAt)["webhook-signature"]
	_, encoded, _ := strings.Cut(header, " v1a,")
	decoded, _ := base64.StdEncoding.DecodeString(encoded)
	if !ed25519.Verify(public, []byte("evt_1.1614265330.{}"), decoded) {
		t.Errorf("the key does not verify %q", header)
	}
}
