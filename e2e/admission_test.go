package e2e

import (
	"net/http"
	"testing"
	"time"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// admitted counts the slots that are taken. A publish admits before it is acknowledged.
func (s *scene) admitted() int {
	s.t.Helper()
	return s.Count(`SELECT count(*) FROM redial.queue q JOIN redial.lanes l ON l.number = q.lane WHERE webhook_id = $1 AND stage = 'admitted'`, s.hook)
}

func TestRateLimitAllowsASecondsWorthAtOnce(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.update(&redialv1.UpdateWebhookRequest{RateLimit: new(10.0)})

	s.publishMany(40)
	expect(t, "the burst", len(s.arrivals()), 10)
	s.advance(500 * time.Millisecond)
	expect(t, "requests in half a second", len(s.arrivals()), 5)
	s.advance(time.Hour)
	expect(t, "the burst after a long wait", len(s.arrivals()), 10)

	s.update(&redialv1.UpdateWebhookRequest{RateLimit: new(0.0)})
	s.Settle()
	expect(t, "requests once the limit is lifted", len(s.arrivals()), 15)
}

func TestRateLimitCountsRetriesReplaysAndResends(t *testing.T) {
	t.Parallel()
	s := newScene(t, "hourly", http.StatusServiceUnavailable)
	s.publish()
	s.update(&redialv1.UpdateWebhookRequest{RateLimit: new(0.5)})
	original := s.latest().GetId()
	s.arrivals()

	s.advance(time.Hour)
	expect(t, "requests when the retry is due", len(s.arrivals()), 1)
	s.resend(original)
	expectSet(t, "requests with the bucket empty", s.replay(&redialv1.CreateWebhookReplayRequest{}))
	for _, want := range []int{0, 1, 0, 1} {
		s.advance(time.Second + 10*time.Millisecond)
		expect(t, "requests in the next second", len(s.arrivals()), want)
	}
}

func TestARateLimitedWebhookWakesByItself(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	env.CreateOrganization("acme")
	s := (&scene{Env: env, t: t}).another("acme", "once")
	s.update(&redialv1.UpdateWebhookRequest{RateLimit: new(20.0)})

	events := s.enqueue(30)

	expectSet(t, "requests", s.arrivalsWithin(5*time.Second, 30), events...)
}

func TestLiveDeliveriesGoBeforeReplayedOnes(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once", http.StatusServiceUnavailable)
	s.publishMany(5)
	s.update(&redialv1.UpdateWebhookRequest{RateLimit: new(1.0)})
	expect(t, "replayed at first", len(s.replay(&redialv1.CreateWebhookReplayRequest{})), 1)

	s.advance(time.Millisecond)
	live := s.publish()
	s.advance(2 * time.Second)

	expectSet(t, "the next request", s.arrivals(), live)
}

func TestADeliveryFromANodeWhoseClockIsBehindIsAdmitted(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	first := s.publish()

	s.Clock.Advance(-time.Minute)
	second := s.enqueue(1)[0]

	expectSet(t, "requests", s.awaitArrivals(2), first, second)
}

func TestMaxInFlightIsACeilingOverAllNodes(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	other := s.AddNode().API
	s.update(&redialv1.UpdateWebhookRequest{MaxInFlight: new(int32(2))})
	s.publishMany(30) // Successes would widen the window, if anything could.
	s.arrivals()
	release := s.stall()

	s.enqueue(5)
	other.Publish("acme", "a.b", "{}")

	expect(t, "requests in flight", len(s.awaitArrivals(2)), 2)
	expect(t, "slots taken", s.admitted(), 2)
	release(http.StatusOK)
	s.Settle()
	expect(t, "requests after those", len(s.arrivals()), 4)
}

func TestAWindowStartsSmallAndGrowsWithSuccess(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	release := s.stall()
	s.enqueue(200)
	expect(t, "slots taken at first", s.admitted(), 4)
	release(http.StatusOK)
	s.Settle()

	s.stall()
	s.enqueue(200)
	expect(t, "slots taken later", s.admitted(), 32)
}

func TestHangingWebhooksDelayNoOtherOrganization(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.stall()
	for range 99 {
		s.CreateWebhook("acme", s.receiver.URL, testenv.WithPolicy("once"))
	}
	s.CreateOrganization("globex")
	neighbour := s.another("globex", "once")

	s.enqueue(10)
	s.receiver.WaitFor(256)
	event := s.Publish("globex", "a.b", "{}")

	expectSet(t, "the neighbour's requests", neighbour.awaitArrivals(1), event)
	// 64 webhooks reach the organization's cap, and each of the other 36 may still have one.
	expect(t, "slots taken", s.Count(`SELECT sum(in_flight) FROM redial.lanes WHERE organization_id = 'acme'`), 256+36)
	expect(t, "webhooks with no slot", s.Count(`SELECT count(*) FROM redial.lanes WHERE organization_id = 'acme' AND in_flight = 0`), 0)
}
