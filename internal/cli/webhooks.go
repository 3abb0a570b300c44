package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/webhook"
)

type webhooks struct {
	List         webhooksList         `cmd:"" default:"withargs" help:"List webhooks, newest first."`
	Create       webhooksCreate       `cmd:"" help:"Create a webhook, and show its signing secret."`
	Get          webhooksGet          `cmd:"" help:"Show a webhook."`
	Update       webhooksUpdate       `cmd:"" help:"Change the settings that are given."`
	Pause        webhooksPause        `cmd:"" help:"Stop sending to a webhook, and queueing for it."`
	Resume       webhooksResume       `cmd:"" help:"Make a paused webhook active."`
	Test         webhooksTest         `cmd:"" help:"Send a test request, and show the answer."`
	Preview      webhooksPreview      `cmd:"" help:"Show the body that a transform makes of an event."`
	Stats        webhooksStats        `cmd:"" help:"Count a webhook's attempts by the hour."`
	Secret       webhooksSecret       `cmd:"" help:"Print the signing secret."`
	RotateSecret webhooksRotateSecret `cmd:"" help:"Replace the signing secret, and print the new one."`
	Delete       webhooksDelete       `cmd:"" help:"Delete a webhook and its history."`
	remote
}

func (webhooks) Help() string {
	return `Examples:

	redial webhooks create https://acme.example/hooks --org acme --events 'invoice.*'
	redial webhooks list --status degraded
	redial webhooks update whk_… --rate-limit 10 --header 'X-Tenant: 42'`
}

type webhookArg struct {
	Webhook string `arg:"" help:"The webhook's id, whk_…."`
}

type webhookSettings struct {
	Description *string         `placeholder:"TEXT" help:"A note for people."`
	Filter      *string         `placeholder:"CEL" help:"Send only the events that match, such as 'data.amount >= 100'."`
	Transform   *transformArg   `placeholder:"CEL" help:"Make the body with an expression, one in @FILE, or the ready-made slack, teams or discord. Empty means none."`
	Header      []header        `short:"H" sep:"none" xor:"headers" placeholder:"'NAME: VALUE'" help:"A header for every request. Repeat it for more; together they replace the old ones."`
	Policy      *string         `placeholder:"NAME" help:"Its policy. Empty means the organization's."`
	Ordered     *bool           `negatable:"" help:"Send the events of one ordering key one at a time, in order."`
	RateLimit   *float64        `placeholder:"N" help:"The most attempts a second; 0 means no limit."`
	MaxInFlight *int32          `placeholder:"N" help:"The most requests at once. It starts at 32."`
	Signature   []signatureFlag `xor:"signatures" placeholder:"SCHEME[=HEADER]" help:"Also sign as svix, stripe, github, shopify or ed25519, if need be in a header of another name. Repeat it for more; together they replace the old ones."`
	metadataFlag
}

// A signatureFlag is a scheme, and the header that it is to use if that is not the usual one.
type signatureFlag struct{ scheme, header string }

func (s *signatureFlag) UnmarshalText(text []byte) error {
	s.scheme, s.header, _ = strings.Cut(string(text), "=")
	return nil
}

func (w webhookSettings) signatures() []*redialv1.Signature {
	var signatures []*redialv1.Signature
	for _, s := range w.Signature {
		signatures = append(signatures, &redialv1.Signature{Scheme: s.scheme, Header: s.header})
	}
	return signatures
}

// A header is a flag that is written as for curl.
type header struct{ name, value string }

func (h *header) UnmarshalText(text []byte) error {
	name, value, ok := strings.Cut(string(text), ":")
	if !ok {
		return fmt.Errorf("write it as %q", "Name: value") // The text may be a secret.
	}
	*h = header{strings.TrimSpace(name), strings.TrimSpace(value)}
	return nil
}

func (w webhookSettings) headers() map[string]string {
	headers := make(map[string]string)
	for _, h := range w.Header {
		if earlier, repeated := headers[h.name]; repeated {
			h.value = earlier + ", " + h.value // HTTP's meaning of a repeated header.
		}
		headers[h.name] = h.value
	}
	return headers
}

