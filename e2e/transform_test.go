package e2e

import (
	"net/http"
	"strings"
	"testing"

	"connectrpc.com/connect"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestATransformsResultIsWhatIsSignedSentAndPreviewed(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	const shape = `{"id": id, "at": timestamp, "n": data.n, "keys": data.map(k, k)}`
	s.update(&redialv1.UpdateWebhookRequest{Transform: new(shape)})

	event := s.Publish("acme", "order.paid", `{"z": 1, "n": 9007199254740993, "a": 1}`)
	s.Settle()

	want := `{"at":"2031-03-03T09:00:00.000000Z","id":"` + event + `","keys":["a","n","z"],"n":9007199254740993}`
	expect(t, "the body", string(s.lastRequest().Body), want)
	expect(t, "the signature", s.lastRequest().Verify(s.secret), nil)
	s.resend(s.latest().GetId())
	expect(t, "requests", len(s.arrivals()), 2)
	expect(t, "the resent body", string(s.lastRequest().Body), want)
	preview := testenv.Call(t, s.Webhooks.PreviewTransform, &redialv1.PreviewTransformRequest{Transform: shape, EventId: event})
	expect(t, "the preview", preview.GetBody(), want)
}

func TestAFailedTransformSendsNothingAndIsReplayedOnceMended(t *testing.T) {
	t.Parallel()
	s := newScene(t, "standard")
	s.update(&redialv1.UpdateWebhookRequest{Transform: new(`{"sum": data.amuont}`)})
	event := s.Publish("acme", "order.paid", `{"amount": 5}`)
	s.Settle()

	expect(t, "requests", len(s.arrivals()), 0)
	s.expectDeliveries("publish failed rejected after 1")
	s.expectStatus("degraded")
	logged := testenv.Call(t, s.Webhooks.ListWebhookAttempts, &redialv1.ListWebhookAttemptsRequest{WebhookId: s.hook}).GetAttempts()[0]
	for _, attempt := range []*redialv1.Attempt{logged, s.sendTest()} {
		expect(t, "the reason", attempt.GetFailureReason(), "transform")
		expectMention(t, attempt.GetError(), "no such key: amuont")
	}

	expectMention(t, s.refusedUpdate(&redialv1.UpdateWebhookRequest{Transform: new(`{"sum": amount}`)}), "transform: ", "amount")
	s.update(&redialv1.UpdateWebhookRequest{Transform: new(`{"sum": data.amount}`)})
	expectSet(t, "replayed", s.replay(&redialv1.CreateWebhookReplayRequest{}), event)
	expect(t, "the body", string(s.lastRequest().Body), `{"sum":5}`)
	s.expectStatus("active")
}

func TestALargeEventIsTransformedForOneWebhookAndNotForAnother(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	plain := s.another("acme", "once")
	s.update(&redialv1.UpdateWebhookRequest{Transform: new(`[data, data]`)})

	data := `{"a":"` + strings.Repeat("a", 400_000) + `"}`
	s.Publish("acme", "a.b", data)
	s.Settle()
	expect(t, "the body is the data twice", string(s.lastRequest().Body) == "["+data+","+data+"]", true)
	expect(t, "the other's is the envelope", strings.HasSuffix(string(plain.lastRequest().Body), `"data":`+data+"}"), true)

	s.Publish("acme", "a.b", `"`+strings.Repeat("a", 600_000)+`"`)
	s.Settle()
	expect(t, "requests", len(s.arrivals()), 1)
	failed := testenv.Call(t, s.Webhooks.ListWebhookAttempts, &redialv1.ListWebhookAttemptsRequest{WebhookId: s.hook, Status: "failed"})
	expectMention(t, failed.GetAttempts()[0].GetError(), "transform", "1 MiB")
}

func TestTheBudgetForAttemptsCountsATransformsResult(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, withMetrics)
	env.CreateOrganization("acme")
	s := (&scene{Env: env, t: t}).another("acme", "standard")
	s.update(&redialv1.UpdateWebhookRequest{Transform: new(`data.replace("a", data)`)})
	release := s.stall()

	s.Publish("acme", "a.b", `"`+strings.Repeat("a", 900)+`"`)
	s.awaitArrivals(1)
	used, result := s.usedIn(s.Node, "attempts"), 900*900
	expect(t, "the bytes in use cover the result, once", used > result && used < 2*result, true)

	release(http.StatusOK)
	s.Settle()
	expect(t, "the bytes in use afterwards", s.usedIn(s.Node, "attempts"), 0)
}

func TestAPreviewTakesAnExampleOrSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	testenv.Call(t, s.Events.PutEventType, &redialv1.PutEventTypeRequest{EventType: &redialv1.EventType{Name: "a.b", Example: `{"n": 1}`}})
	rpc := redialv1.File_redial_v1_webhook_proto.Services().ByName("WebhookService").Methods().ByName("PreviewTransform")
	token := s.createKey("acme", "read").GetToken()

	_, body := s.outcome(rpc, token, belongings{"transform": "data.n + 1", "event_type": "a.b"})
	expect(t, "on the catalog's example", body, `{"body":"2"}`)
	_, body = s.outcome(rpc, token, belongings{"transform": "data.n + 1", "data": map[string]int{"n": 2}})
	expect(t, "on data that is a plain object", body, `{"body":"3"}`)

	for want, req := range map[string]*redialv1.PreviewTransformRequest{
		"transform: Syntax error":                        {Transform: "{"},
		"transform: fails on this event: no such key: n": {Transform: "data.n"},
		"data: must be JSON":                             {Transform: "data", Data: "{"},
		"event_id: ":                                     {Transform: "data", Data: "{}", EventId: s.publish()},
	} {
		expectMention(t, testenv.Refused(t, connect.CodeInvalidArgument, s.Webhooks.PreviewTransform, req).Error(), want)
	}
}
