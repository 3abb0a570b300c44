package portal_test

import (
	"net/http"
	"testing"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestThePagesShowTheSignaturesAndKeysThatEachWebhookHas(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	plain, _ := f.CreateWebhook("acme", "https://example.com/plain")
	f.visitor().get(f.at("signatures")).is(http.StatusOK, "example.com/plain", "Standard, in webhook-signature").lacks("additional signatures")
	f.visitor().get(f.at("webhooks/" + plain + "/secret?reveal")).lacks("Standard form").lacks("Public key").lacks("GitHub")

	moved, secret := f.CreateWebhook("acme", "https://example.com/moved", func(req *redialv1.CreateWebhookRequest) {
		req.Secret, req.Signatures = "<b>an old secret", []*redialv1.Signature{{Scheme: "github", Header: "X-Acme-Signature"}, {Scheme: "ed25519"}}
	})
	keys := testenv.Call(t, f.Webhooks.GetWebhookSecret, &redialv1.GetWebhookSecretRequest{WebhookId: moved})

	f.visitor(readOnly).get(f.at("signatures")).is(http.StatusOK, "GitHub style, in X-Acme-Signature", "sha256=", "v1a").lacks("Stripe")
	f.visitor().get(f.at("signatures")).follow("https://example.com/moved").lacks(keys.GetStandardSecret()).
		follow("Reveal").is(http.StatusOK, secret, keys.GetStandardSecret(), keys.GetPublicKey(), "change to the new secret at once")
}