var webhookColumns = []column[*redialv1.Webhook]{
	{"ID", (*redialv1.Webhook).GetId},
	{"ORGANIZATION", (*redialv1.Webhook).GetOrganizationId},
	{"STATUS", (*redialv1.Webhook).GetStatus},
	{"EVENTS", func(w *redialv1.Webhook) string {
		if events := w.GetEvents(); len(events) > 3 {
			return fmt.Sprintf("%s and %d more", strings.Join(events[:2], ", "), len(events)-2)
		}
		return strings.Join(w.GetEvents(), ", ")
	}},
	{"URL", func(w *redialv1.Webhook) string { return webhook.AddressOf(w) }},
	{"TROUBLE", troubleText},
}

type webhooksList struct {
	organizationFilter
	Status string `predictor:"webhook-status" placeholder:"STATUS" help:"Only those that are active, degraded or paused."`
	paging
}

func (c *webhooksList) Run(ctx context.Context, s *session) error {
	rows := s.AllWebhooks(ctx, &redialv1.ListWebhooksRequest{OrganizationId: c.Org, Status: strings.ToLower(c.Status), PageSize: c.pageSize()})
	rows, noteProblems := notingCredentials(rows)
	defer noteProblems()
	return list(s.output, c.paging, webhookColumns, rows, "No webhooks.")
}

type webhooksCreate struct {
	URL    string   `arg:"" optional:"" help:"Where to send requests. Only the kind http has one."`
	Kind   string   `placeholder:"KIND" help:"How its events travel: http, pull, sqs or kafka. The default is http, unless there are --sqs or --kafka flags."`
	Org    string   `short:"o" aliases:"organization" placeholder:"ID" help:"Its owner. An organization's own token needs none."`
	Events []string `short:"e" default:"*" placeholder:"TYPE" help:"What it gets: exact types, prefixes that end in .* or :* or /*, or by default * for all."`
	webhookSettings
	BodyFormat string `default:"envelope" enum:"envelope,data" help:"The body: an envelope of type, timestamp and data, or the data alone."`
	Secret     string `placeholder:"whsec_…" help:"An existing secret to sign with. With a stripe, github or shopify signature it may be any text."`
	RequestID  string `placeholder:"ID" help:"Makes it harmless to run this again: the same id gives the same webhook."`
	authenticationFlags
	brokerFlags
}

func (webhooksCreate) Help() string {
	return `Examples:

	redial webhooks create https://acme.example/hooks --org acme
	redial webhooks create https://acme.example/hooks --org acme --events 'invoice.*' --ordered
	redial webhooks create https://acme.example/hooks --org acme --signature github=X-Acme-Signature --secret "$OLD_SECRET"`
}

func (c *webhooksCreate) Run(ctx context.Context, s *session) error {
	oauth2, tls, err := c.authentication(nil)
	if err != nil {
		return err
	}
	queue, topic, err := c.brokerFlags.over(nil)
	if err != nil {
		return err
	}
	res, err := s.Webhooks.CreateWebhook(ctx, &redialv1.CreateWebhookRequest{
		OrganizationId: c.Org,
		Kind:           cmp.Or(strings.ToLower(strings.TrimSpace(c.Kind)), string(c.kind())),
		Url:            c.URL,
		Events:         tidy(c.Events),
		Description:    orZero(c.Description),
		Filter:         orZero(c.Filter),
		Transform:      string(orZero(c.Transform)),
		Headers:        c.headers(),
		Policy:         orZero(c.Policy),
		Ordered:        orZero(c.Ordered),
		RateLimit:      orZero(c.RateLimit),
		MaxInFlight:    orZero(c.MaxInFlight),
		Signatures:     c.signatures(),
		Metadata:       c.Metadata,
		BodyFormat:     c.BodyFormat,
		Secret:         c.Secret,
		RequestId:      c.RequestID,
		Oauth2:         oauth2,
		Tls:            tls,
		Sqs:            queue,
		Kafka:          topic,
	})
	if err != nil {
		return err
	}
	return s.showWebhook(res, res.GetWebhook())
}

