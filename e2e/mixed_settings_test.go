package e2e

import (
	"strings"
	"syscall"
	"testing"

	"connectrpc.com/connect"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/store/keyring"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestWhatAReleasedNodeWouldIgnoreIsRefusedWhileOneIsAlive(t *testing.T) {
	t.Parallel()
	database := testenv.EmptyDatabase(t)
	released, old := testenv.Released(t).Serve(t, database)
	old.CreateOrganization("acme")
	create := &redialv1.CreateWebhookRequest{OrganizationId: "acme", RequestId: "r1", Url: testenv.NewReceiver(t).URL, Events: []string{"*"}}
	hook := testenv.Call(t, old.Webhooks.CreateWebhook, create).GetWebhook().GetId()
	// On a busy machine a heartbeat can be late. This copy of it stands until the node is stopped.
	admin := openSQLSession(t, database)
	admin.run(`INSERT INTO redial.nodes SELECT 'copy', seen_at + interval '1 hour' FROM redial.nodes`)
	_, current := testenv.Current(t).Serve(t, database)

	expect(t, "the webhook of a repeated request", testenv.Call(t, current.Webhooks.CreateWebhook, create).GetWebhook().GetId(), hook)
	create.Description = "other input"
	expectReason(t, testenv.Refused(t, connect.CodeAlreadyExists, current.Webhooks.CreateWebhook, create), "RequestIdReused")

	testenv.Call(t, current.Webhooks.UpdateWebhook, &redialv1.UpdateWebhookRequest{WebhookId: hook, Metadata: map[string]string{"uid": "1"}})
	changes := map[string]*redialv1.UpdateWebhookRequest{
		"signatures": {WebhookId: hook, Signatures: signatures("svix")},
		"headers":    {WebhookId: hook, Headers: map[string]string{"content-type": "application/vnd.api+json"}},
		"events":     {WebhookId: hook, Events: []string{"order:*"}},
	}
	create.RequestId, create.Signatures = "r2", signatures("svix")
	testenv.Refused(t, connect.CodeFailedPrecondition, current.Webhooks.CreateWebhook, create)
	pull := &redialv1.CreateWebhookRequest{OrganizationId: "acme", Kind: "pull", Events: []string{"*"}}
	expectMention(t, testenv.Refused(t, connect.CodeFailedPrecondition, current.Webhooks.CreateWebhook, pull).Error(), "kind: an older release")
	for field, change := range changes {
		expectMention(t, testenv.Refused(t, connect.CodeFailedPrecondition, current.Webhooks.UpdateWebhook, change).Error(), field+": an older release")
	}

	released.Stop(syscall.SIGTERM)
	admin.run(`DELETE FROM redial.nodes WHERE id = 'copy'`)
	for field, change := range changes {
		testenv.Eventually(t, field+" to be accepted", func() bool {
			_, err := current.Webhooks.UpdateWebhook(t.Context(), change)
			return err == nil
		})
	}
}

func TestNewSettingsAndSecretsSurviveAReleasedNodesEditsAndAChangeOfKey(t *testing.T) {
	t.Parallel()
	const imported = "an imported secret"
	database, receiver, metadata := testenv.EmptyDatabase(t), testenv.NewReceiver(t), map[string]string{"uid": "1"}
	first, current := testenv.Current(t).Serve(t, database)
	current.CreateOrganization("acme", func(r *redialv1.CreateOrganizationRequest) { r.Metadata = metadata })
	hook, _ := current.CreateWebhook("acme", receiver.URL, func(r *redialv1.CreateWebhookRequest) {
		r.Signatures, r.Secret, r.Metadata = signatures("github", "ed25519"), imported, metadata
	})
	before, etag := secretsOf(t, current, hook), current.Webhook(hook).GetEtag()

	// The released node puts the credentials that it knows under a new key.
	newKey := keyring.NewKey()
	bothKeys := "REDIAL_ENCRYPTION_KEY=" + newKey + "," + testenv.EncryptionKey
	first.Stop(syscall.SIGTERM)
	released, old := testenv.Released(t).Serve(t, database, bothKeys)
	testenv.Call(t, old.Webhooks.UpdateWebhook, &redialv1.UpdateWebhookRequest{WebhookId: hook, Headers: map[string]string{"X-Token": "a"}})
	testenv.Call(t, old.Organizations.UpdateOrganization, &redialv1.UpdateOrganizationRequest{OrganizationId: "acme", Name: new("Acme")})
	released.Stop(syscall.SIGTERM)

	second, current := testenv.Current(t).Serve(t, database, bothKeys)
	testenv.Refused(t, connect.CodeAborted, current.Webhooks.UpdateWebhook, &redialv1.UpdateWebhookRequest{WebhookId: hook, Etag: etag})
	second.Stop(syscall.SIGTERM)
	testenv.Run(t, testenv.Current(t).Command([]string{"REDIAL_DATABASE_URL=" + database, bothKeys}, "keys", "reencrypt"))
	_, current = testenv.Current(t).Serve(t, database, "REDIAL_ENCRYPTION_KEY="+newKey)
	current.Publish("acme", "order.paid", `{}`)

	request := receiver.WaitFor(1)[0]
	org := testenv.Call(t, current.Organizations.GetOrganization, &redialv1.GetOrganizationRequest{OrganizationId: "acme"}).GetOrganization()
	expect(t, "the secret", secretsOf(t, current, hook).GetSecret(), imported)
	expect(t, "signed by the key pair", signedByKey(request, before.GetPublicKey()), true)
	expect(t, "signed as GitHub does", strings.HasPrefix(request.Header.Get("X-Hub-Signature-256"), "sha256="), true)
	expect(t, "the released node's header", request.Header.Get("X-Token"), "a")
	expect(t, "metadata", current.Webhook(hook).GetMetadata()["uid"]+org.GetMetadata()["uid"], "11")
}
