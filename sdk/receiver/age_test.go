package receiver_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"net/http"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/redial-webhooks/redial/sdk/receiver"
)

func TestAMessageThatWaitedInAQueueVerifiesOnlyWithAnyAge(t *testing.T) {
	t.Parallel()
	encode, signedAt, body := base64.StdEncoding.EncodeToString, time.Now().Add(-time.Hour), []byte(`{"invoice":42}`)
	seed := make([]byte, ed25519.SeedSize)
	secret, private := "whsec_"+encode(seed), ed25519.NewKeyFromSeed(seed)
	signer, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		t.Fatal(err)
	}
	signature, err := signer.Sign("evt_1", signedAt, body)
	if err != nil {
		t.Fatal(err)
	}
	header := http.Header{
		"Webhook-Id":        {"evt_1"},
		"Webhook-Timestamp": {fmt.Sprint(signedAt.Unix())},
		"Webhook-Signature": {signature + " v1a," + encode(ed25519.Sign(private, fmt.Appendf(nil, "evt_1.%d.%s", signedAt.Unix(), body)))},
	}

	for _, cfg := range []receiver.VerifierConfig{{Secret: secret}, {PublicKey: "whpk_" + encode(private.Public().(ed25519.PublicKey))}} {
		for _, anyAge := range []bool{false, true} {
			cfg.DataOnly, cfg.AnyAge = true, anyAge
			verifier, err := receiver.NewVerifier(cfg)
			if err != nil {
				t.Fatal(err)
			}
			if _, err := verifier.Verify(header, body); (err == nil) != anyAge {
				t.Errorf("%+v: got %v", cfg, err)
			}
			if _, err := verifier.Verify(header, []byte(`{"invoice":43}`)); err == nil {
				t.Errorf("%+v accepted a changed body", cfg)
			}
		}
	}
}