type webhooksGet struct{ webhookArg }

func (c *webhooksGet) Run(ctx context.Context, s *session) error {
	res, err := s.Webhooks.GetWebhook(ctx, &redialv1.GetWebhookRequest{WebhookId: c.Webhook})
	if err != nil {
		return err
	}
	return s.showWebhook(res.GetWebhook(), res.GetWebhook())
}

type webhooksUpdate struct {
	webhookArg
	URL    *string  `placeholder:"URL" help:"Where to send requests. A new host drops the headers and the client key unless they are given again."`
	Events []string `short:"e" placeholder:"TYPE" help:"What it gets: exact types, prefixes that end in .* or :* or /*, or * for all."`
	webhookSettings
	NoHeaders    bool   `xor:"headers" help:"Remove all its headers."`
	NoSignatures bool   `xor:"signatures" help:"Send only the standard signature."`
	NoMetadata   bool   `xor:"metadata" help:"Remove all its metadata."`
	Etag         string `placeholder:"ETAG" help:"Change nothing unless this is still the webhook's etag."`
	authenticationChange
	brokerFlags
}

func (c *webhooksUpdate) Run(ctx context.Context, s *session) error {
	req := &redialv1.UpdateWebhookRequest{
		WebhookId:   c.Webhook,
		Url:         c.URL,
		Events:      tidy(c.Events),
		Description: c.Description,
		Filter:      c.Filter,
		Transform:   (*string)(c.Transform),
		Headers:     c.headers(),
		Policy:      c.Policy,
		Ordered:     c.Ordered,
		RateLimit:   c.RateLimit,
		MaxInFlight: c.MaxInFlight,
		Signatures:  c.signatures(),
		Metadata:    c.Metadata,
		Etag:        c.Etag,
		UpdateMask:  emptying(map[string]bool{"headers": c.NoHeaders, "signatures": c.NoSignatures, "metadata": c.NoMetadata}),
	}
	if err := c.addAuthentication(ctx, s, req); err != nil {
		return err
	}
	if err := c.brokerFlags.addTo(ctx, s, req); err != nil {
		return err
	}
	res, err := s.Webhooks.UpdateWebhook(ctx, req)
	if err != nil {
		return err
	}
	return s.showWebhook(res.GetWebhook(), res.GetWebhook())
}

type webhooksPause struct{ webhookArg }

func (c *webhooksPause) Run(ctx context.Context, s *session) error {
	return c.setStatus(ctx, s, "paused")
}

type webhooksResume struct{ webhookArg }

func (webhooksResume) Help() string {
	return `Events published during the pause were not queued. "redial recover" sends them, and also resumes by itself.

Example:

	redial webhooks resume whk_…`
}

func (c *webhooksResume) Run(ctx context.Context, s *session) error {
	before, err := s.Webhooks.GetWebhook(ctx, &redialv1.GetWebhookRequest{WebhookId: c.Webhook})
	if err != nil {
		return err
	}
	if err := c.setStatus(ctx, s, "active"); err != nil {
		return err
	}
	if before.GetWebhook().GetStatus() == "paused" {
		note("To send what failed or was missed:")
		note("  redial recover %s", c.Webhook)
	}
	return nil
}

func (a webhookArg) setStatus(ctx context.Context, s *session, status string) error {
	res, err := s.Webhooks.UpdateWebhook(ctx, &redialv1.UpdateWebhookRequest{WebhookId: a.Webhook, Status: &status})
	if err != nil {
		return err
	}
	return s.tell(res.GetWebhook(), "%s is %s.", a.Webhook, res.GetWebhook().GetStatus())
}

type webhooksTest struct {
	webhookArg
	Type string `arg:"" optional:"" help:"The type that the request claims. The default is redial.test."`
	Data string `arg:"" optional:"" help:"JSON, @FILE, or - for standard input. The default is the type's example."`
}

