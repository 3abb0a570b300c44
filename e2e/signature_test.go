package e2e

import (
	"crypto/ed25519"
	"encoding/base64"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// Each scheme is checked with its maker's own verifier in sdk/typescript/test/signatures.test.ts.

// signatures reads schemes that are written as SCHEME or SCHEME=HEADER.
func signatures(schemes ...string) []*redialv1.Signature {
	return column(schemes, func(text string) *redialv1.Signature {
		scheme, header, _ := strings.Cut(text, "=")
		return &redialv1.Signature{Scheme: scheme, Header: header}
	})
}

func secretsOf(t *testing.T, api *testenv.API, webhookID string) *redialv1.GetWebhookSecretResponse {
	t.Helper()
	return testenv.Call(t, api.Webhooks.GetWebhookSecret, &redialv1.GetWebhookSecretRequest{WebhookId: webhookID})
}

func signedByKey(r testenv.Request, publicKey string) bool {
	_, encoded, _ := strings.Cut(r.Header.Get("Webhook-Signature"), " v1a,")
	signature, _ := base64.StdEncoding.DecodeString(encoded)
	key, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(publicKey, "whpk_"))
	return ed25519.Verify(key, []byte(r.ID+"."+r.Header.Get("Webhook-Timestamp")+"."+string(r.Body)), signature)
}

func TestAnImportedSecretIsKeptAsItIsAndHasAStandardForm(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.update(&redialv1.UpdateWebhookRequest{Signatures: signatures("github")})
	unpadded := strings.TrimRight(s.secret, "=")

	for _, text := range []string{"8 chars!", " spaces at both ends ", strings.Repeat("é", 256), "whsec_short", unpadded, s.secret} {
		req := rotation(s.hook, 0)
		req.Secret = text + "\r\n"
		expect(t, "the rotation's secret", testenv.Call(t, s.Webhooks.RotateWebhookSecret, req).GetSecret(), text)
		s.publish()

		stored := secretsOf(t, s.API, s.hook)
		expect(t, "the stored secret", stored.GetSecret(), text)
		expect(t, "verification with the standard form", s.lastRequest().Verify(stored.GetStandardSecret()), nil)
		want := s.secret
		if !strings.HasPrefix(text, unpadded) {
			want = "whsec_" + base64.StdEncoding.EncodeToString([]byte(text))
		}
		expect(t, "the standard form", stored.GetStandardSecret(), want)
	}
}

func TestSignaturesAreCheckedOnCreationAndAgainstStoredHeaders(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	for mention, req := range map[string]*redialv1.CreateWebhookRequest{
		"4 item":                    {Signatures: signatures("svix", "stripe", "github", "shopify", "ed25519")},
		"signatures[1].scheme":      {Signatures: signatures("svix", "slack")},
		"stripe, github or shopify": {Signatures: signatures("svix"), Secret: "not a standard secret"},
	} {
		req.OrganizationId, req.Events, req.Url = "acme", []string{"*"}, s.receiver.URL
		expectMention(t, testenv.Refused(t, connect.CodeInvalidArgument, s.Webhooks.CreateWebhook, req).Error(), mention)
	}

	s.update(&redialv1.UpdateWebhookRequest{Headers: map[string]string{"x-hub-signature-256": "a"}})
	err := testenv.Refused(t, connect.CodeInvalidArgument, s.Webhooks.UpdateWebhook, &redialv1.UpdateWebhookRequest{WebhookId: s.hook, Signatures: signatures("github")})
	expectMention(t, err.Error(), "x-hub-signature-256", "signatures")
}

func TestTheKeyPairOutlastsRotationsAndTheScheme(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.update(&redialv1.UpdateWebhookRequest{Signatures: signatures(" Ed25519 ")})
	publicKey := secretsOf(t, s.API, s.hook).GetPublicKey()

	testenv.Call(t, s.Webhooks.RotateWebhookSecret, rotation(s.hook, 0))
	s.update(&redialv1.UpdateWebhookRequest{UpdateMask: &fieldmaskpb.FieldMask{Paths: []string{"signatures"}}})
	s.publish()
	expect(t, "signed without the scheme", signedByKey(s.lastRequest(), publicKey), false)
	expect(t, "the public key without the scheme", secretsOf(t, s.API, s.hook).GetPublicKey(), "")

	s.update(&redialv1.UpdateWebhookRequest{Signatures: signatures("ed25519")})
	s.publish()
	expect(t, "signed with the scheme", signedByKey(s.lastRequest(), publicKey), true)
}
