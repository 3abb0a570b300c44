package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/mail/mailsink"
	"github.com/redial-webhooks/redial/internal/terminal"
	"github.com/redial-webhooks/redial/internal/webhook"
	"github.com/redial-webhooks/redial/sdk"
)

const (
	organization = "acme"
	// beat spaces the events out, so that the eye can follow them.
	beat = 250 * time.Millisecond
	// patience is how long any one step may take before the tour calls it a failure.
	patience = time.Minute
)

// quickPolicy does in seconds what the standard one does in days.
var quickPolicy = &redialv1.Policy{
	Name:           "demo",
	RetryDelays:    []*durationpb.Duration{durationpb.New(500 * time.Millisecond), durationpb.New(time.Second)},
	Jitter:         0.2,
	PauseRules:     []*redialv1.PauseRule{{FailedDeliveries: 3}},
	NotifyDegraded: true,
}

var catalog = []*redialv1.EventType{
	{Name: "order.created", Description: "A shopper placed an order.", Example: `{"order":1041,"total":"59.90","currency":"EUR"}`},
	{Name: "invoice.paid", Description: "An invoice was paid in full.", Example: `{"invoice":"2026-0317","amount":"59.90"}`},
	{Name: "parcel.shipped", Description: "A parcel left the warehouse.", Example: `{"order":1041,"carrier":"post"}`},
}

// A tour drives the server through its public API, as an operator's application would.
type tour struct {
	screen      *screen
	customer    *customer
	api         *sdk.Client
	url, key    string
	consoleLink string

	webhookID string
	published []string // Event ids.

	// What has been shown so far. The story waits on these, and so never runs ahead.
	delivered, givenUp         atomic.Int64
	degradedMails, pausedMails atomic.Int64
}

func (t *tour) run(ctx context.Context) error {
	for _, step := range []func(context.Context) error{t.setUp, t.deliver, t.breakDown, t.catchUp, t.handOver} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (t *tour) setUp(ctx context.Context) error {
	if _, err := t.api.Policies.PutPolicy(ctx, &redialv1.PutPolicyRequest{Policy: quickPolicy}); err != nil {
		return err
	}
	for _, eventType := range catalog {
		if _, err := t.api.Events.PutEventType(ctx, &redialv1.PutEventTypeRequest{EventType: eventType}); err != nil {
			return err
		}
	}
	if _, err := t.api.Organizations.CreateOrganization(ctx, &redialv1.CreateOrganizationRequest{
		OrganizationId: organization, Name: "Acme", OwnerEmails: []string{"owner@acme.example"},
	}); err != nil {
		return err
	}
	created, err := t.api.Webhooks.CreateWebhook(ctx, &redialv1.CreateWebhookRequest{
		OrganizationId: organization, Url: t.customer.url(), Events: []string{"*"},
		Description: "The demo's receiver", Policy: quickPolicy.GetName(),
	})
	if err != nil {
		return err
	}
	t.webhookID = created.GetWebhook().GetId()
	t.screen.say("Your customer %s receives webhooks at %s.", organization, t.customer.url())
	t.screen.say("Its policy retries within seconds; the standard one takes 27 hours.")
	return t.customer.serve(created.GetSecret())
}

func (t *tour) deliver(ctx context.Context) error {
	t.screen.heading("1. The receiver verifies each signature, and fails now and then")
	if err := t.publish(ctx, 5); err != nil {
		return err
	}
	return t.awaitDeliveries(ctx)
}

func (t *tour) breakDown(ctx context.Context) error {
	t.screen.heading("2. The receiver goes down")
	t.customer.become(down)
	earlierMails, limit := t.degradedMails.Load(), quickPolicy.GetPauseRules()[0].GetFailedDeliveries()
	if err := t.publish(ctx, int(limit)); err != nil {
		return err
	}
	if err := await(ctx, "the owner to be told of the pause", func() bool {
		return t.givenUp.Load() >= int64(limit) && t.degradedMails.Load() > earlierMails && t.pausedMails.Load() > 0
	}); err != nil {
		return err
	}
	const missed = 2
	t.screen.say("%d more events are published while it is %s, and are not sent.", missed, terminal.Status("paused"))
	return t.publish(ctx, missed)
}

func (t *tour) catchUp(ctx context.Context) error {
	t.screen.heading("3. The receiver is mended, and its owner recovers what it is owed")
	t.customer.become(healthy)
	owed, err := t.api.Webhooks.RecoverWebhook(ctx, &redialv1.RecoverWebhookRequest{WebhookId: t.webhookID, DryRun: true})
	if err != nil {
		return err
	}
	t.screen.say("One call makes the webhook %s again, and sends the %d events that failed or were missed.", terminal.Status("active"), owed.GetCount())
	if _, err := t.api.Recover(ctx, t.webhookID); err != nil {
		return err
	}
	if err := t.awaitDeliveries(ctx); err != nil {
		return err
	}
	stored := t.customer.count(t.published)
	t.screen.say("%d events published, %d verified and stored by the receiver, %d missing.", len(t.published), stored, len(t.published)-stored)
	return nil
}

func (t *tour) handOver(ctx context.Context) error {
	t.customer.become(flaky)
	link, err := t.api.Organizations.CreatePortalLink(ctx, &redialv1.CreatePortalLinkRequest{OrganizationId: organization, Ttl: durationpb.New(24 * time.Hour)})
	if err != nil {
		return err
	}
	t.screen.heading("Your turn")
	t.screen.say(`Publish an event from another terminal:

export REDIAL_URL=%s
export REDIAL_API_KEY=%s
curl $REDIAL_URL/redial.v1.EventService/PublishEvent \
  -H "Authorization: Bearer $REDIAL_API_KEY" -H "Content-Type: application/json" \
  -d '{"organization_id":"%s","type":"order.created","data":{"order":42}}'

  See what your customer sees, in the portal:

%s

  See what your team sees, in the console:

%s
`, t.url, t.key, organization, link.GetUrl(), t.consoleLink)
	t.screen.say("Attempts appear below. Ctrl-C stops the demo and removes its data.")
	return nil
}

func (t *tour) publish(ctx context.Context, count int) error {
	for range count {
		kind := catalog[len(t.published)%len(catalog)]
		res, err := t.api.Publish(ctx, sdk.Event{OrganizationID: organization, Type: kind.GetName(), Data: json.RawMessage(kind.GetExample())})
		if err != nil {
			return err
		}
		t.published = append(t.published, res.GetEventId())
		time.Sleep(beat)
	}
	return nil
}

func (t *tour) onAttempt(attempt webhook.Attempt, next webhook.Decision) {
	t.screen.attempt(attempt, next)
	switch next.Status {
	case webhook.Delivered:
		t.delivered.Add(1)
	case webhook.Failed:
		t.givenUp.Add(1)
	default:
	}
}

func (t *tour) onMail(m mailsink.Message) error {
	if strings.HasSuffix(m.Subject, string(webhook.NoticePaused)) {
		t.screen.mail(m, true)
		t.pausedMails.Add(1)
	} else {
		t.screen.mail(m, false)
		t.degradedMails.Add(1)
	}
	return nil
}

func (t *tour) awaitDeliveries(ctx context.Context) error {
	return await(ctx, "every event to be delivered", func() bool { return t.delivered.Load() >= int64(len(t.published)) })
}

func await(ctx context.Context, what string, met func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for !met() {
		select {
		case <-ctx.Done():
			return fmt.Errorf("the demo was waiting for %s: %w", what, ctx.Err())
		case <-time.After(beat):
		}
	}
	return nil
}