func (c *webhooksTest) Run(ctx context.Context, s *session) error {
	data, err := readData(c.Data)
	if err != nil {
		return err
	}
	res, err := s.Webhooks.TestWebhook(ctx, &redialv1.TestWebhookRequest{WebhookId: c.Webhook, EventType: c.Type, Data: data})
	if err != nil {
		return err
	}
	return showAttempt(s.output, res.GetAttempt())
}

var hourColumns = []column[*redialv1.HourlyStats]{
	{"HOUR", func(h *redialv1.HourlyStats) string { return timeText(h.GetStart()) }},
	{"DELIVERED", func(h *redialv1.HourlyStats) string { return fmt.Sprint(h.GetDelivered()) }},
	{"FAILED", func(h *redialv1.HourlyStats) string { return fmt.Sprint(h.GetFailed()) }},
	{"MEAN", func(h *redialv1.HourlyStats) string { return fmt.Sprint(h.GetMeanDurationMs(), "ms") }},
}

type webhooksStats struct {
	webhookArg
	window
}

func (c *webhooksStats) Run(ctx context.Context, s *session) error {
	res, err := s.Webhooks.GetWebhookStats(ctx, &redialv1.GetWebhookStatsRequest{WebhookId: c.Webhook, Since: c.Since.start(), Until: c.Until.end()})
	if err != nil {
		return err
	}
	if err := s.tell(res, "%s pending.", deliveryCount(res.GetPending())); err != nil || s.json {
		return err
	}
	return newTable(s.output, hourColumns).print(res.GetHours())
}

type webhooksSecret struct {
	webhookArg
	Standard  bool `xor:"form" help:"Print it as Standard Webhooks libraries take it, whsec_…, even if it was imported in another form."`
	PublicKey bool `xor:"form" help:"Print the key that verifies ed25519 signatures, whpk_…."`
}

func (c *webhooksSecret) Run(ctx context.Context, s *session) error {
	res, err := s.Webhooks.GetWebhookSecret(ctx, &redialv1.GetWebhookSecretRequest{WebhookId: c.Webhook})
	if err != nil {
		return err
	}
	switch {
	case c.Standard:
		return s.tell(res, "%s", res.GetStandardSecret())
	case !c.PublicKey:
		return s.tell(res, "%s", res.GetSecret())
	case res.GetPublicKey() == "":
		return fmt.Errorf("%s has no ed25519 signature, so it has no public key; add one with `redial webhooks update --signature`", c.Webhook)
	}
	// The answer also holds the secret, which whoever is given the public key must not see.
	return s.tell(&redialv1.GetWebhookSecretResponse{PublicKey: res.GetPublicKey()}, "%s", res.GetPublicKey())
}

type webhooksRotateSecret struct {
	webhookArg
	Overlap *duration `placeholder:"DURATION" help:"How long the old secret also signs: from 0 to the default, 24h."`
	Secret  string    `placeholder:"whsec_…" help:"The new secret. The default is a random one."`
}

func (c *webhooksRotateSecret) Run(ctx context.Context, s *session) error {
	res, err := s.Webhooks.RotateWebhookSecret(ctx, &redialv1.RotateWebhookSecretRequest{WebhookId: c.Webhook, Overlap: c.Overlap.proto(), Secret: c.Secret})
	if err != nil {
		return err
	}
	return s.tell(res, "%s", res.GetSecret())
}

type webhooksDelete struct {
	webhookArg
	consent
}

func (c *webhooksDelete) Run(ctx context.Context, s *session) error {
	if err := c.confirm(ctx, "Delete %s for good, with its deliveries and attempts?", c.Webhook); err != nil {
		return err
	}
	res, err := s.Webhooks.DeleteWebhook(ctx, &redialv1.DeleteWebhookRequest{WebhookId: c.Webhook})
	if err != nil {
		return err
	}
	return s.tell(res, "Deleted %s.", c.Webhook)
}
