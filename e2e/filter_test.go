package e2e

import (
	"testing"

	"connectrpc.com/connect"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestAFilterNarrowsOnlyItsOwnWebhook(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	unfiltered := s.another("acme", "once")
	s.update(&redialv1.UpdateWebhookRequest{Filter: new(`type == "order.paid" && data.amount >= 100`)})

	large := s.Publish("acme", "order.paid", `{"amount": 100}`)
	s.Publish("acme", "order.paid", `{"amount": 99.5}`)
	s.Publish("acme", "order.paid", `{}`)
	s.Publish("acme", "order.refunded", `{"amount": 100}`)
	s.Settle()

	expectSet(t, "filtered requests", s.arrivals(), large)
	expect(t, "unfiltered requests", len(unfiltered.arrivals()), 4)
}

func TestAFilterThatDoesNotCompileIsRefusedAndTheOldOneKept(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.update(&redialv1.UpdateWebhookRequest{Filter: new(`data.urgent`)})

	err := testenv.Refused(t, connect.CodeInvalidArgument, s.Webhooks.UpdateWebhook, &redialv1.UpdateWebhookRequest{WebhookId: s.hook, Filter: new(`amount > 1`)})

	expectMention(t, err.Error(), "filter", "amount")
	expect(t, "the filter", s.Webhook(s.hook).GetFilter(), `data.urgent`)
}

func TestMissedEventsAreThoseThatPassTheFilterNow(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.pause()
	urgent := s.Publish("acme", "a.b", `{"urgent": true}`)
	s.publishMany(70)
	late := s.Publish("acme", "a.b", `{"urgent": true}`)
	s.update(&redialv1.UpdateWebhookRequest{Filter: new(`data.urgent`)})
	s.resume()

	expectSet(t, "replayed", s.replay(&redialv1.CreateWebhookReplayRequest{IncludeMissed: true}), urgent, late)
}
