package e2e

import (
	"encoding/base64"
	"log/slog"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/durationpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/app"
	"github.com/redial-webhooks/redial/internal/keyring"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func rotation(webhookID string, overlap time.Duration) *redialv1.RotateWebhookSecretRequest {
	return &redialv1.RotateWebhookSecretRequest{WebhookId: webhookID, Overlap: durationpb.New(overlap)}
}

// expectSigners publishes an event, and checks that just these secrets signed it.
func (s *scene) expectSigners(secrets ...string) {
	s.t.Helper()
	s.publish()
	request := s.lastRequest()
	expect(s.t, "signatures", len(strings.Fields(request.Header.Get("Webhook-Signature"))), len(secrets))
	for _, secret := range secrets {
		expect(s.t, "verification", request.Verify(secret), nil)
	}
}

func TestTheOldSecretSignsTooFor24HoursAfterARotation(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")

	next := testenv.Call(t, s.Webhooks.RotateWebhookSecret, &redialv1.RotateWebhookSecretRequest{WebhookId: s.hook}).GetSecret()

	expect(t, "the secret that is read", testenv.Call(t, s.Webhooks.GetWebhookSecret, &redialv1.GetWebhookSecretRequest{WebhookId: s.hook}).GetSecret(), next)
	s.advance(oneDay - instant)
	s.expectSigners(s.secret, next)
	s.advance(instant)
	s.expectSigners(next)
}

func TestAtMostFiveSecretsAreLiveAndAZeroOverlapEndsThemAll(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	live := []string{s.secret}
	for range 4 {
		live = append(live, testenv.Call(t, s.Webhooks.RotateWebhookSecret, rotation(s.hook, oneDay)).GetSecret())
	}

	expectReason(t, testenv.Refused(t, connect.CodeFailedPrecondition, s.Webhooks.RotateWebhookSecret, rotation(s.hook, time.Hour)), "WebhookTooManySecrets")
	testenv.Refused(t, connect.CodeInvalidArgument, s.Webhooks.RotateWebhookSecret, rotation(s.hook, oneDay+time.Second))
	s.expectSigners(live...)

	s.expectSigners(testenv.Call(t, s.Webhooks.RotateWebhookSecret, rotation(s.hook, 0)).GetSecret())
}

func TestCredentialsAreEncryptedAtRest(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	const key = "a-signing-key-that-was-brought-along"
	secret := "whsec_" + base64.StdEncoding.EncodeToString([]byte(key))
	receiver := testenv.NewReceiver(t)

	s.CreateWebhook("acme", withUser(receiver.URL, "ann:the-password"), func(r *redialv1.CreateWebhookRequest) {
		r.Secret, r.Headers, r.Description = secret, map[string]string{"X-Token": "the-header-value"}, "the-description"
	})
	s.publish()

	expect(t, "verification", receiver.WaitFor(1)[0].Verify(secret), nil)
	expect(t, "the description is found", s.isStored("the-description"), true)
	for _, text := range []string{key, strings.TrimPrefix(secret, "whsec_"), "the-password", "the-header-value"} {
		expectSet(t, "tables that hold "+text, s.TablesHolding(text))
	}
}

func TestTheEncryptionKeyCanBeRolledButNotLost(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.Node.Stop()
	next := keyring.NewKey()

	s.Config.EncryptionKeys = []string{next}
	node, err := app.Start(t.Context(), s.Config)
	if err == nil {
		node.Stop()
		t.Fatal("a node started without the key that is in use")
	}
	expectMention(t, err.Error(), "REDIAL_ENCRYPTION_KEY")

	s.Config.EncryptionKeys = []string{next, testenv.EncryptionKey}
	s.restart()
	_, err = app.Reencrypt(t.Context(), s.Config.DatabaseURL, s.Config.EncryptionKeys, slog.Default())
	expect(t, "re-encrypting", err, nil)
	s.expectSigners(s.secret)
	s.Config.EncryptionKeys = []string{next}
	s.restart()
	s.expectSigners(s.secret)
}
