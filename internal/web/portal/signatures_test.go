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
	f.visitor().Get(f.at("signatures")).Is(http.StatusOK, "example.com/plain", "Standard, in webhook-signature").Lacks("additional signatures")
	f.visitor().Get(f.at("webhooks/" + plain + "/secret?reveal")).Lacks("Standard form").Lacks("Public key").Lacks("GitHub")

	moved, secret := f.CreateWebhook("acme", "https://example.com/moved", func(req *redialv1.CreateWebhookRequest) {
		req.Secret, req.Signatures = "<b>an old secret", []*redialv1.Signature{{Scheme: "github", Header: "X-Acme-Signature"}, {Scheme: "ed25519"}}
	})
	keys := testenv.Call(t, f.Webhooks.GetWebhookSecret, &redialv1.GetWebhookSecretRequest{WebhookId: moved})

	f.visitor(readOnly).Get(f.at("signatures")).Is(http.StatusOK, "GitHub style, in X-Acme-Signature", "sha256=", "v1a").Lacks("Stripe")
	f.visitor().Get(f.at("signatures")).Follow("https://example.com/moved").Lacks(keys.GetStandardSecret()).
		Follow("Reveal").Is(http.StatusOK, secret, keys.GetStandardSecret(), keys.GetPublicKey(), "change to the new secret at once")
}
