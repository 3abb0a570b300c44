package e2e

import (
	"errors"
	"net/http"
	"slices"
	"testing"

	"connectrpc.com/connect"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestAnAcknowledgedDeliveryCanBeResentOnceMoreWithoutQuota(t *testing.T) {
	t.Parallel()
	s := newScene(t, "standard", http.StatusOK, http.StatusServiceUnavailable)
	bystander := s.another("acme", "standard")
	s.updateOrganization(&redialv1.UpdateOrganizationRequest{DailyReplayQuota: new(int32(0))})
	event := s.publish()
	original := s.latest().GetId()

	resend := s.resend(original)
	s.advance(oneDay)

	expect(t, "it is a new delivery", resend.GetId() != original, true)
	expect(t, "its event", resend.GetEventId(), event)
	expectSet(t, "requests", s.arrivals(), event, event)
	expectSet(t, "requests to the other webhook", bystander.arrivals(), event)
	s.expectDeliveries("publish delivered after 1", "resend failed exhausted after 1")
}

func TestResendIsRefusedWhileTheWebhookIsPaused(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.publish()
	s.pause()

	err := testenv.Refused(t, connect.CodeFailedPrecondition, s.Webhooks.ResendWebhookDelivery, &redialv1.ResendWebhookDeliveryRequest{DeliveryId: s.latest().GetId()})
	s.resume()

	expectReason(t, err, "WebhookPaused")
	s.expectDeliveries("publish delivered after 1")
}

func TestAskingAgainReturnsTheResendThatIsUnderWay(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	nodes := []*testenv.API{s.API, s.AddNode().API}
	s.publish()
	req := &redialv1.ResendWebhookDeliveryRequest{DeliveryId: s.latest().GetId()}
	release := s.stall()

	ids := make([]string, 10)
	expect(t, "resending", errors.Join(together(len(ids), func(i int) error {
		res, err := nodes[i%2].Webhooks.ResendWebhookDelivery(t.Context(), req)
		ids[i] = res.GetDelivery().GetId()
		return err
	})...), nil)
	release(http.StatusOK)
	s.Settle()

	expectSet(t, "the answers", slices.Compact(ids), s.latest().GetId())
	s.resend(req.GetDeliveryId())
	s.expectDeliveries("publish delivered after 1", "resend delivered after 1", "resend delivered after 1")
}
