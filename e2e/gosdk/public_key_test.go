package gosdk

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
	"github.com/redial-webhooks/redial/sdk/receiver"
)

func TestAPublicKeyAloneVerifiesWhatRedialSends(t *testing.T) {
	t.Parallel()
	env, endpoint := testenv.New(t), testenv.NewReceiver(t)
	env.CreateOrganization("acme")
	webhookID, _ := env.CreateWebhook("acme", endpoint.URL, func(req *redialv1.CreateWebhookRequest) {
		req.Signatures = []*redialv1.Signature{{Scheme: "ed25519"}}
	})
	publicKey := testenv.Call(t, env.Webhooks.GetWebhookSecret, &redialv1.GetWebhookSecretRequest{WebhookId: webhookID}).GetPublicKey()
	env.Publish("acme", "email.delivered", `{}`)
	sent := endpoint.WaitFor(1)[0]
	store := func(context.Context, receiver.Event) error { return nil }

	for _, c := range []struct {
		header, value, appended string
		status                  int
		says                    string
	}{
		{"X-Unsigned", "any", "", 204, ""},
		{"X-Unsigned", "any", " ", 401, "no matching signature"},
		{"Webhook-Id", "evt_2", "", 401, "no matching signature"},
		{"Webhook-Signature", "v1a,short", "", 401, "no matching signature"},
		{"Webhook-Signature", "v1,AAAA", "", 401, "scheme ed25519"},
		{"Webhook-Timestamp", "1", "", 401, "five minutes"},
		{"Webhook-Timestamp", "", "", 401, "missing required headers"},
	} {
		req := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(string(sent.Body)+c.appended))
		req.Header = sent.Header.Clone()
		req.Header.Set(c.header, c.value)
		res := serve(t, receiver.HandlerConfig{PublicKey: publicKey + "\n", Store: store}, req)
		if res.Code != c.status || !strings.Contains(res.Body.String(), c.says) {
			t.Errorf("%+v: got %d %s", c, res.Code, res.Body)
		}
	}

	for says, cfg := range map[string]receiver.HandlerConfig{
		"32 bytes":          {PublicKey: secret, Store: store},
		"goes in PublicKey": {Secret: publicKey, Store: store},
		"only one":          {Secret: secret, PublicKey: publicKey, Store: store},
	} {
		if _, err := receiver.NewHandler(cfg); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got error %v, want one that says %q", err, says)
		}
	}
}
