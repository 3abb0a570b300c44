package account

import (
	"errors"
	"strings"
	"testing"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// signed describes an HTTP webhook with schemes that are written as SCHEME or SCHEME=HEADER.
func signed(schemes ...string) NewWebhook {
	signatures := list.Map(schemes, func(text string) *redialv1.Signature {
		scheme, header, _ := strings.Cut(text, "=")
		return &redialv1.Signature{Scheme: scheme, Header: header}
	})
	return NewWebhook{Kind: webhook.KindHTTP, WebhookChange: WebhookChange{
		URL:           new("https://example.com"),
		WriteSettings: func(s *webhook.Settings) { s.Signatures = signatures },
	}}
}

func expectRefusal(t *testing.T, err error, mention string) {
	t.Helper()
	if !errors.Is(err, webhook.ErrInvalid) || !strings.Contains(err.Error(), mention) {
		t.Errorf("got %v, want a refusal that mentions %q", err, mention)
	}
}

func TestSignaturesThatCannotBeSentAreRefusedWithTheCause(t *testing.T) {
	withHeader, withPassword := signed("svix"), signed("github=Authorization")
	withHeader.Headers = &map[string]string{"Svix-Id": "a"}
	withPassword.URL = new("https://ann:pw@example.com")
	for mention, n := range map[string]NewWebhook{
		"signatures[1].scheme":       signed("svix", "slack"),
		"leave it out for svix":      signed("svix=X-Signature"),
		"ed25519 is given twice":     signed("ed25519", "ed25519"),
		"not a header name":          signed("github=X Signature"),
		`"Webhook-Signature" is res`: signed("github=Webhook-Signature"),
		`"Content-Type" is reserved`: signed("github=Content-Type"),
		`"stripe-signature" already`: signed("stripe", "github=stripe-signature"),
		`headers: "Svix-Id" already`: withHeader,
		"credentials in the URL":     withPassword,
	} {
		_, err := new(Accounts).newDraft(n)
		expectRefusal(t, err, mention)
	}
}

func TestTheSignaturesDecideWhichSecretsAreValid(t *testing.T) {
	for _, c := range []struct{ scheme, secret, mention string }{
		{"svix", "not a standard secret", "stripe, github or shopify"},
		{"stripe", "7 chars", "8 to 256"},
		{"stripe", strings.Repeat("a", 257), "256 printable"},
		{"stripe", "two\nlines of text", "printable characters"},
	} {
		d, err := new(Accounts).newDraft(signed(c.scheme))
		if err != nil {
			t.Fatal(err)
		}
		_, err = d.parseSecret(c.secret)
		expectRefusal(t, err, c.mention)
	}
}

func TestEachKindTakesOnlyItsOwnSettings(t *testing.T) {
	url := new("https://example.com")
	for _, c := range []struct {
		kind    webhook.Kind
		change  WebhookChange
		mention string
	}{
		{webhook.KindHTTP, WebhookChange{}, "url: value is required"},
		{webhook.KindPull, WebhookChange{URL: url}, "url: is only for"},
		{webhook.KindPull, WebhookChange{SecretURL: new(true)}, "secret_url: is only for"},
		{webhook.KindPull, WebhookChange{Headers: &map[string]string{"X-Team": "a"}}, "headers: is only for"},
		{webhook.KindHTTP, WebhookChange{URL: url, WriteSettings: func(s *webhook.Settings) { s.Sqs = &redialv1.SqsSettings{} }}, "sqs: is only for"},
		{webhook.KindPull, WebhookChange{WriteSettings: func(s *webhook.Settings) { s.Kafka = &redialv1.KafkaSettings{} }}, "kafka: is only for"},
	} {
		_, err := new(Accounts).newDraft(NewWebhook{Kind: c.kind, WebhookChange: c.change})
		expectRefusal(t, err, c.mention)
	}
}
