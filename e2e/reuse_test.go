package e2e

import (
	"net/http"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/timestamppb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestAWithdrawnEventsKeyIsRefusedHoweverItIsPublished(t *testing.T) {
	t.Parallel()
	s := newScene(t, "hourly", http.StatusServiceUnavailable)
	event := func(key, data string) *redialv1.PublishEventRequest {
		return &redialv1.PublishEventRequest{OrganizationId: "acme", Type: "invoice.paid", Data: data, IdempotencyKey: key}
	}
	withdrawn := testenv.Call(t, s.Events.PublishEvent, event("k", `{"total":1}`)).GetEventId()
	s.Settle()
	testenv.Call(t, s.Operations.WithdrawEvents, &redialv1.WithdrawEventsRequest{EventIds: []string{withdrawn}})
	s.arrivals()

	for _, data := range []string{`{"total":1}`, `{"total":100}`} {
		expectReason(t, testenv.Refused(t, connect.CodeFailedPrecondition, s.Events.PublishEvent, event("k", data)), "EventWithdrawn")

		batch := &redialv1.PublishEventsRequest{Events: []*redialv1.PublishEventRequest{event("other", data), event("k", data)}}
		err := testenv.Refused(t, connect.CodeFailedPrecondition, s.Events.PublishEvents, batch)
		expectReason(t, err, "EventWithdrawn")
		expectMention(t, err.Error(), "events[1]")

		s.application().refused(`SELECT redial.publish('acme', 'invoice.paid', '`+data+`', idempotency_key => 'k')`, "EventWithdrawn", withdrawn)
	}

	correction := testenv.Call(t, s.Events.PublishEvent, event("k2", `{"total":100}`)).GetEventId()
	s.Settle()
	expectSet(t, "requests", s.arrivals(), correction)
}

func TestAReplaysRequestIDIsRefusedWithOtherInput(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	request := func() *redialv1.CreateWebhookReplayRequest {
		return &redialv1.CreateWebhookReplayRequest{WebhookId: s.hook, RequestId: "r", Since: timestamppb.New(opening.Add(-time.Hour))}
	}
	s.startReplay(request())
	s.advance(time.Minute)

	s.startReplay(request()) // Its open end is later by now, but its input is the same.
	for _, change := range []func(*redialv1.CreateWebhookReplayRequest){
		func(req *redialv1.CreateWebhookReplayRequest) {
			req.Since = timestamppb.New(opening.Add(-2 * time.Hour))
		},
		func(req *redialv1.CreateWebhookReplayRequest) { req.Since = nil },
		func(req *redialv1.CreateWebhookReplayRequest) { req.Until = timestamppb.New(opening.Add(-time.Minute)) },
		func(req *redialv1.CreateWebhookReplayRequest) { req.IncludeMissed = true },
	} {
		req := request()
		change(req)
		expectReason(t, testenv.Refused(t, connect.CodeAlreadyExists, s.Webhooks.CreateWebhookReplay, req), "RequestIdReused")
	}
	s.miss(1)
	recovery := &redialv1.RecoverWebhookRequest{WebhookId: s.hook, RequestId: "r"}
	expectReason(t, testenv.Refused(t, connect.CodeAlreadyExists, s.Webhooks.RecoverWebhook, recovery), "RequestIdReused")

	expect(t, "replays", len(s.replays()), 1)
	expect(t, "the quota left", s.owed().GetQuotaRemaining(), 19)
}

func TestARepeatedRecoveryReturnsItsReplayAndChangesNothing(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.miss(2)
	req := &redialv1.RecoverWebhookRequest{WebhookId: s.hook, RequestId: "r"}
	first := testenv.Call(t, s.Webhooks.RecoverWebhook, req)
	s.advance(time.Minute)
	s.pause()
	later := s.publish()

	repeat := testenv.Call(t, s.Webhooks.RecoverWebhook, req)

	expect(t, "the replay", repeat.GetReplay().GetId(), first.GetReplay().GetId())
	expect(t, "the count", repeat.GetCount(), 2)
	expect(t, "the oldest", repeat.GetOldest().AsTime(), opening)
	expect(t, "the quota left", repeat.GetQuotaRemaining(), 19)
	s.expectStatus("paused")
	replay := &redialv1.CreateWebhookReplayRequest{WebhookId: s.hook, RequestId: "r"}
	expectReason(t, testenv.Refused(t, connect.CodeAlreadyExists, s.Webhooks.CreateWebhookReplay, replay), "RequestIdReused")
	s.expectRecovery(later)
}

func TestARepeatOfARecoveryThatFoundNothingOwedDoesNotEndALaterPause(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.pause()
	req := &redialv1.RecoverWebhookRequest{WebhookId: s.hook, RequestId: "r"}
	testenv.Call(t, s.Webhooks.RecoverWebhook, req)
	s.expectStatus("active")
	s.pause()
	later := s.publish()

	repeat := testenv.Call(t, s.Webhooks.RecoverWebhook, req)

	if repeat.GetCount() != 0 || repeat.GetOldest() != nil || repeat.GetReplay() != nil || repeat.GetQuotaRemaining() != 20 {
		t.Errorf("got %v, want no events, no replay and the whole quota", repeat)
	}
	s.expectStatus("paused")
	replay := &redialv1.CreateWebhookReplayRequest{WebhookId: s.hook, RequestId: "r"}
	expectReason(t, testenv.Refused(t, connect.CodeAlreadyExists, s.Webhooks.CreateWebhookReplay, replay), "RequestIdReused")
	expect(t, "replays", len(s.replays()), 0)
	s.expectRecovery(later)
}
