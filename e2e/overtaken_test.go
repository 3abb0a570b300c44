package e2e

import (
	"net/http"
	"testing"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

const cancelledDeliveries = `SELECT count(*) FROM redial.deliveries WHERE status = 'cancelled'`

func TestADeliveryWithdrawnInFlightFreesItsKeyWithoutWaitingForItsRetry(t *testing.T) {
	t.Parallel()
	s := newScene(t, "hourly")
	s.update(&redialv1.UpdateWebhookRequest{Ordered: new(true)})
	publish := func() string {
		return testenv.Call(t, s.Events.PublishEvent, &redialv1.PublishEventRequest{OrganizationId: "acme", Type: "a.b", OrderingKey: "k"}).GetEventId()
	}
	release := s.stall()
	bad := publish()
	s.awaitArrivals(1)
	publish()

	testenv.Call(t, s.Operations.WithdrawEvents, &redialv1.WithdrawEventsRequest{EventIds: []string{bad}})
	s.receiver.Handle(func(http.ResponseWriter, *http.Request) {})
	release(http.StatusInternalServerError)

	s.await("the delivery to be cancelled", cancelledDeliveries)
	s.Settle()
	s.expectDeliveries("publish cancelled withdrawn after 1", "publish delivered after 1")
}

func TestAResendWaitsForTheAttemptInFlightAndThenSupersedesItsRetry(t *testing.T) {
	t.Parallel()
	s := newScene(t, "hourly")
	release := s.stall()
	s.enqueue(1)
	s.awaitArrivals(1)

	s.receiver.Handle(func(http.ResponseWriter, *http.Request) {})
	testenv.Call(t, s.Webhooks.ResendWebhookDelivery, &redialv1.ResendWebhookDeliveryRequest{DeliveryId: s.latest().GetId()})
	expect(t, "waiting deliveries", s.Count(`SELECT count(*) FROM redial.deliveries WHERE stage = 'waiting'`), 1)
	release(http.StatusInternalServerError)

	s.await("the delivery to be cancelled", cancelledDeliveries)
	s.expectDeliveries("publish cancelled superseded after 1", "resend delivered after 1")
}
