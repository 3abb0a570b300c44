package e2e

import (
	"testing"

	"connectrpc.com/connect"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestEachKindTakesOnlyItsOwnSettings(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	expect(t, "the default kind", s.Webhook(s.hook).GetKind(), "http")
	for want, req := range map[string]*redialv1.CreateWebhookRequest{
		"kind: ":                 {Kind: "smtp"},
		"url: value is required": {Kind: "http"},
		"url: is only for":       {Kind: "pull", Url: s.receiver.URL},
		"headers: is only for":   {Kind: "pull", Headers: map[string]string{"X-Team": "a"}},
		"sqs: is only for":       {Url: s.receiver.URL, Sqs: &redialv1.SqsSettings{}},
		"kafka: is only for":     {Kind: "pull", Kafka: &redialv1.KafkaSettings{}},
	} {
		req.OrganizationId, req.Events = "acme", []string{"*"}
		expectMention(t, testenv.Refused(t, connect.CodeInvalidArgument, s.Webhooks.CreateWebhook, req).Error(), want)
	}

	s.hook, _ = s.CreateWebhook("acme", "", func(r *redialv1.CreateWebhookRequest) { r.Kind = "pull" })
	expect(t, "the kind after an edit", s.update(&redialv1.UpdateWebhookRequest{Url: new(""), Description: new("mine")}).GetKind(), "pull")
	err := testenv.Refused(t, connect.CodeInvalidArgument, s.Webhooks.UpdateWebhook, &redialv1.UpdateWebhookRequest{WebhookId: s.hook, Url: &s.receiver.URL})
	expectMention(t, err.Error(), "url: is only for")
}
