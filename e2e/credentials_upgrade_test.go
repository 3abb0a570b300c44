package e2e

import (
	"errors"
	"log/slog"
	"strings"
	"syscall"
	"testing"

	"connectrpc.com/connect"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/app"
	"github.com/redial-webhooks/redial/internal/keyring"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestEveryKindOfCredentialThatTheReleaseStoredSurvivesTheUpgrade(t *testing.T) {
	t.Parallel()
	const imported, others = "an imported secret", 120 // More than one batch.
	for name, reencrypt := range map[string]bool{"by a node": false, "by several changes of key at once": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			database, receiver := testenv.EmptyDatabase(t), testenv.NewReceiver(t)
			node, old := testenv.Released(t).Serve(t, database)
			old.CreateOrganization("acme")
			old.CreateOrganization("globex")
			create := &redialv1.CreateWebhookRequest{
				OrganizationId: "acme", RequestId: "r1", Url: receiver.URL, Events: []string{"*"}, Headers: map[string]string{"X-Token": "a"},
				Signatures: signatures("github", "ed25519"), Secret: imported, Oauth2: oauth2At(newTokenServer(t, 3600).URL),
			}
			hook := testenv.Call(t, old.Webhooks.CreateWebhook, create).GetWebhook().GetId()
			publicKeys := map[string]string{hook: secretsOf(t, old, hook).GetPublicKey()}
			for range others {
				id, _ := old.CreateWebhook("globex", receiver.URL, func(r *redialv1.CreateWebhookRequest) { r.Signatures = signatures("ed25519") })
				publicKeys[id] = secretsOf(t, old, id).GetPublicKey()
			}
			node.Stop(syscall.SIGTERM)

			key := testenv.EncryptionKey
			if reencrypt {
				key = keyring.NewKey()
				expect(t, "re-encrypting", errors.Join(together(3, func(int) error {
					_, err := app.Reencrypt(t.Context(), database, []string{key, testenv.EncryptionKey}, slog.New(slog.DiscardHandler))
					return err
				})...), nil)
			}
			_, current := testenv.Current(t).Serve(t, database, "REDIAL_ENCRYPTION_KEY="+key)
			current.Publish("acme", "order.paid", `{}`)

			request := receiver.WaitFor(1)[0]
			expect(t, "the secret", secretsOf(t, current, hook).GetSecret(), imported)
			expect(t, "signed by the key pair", signedByKey(request, publicKeys[hook]), true)
			expect(t, "the header", request.Header.Get("X-Token"), "a")
			expect(t, "it has a token", strings.HasPrefix(request.Header.Get("Authorization"), "Bearer "), true)
			for id, publicKey := range publicKeys {
				expect(t, "the public key", secretsOf(t, current, id).GetPublicKey(), publicKey)
			}
			expect(t, "the webhook of a repeated request", testenv.Call(t, current.Webhooks.CreateWebhook, create).GetWebhook().GetId(), hook)
		})
	}
}

func TestARequestIDOfAReleaseStillNamesItsWebhookAndItsInput(t *testing.T) {
	t.Parallel()
	withEachRelease(t, func(t *testing.T, release testenv.Build) {
		old := newReleasedNode(t, release)
		request := func(id, secret string) *redialv1.CreateWebhookRequest {
			return &redialv1.CreateWebhookRequest{OrganizationId: "acme", RequestId: id, Url: old.receiver.URL, Events: []string{"*"}, Secret: secret}
		}
		plain, withSecret, edited := request("plain", ""), request("with-secret", storedSecret), request("edited", "")
		hooks := make(map[*redialv1.CreateWebhookRequest]string)
		for _, req := range []*redialv1.CreateWebhookRequest{plain, withSecret, edited} {
			hooks[req] = testenv.Call(t, old.Webhooks.CreateWebhook, req).GetWebhook().GetId()
		}
		testenv.Call(t, old.Webhooks.UpdateWebhook, &redialv1.UpdateWebhookRequest{WebhookId: hooks[edited], Description: new("edited")})
		old.process.Stop(syscall.SIGTERM)

		s := old.addCurrentNode()

		for req, hook := range hooks {
			expect(t, "the webhook of a repeat", testenv.Call(t, s.Webhooks.CreateWebhook, req).GetWebhook().GetId(), hook)
		}
		plain.Description = "other input"
		expectReason(t, testenv.Refused(t, connect.CodeAlreadyExists, s.Webhooks.CreateWebhook, plain), "RequestIdReused")
	})
}
