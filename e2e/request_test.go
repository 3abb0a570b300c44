package e2e

import (
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// fragileData is JSON that decoding and encoding again would change.
var fragileData = []string{
	`{"id":12345678901234567890123,"price":1.10,"huge":1E400,"zero":-0}`,
	`{"b":1,"a":2,"b":3}`,
	"{\r\n\t\"spaced\" : [ 1 ,2 ]\n}",
	`{"html":"<a href='x'>&</a>","slash":"\/"}`,
	`{"nul":"\u0000","lone":"\ud800","escaped":"\u00e9","plain":"é😀` + "\u2028" + `"}`,
	`[]`,
}

func TestRequestIsASignedPostOfTheEnvelope(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	occurred := time.Date(2031, time.March, 1, 12, 30, 45, 120_000_999, time.FixedZone("", 2*3600))
	s.receiver.Handle(func(_ http.ResponseWriter, r *http.Request) { expect(t, "method", r.Method, http.MethodPost) })

	event := testenv.Call(t, s.Events.PublishEvent, &redialv1.PublishEventRequest{
		OrganizationId: "acme", Type: "order.paid", Data: `{"order":42}`, Timestamp: timestamppb.New(occurred),
	})
	s.Settle()

	request := s.lastRequest()
	expect(t, "body", string(request.Body), `{"type":"order.paid","timestamp":"2031-03-01T10:30:45.120000Z","data":{"order":42}}`)
	expect(t, "Content-Type", request.Header.Get("Content-Type"), "application/json")
	expect(t, "webhook-id", request.ID, event.GetEventId())
	expect(t, "webhook-test", request.Header.Get("Webhook-Test"), "")
	expect(t, "verification", request.Verify(s.secret), nil)
}

func TestDataArrivesByteForByte(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	bare := testenv.NewTLSReceiver(t)
	_, bareSecret := s.CreateWebhook("acme", bare.URL, func(r *redialv1.CreateWebhookRequest) { r.BodyFormat = "data" })
	largest := `"` + strings.Repeat("x", 1<<20-2) + `"`

	for i, data := range append([]string{" {} \n", `null`, `1.0`, largest}, fragileData...) {
		id := s.Publish("acme", "order.paid", data)
		s.Settle()

		if got := string(s.lastRequest().Body); got != `{"type":"order.paid","timestamp":"2031-03-03T09:00:00.000000Z","data":`+data+`}` {
			t.Errorf("published %.200q, and the envelope is %.200q", data, got)
		}
		if got := bare.WaitFor(i + 1)[i]; string(got.Body) != data || got.Verify(bareSecret) != nil {
			t.Errorf("published %.200q, and the bare body is %.200q (verification: %v)", data, got.Body, got.Verify(bareSecret))
		}
		if got := testenv.Call(t, s.Events.GetEvent, &redialv1.GetEventRequest{EventId: id}).GetEvent().GetData(); got != data {
			t.Errorf("published %.200q, and read back %.200q", data, got)
		}
	}
}

func TestRetriesReplaysAndResendsKeepTheIDAndBodyAndAreSignedAfresh(t *testing.T) {
	t.Parallel()
	s := newScene(t, "hourly", http.StatusInternalServerError)
	signedAt := func(r testenv.Request) int64 {
		seconds, err := strconv.ParseInt(r.Header.Get("Webhook-Timestamp"), 10, 64)
		expect(t, "reading webhook-timestamp", err, nil)
		return seconds
	}
	event := s.publish()
	first := s.lastRequest()
	testenv.Eventually(t, "the next second", func() bool { return time.Now().Unix() > signedAt(first) })

	s.advance(time.Hour)
	s.replay(&redialv1.CreateWebhookReplayRequest{})
	s.resend(s.latest().GetId())

	expectSet(t, "triggers", column(s.Attempts(s.hook), (*redialv1.Attempt).GetTrigger), "publish", "publish", "replay", "resend")
	for _, again := range s.receiver.Requests()[1:] {
		expect(t, "webhook-id", again.ID, event)
		expect(t, "body", string(again.Body), string(first.Body))
		expect(t, "signed later", signedAt(again) > signedAt(first), true)
		expect(t, "verification", again.Verify(s.secret), nil)
	}
}

func TestAFailingEventDelaysNoLaterOne(t *testing.T) {
	t.Parallel()
	s := newScene(t, "hourly", http.StatusInternalServerError, http.StatusOK)

	first, second := s.publish(), s.publish()
	s.advance(time.Hour)

	expect(t, "order of arrival", strings.Join(s.arrivals(), " "), first+" "+second+" "+first)
	s.expectDeliveries("publish delivered after 1", "publish delivered after 2")
}

func TestATestRequestIsMarkedSignedAndNotLogged(t *testing.T) {
	t.Parallel()
	s := newScene(t, "standard", http.StatusTeapot)

	attempt := testenv.Call(t, s.Webhooks.TestWebhook, &redialv1.TestWebhookRequest{WebhookId: s.hook, EventType: "order.paid", Data: `{"n": 1.0}`}).GetAttempt()
	s.advance(oneDay)

	request := s.lastRequest()
	expect(t, "webhook-test", request.Header.Get("Webhook-Test"), "true")
	expect(t, "verification", request.Verify(s.secret), nil)
	expectMention(t, string(request.Body), `"type":"order.paid"`, `"data":{"n": 1.0}}`)
	expect(t, "status code", attempt.GetResponseStatusCode(), http.StatusTeapot)
	expect(t, "failure reason", attempt.GetFailureReason(), "http_status")
	expect(t, "requests", len(s.arrivals()), 1)
	expect(t, "logged attempts", len(s.Attempts(s.hook)), 0)
	s.expectDeliveries()
}

func TestAnEditAppliesOnEveryNodeOnceAcknowledged(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	nodes := []*testenv.API{s.API, s.AddNode().API}

	for round := range 6 {
		editor, publisher, mark := nodes[round%2], nodes[(round+1)%2], strconv.Itoa(round)
		testenv.Call(t, editor.Webhooks.UpdateWebhook, &redialv1.UpdateWebhookRequest{
			WebhookId: s.hook, Url: new(s.receiver.URL + "/" + mark), Headers: map[string]string{"X-Round": mark},
		})
		secret := testenv.Call(t, editor.Webhooks.RotateWebhookSecret, rotation(s.hook, 0)).GetSecret()
		before := len(s.receiver.Requests())
		testenv.Call(t, publisher.Webhooks.TestWebhook, &redialv1.TestWebhookRequest{WebhookId: s.hook})
		for range 5 {
			publisher.Publish("acme", "order.paid", `{}`)
		}
		s.Settle()

		for _, request := range s.receiver.WaitFor(before + 6)[before:] {
			expect(t, "path", request.URI, "/"+mark)
			expect(t, "header", request.Header.Get("X-Round"), mark)
			expect(t, "verification", request.Verify(secret), nil)
		}

		editor.SetStatus(s.hook, "paused")
		res := testenv.Call(t, publisher.Events.PublishEvent, &redialv1.PublishEventRequest{OrganizationId: "acme", Type: "order.paid"})
		expect(t, "deliveries to the paused webhook", res.GetDeliveryCount(), 0)
		editor.SetStatus(s.hook, "active")
	}
}

func TestAWaitingRetryUsesTheWebhookAsItIsByThen(t *testing.T) {
	t.Parallel()
	s := newScene(t, "hourly", http.StatusInternalServerError)
	s.publish()
	moved := testenv.NewReceiver(t, http.StatusBadRequest)

	s.update(&redialv1.UpdateWebhookRequest{Url: &moved.URL, Headers: map[string]string{"X-Token": "new"}, Policy: new("strict")})
	secret := testenv.Call(t, s.Webhooks.RotateWebhookSecret, rotation(s.hook, 0)).GetSecret()
	s.advance(time.Hour)

	retry := moved.WaitFor(1)[0]
	expect(t, "header", retry.Header.Get("X-Token"), "new")
	expect(t, "verification", retry.Verify(secret), nil)
	expectSet(t, "logged URLs", column(s.Attempts(s.hook), (*redialv1.Attempt).GetUrl), s.receiver.URL, moved.URL)
	s.expectDeliveries("publish failed rejected after 2")
}
