package e2e

import (
	"testing"

	"connectrpc.com/connect"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestAWebhookKeepsItsKindThroughEdits(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	expect(t, "the default kind", s.Webhook(s.hook).GetKind(), "http")
	unknown := &redialv1.CreateWebhookRequest{OrganizationId: "acme", Events: []string{"*"}, Kind: "smtp"}
	expectMention(t, testenv.Refused(t, connect.CodeInvalidArgument, s.Webhooks.CreateWebhook, unknown).Error(), "kind: ")

	s.hook, _ = s.CreateWebhook("acme", "", func(r *redialv1.CreateWebhookRequest) { r.Kind = "pull" })
	expect(t, "the kind after an edit", s.update(&redialv1.UpdateWebhookRequest{Url: new(""), Description: new("mine")}).GetKind(), "pull")
	err := testenv.Refused(t, connect.CodeInvalidArgument, s.Webhooks.UpdateWebhook, &redialv1.UpdateWebhookRequest{WebhookId: s.hook, Url: &s.receiver.URL})
	expectMention(t, err.Error(), "url: is only for")
}
