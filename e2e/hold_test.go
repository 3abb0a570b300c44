package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/durationpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func (s *scene) holdSending(organizationID string) *redialv1.HoldSendingResponse {
	s.t.Helper()
	return testenv.Call(s.t, s.Operations.HoldSending, &redialv1.HoldSendingRequest{OrganizationId: organizationID, Reason: "a bad deploy"})
}

// startRelease releases a hold without waiting for the attempts.
func (s *scene) startRelease(organizationID string) *redialv1.ReleaseSendingResponse {
	s.t.Helper()
	return testenv.Call(s.t, s.Operations.ReleaseSending, &redialv1.ReleaseSendingRequest{OrganizationId: organizationID})
}

func (s *scene) releaseSending(organizationID string) *redialv1.ReleaseSendingResponse {
	s.t.Helper()
	defer s.Settle()
	return s.startRelease(organizationID)
}

// heldOrganizations lists the holds, a page for each.
func (s *scene) heldOrganizations(over string) (ids []string) {
	s.t.Helper()
	for token, more := "", true; more; more = token != "" {
		page := testenv.Call(s.t, s.Operations.ListHolds, &redialv1.ListHoldsRequest{OrganizationId: over, PageSize: 1, PageToken: token})
		ids, token = append(ids, column(page.GetHolds(), (*redialv1.Hold).GetOrganizationId)...), page.GetNextPageToken()
	}
	return ids
}

func TestAHoldStopsEveryKindOfAttemptOnEveryNodeUntilItIsReleased(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once", http.StatusBadGateway, http.StatusOK, http.StatusBadGateway, http.StatusOK)
	replayed, resent := s.publish(), s.publish()
	delivered := s.latest().GetId()
	s.usePolicy(scenePolicies["hourly"])
	retried := s.publish()
	before := s.Webhook(s.hook)
	s.arrivals()

	other := s.AddNode()
	testenv.Call(t, other.API.Operations.HoldSending, &redialv1.HoldSendingRequest{})
	other.Stop()
	fresh := s.publish()
	s.resend(delivered)
	s.advance(2 * time.Hour)
	s.replay(&redialv1.CreateWebhookReplayRequest{})
	expectReason(t, testenv.Refused(t, connect.CodeFailedPrecondition, s.Webhooks.TestWebhook, &redialv1.TestWebhookRequest{WebhookId: s.hook}), "SendingHeld")
	// Nothing that a customer can do lifts it, and neither does a restart or the repair.
	s.startRecovery()
	s.resume()
	s.restart()
	repaired, err := s.Node.Queue.Repair(t.Context())
	expect(t, "the repair", fmt.Sprint(repaired, err), "0 <nil>")
	s.Settle()

	expect(t, "requests", len(s.receiver.Requests()), 3)
	during := s.Webhook(s.hook)
	expect(t, "status", during.GetStatus(), "degraded")
	expect(t, "failing since", during.GetFailingSince().AsTime(), before.GetFailingSince().AsTime())
	expect(t, "held since", during.GetHeldSince().AsTime(), opening)

	expect(t, "pending at the release", s.releaseSending("").GetPending(), 5)
	expectSet(t, "requests after the release", s.arrivals(), replayed, resent, retried, fresh)
	expect(t, "held afterwards", s.Webhook(s.hook).GetHeldSince() != nil, false)
}

func TestEachHoldIsReleasedByItself(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.CreateOrganization("globex")
	globex := s.another("globex", "once")
	testenv.Call(t, s.Operations.HoldSending, &redialv1.HoldSendingRequest{DryRun: true})
	testenv.Refused(t, connect.CodeNotFound, s.Operations.HoldSending, &redialv1.HoldSendingRequest{OrganizationId: "acne"})
	expectSet(t, "holds after a dry run", s.heldOrganizations(""))

	s.holdSending("acme")
	ours, theirs := s.publish(), s.Publish("globex", "a.b", "{}")
	s.advance(time.Minute)
	expectSet(t, "another organization's requests", globex.arrivals(), theirs)
	again := testenv.Call(t, s.Operations.HoldSending, &redialv1.HoldSendingRequest{OrganizationId: "acme"})
	expect(t, "a repeated hold", fmt.Sprint(again.GetHold().GetCreatedAt().AsTime().Equal(opening), " ", again.GetHold().GetReason()), "true a bad deploy")
	all := s.holdSending("")
	expect(t, "what the hold on all covers", fmt.Sprint(all.GetWebhookCount(), all.GetPending()), "2 1")
	theirs = s.Publish("globex", "a.b", "{}")
	expectSequence(t, "holds", s.heldOrganizations(""), "", "acme")
	expectSequence(t, "holds over globex", s.heldOrganizations("globex"), "")

	none := s.releaseSending("globex")
	expect(t, "a release of no hold", fmt.Sprint(none.GetHold() == nil, none.GetRemainingHolds()), "true 1")
	expectSet(t, "requests under the hold on all", globex.arrivals())
	released := s.releaseSending("")
	expect(t, "what goes on", fmt.Sprint(released.GetWebhookCount(), released.GetPending(), released.GetRemainingHolds()), "1 1 1")
	expectSet(t, "requests after it", globex.arrivals(), theirs)
	expectSet(t, "requests under the organization's hold", s.arrivals())
	s.releaseSending("acme")
	expectSet(t, "requests after both", s.arrivals(), ours)

	s.holdSending("globex")
	testenv.Call(t, s.Organizations.DeleteOrganization, &redialv1.DeleteOrganizationRequest{OrganizationId: "globex"})
	s.Settle()
	expectSet(t, "holds after a deletion", s.heldOrganizations(""))
}

func TestAHoldStopsADeliveryThatAlreadyHasItsSlot(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	// While this stands, an admitted delivery's job is stored but cannot run.
	jobs := openSQLSession(t, s.Config.DatabaseURL)
	jobs.run(`CREATE FUNCTION delay() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN new.scheduled_at := now() + interval ''1 hour''; RETURN new; END'`)
	jobs.run(`CREATE TRIGGER delay BEFORE INSERT ON redial.river_job FOR EACH ROW WHEN (new.kind = 'deliver') EXECUTE FUNCTION delay()`)
	s.sendTest() // The node now remembers the webhook's settings.
	s.arrivals()
	events := s.enqueue(2)

	expect(t, "deliveries with a slot", s.holdSending("acme").GetInFlight(), 2)
	jobs.run(`DROP TRIGGER delay ON redial.river_job`)
	jobs.run(`UPDATE redial.river_job SET scheduled_at = now() WHERE kind = 'deliver' AND finalized_at IS NULL`)
	s.Settle()

	expectSet(t, "requests", s.arrivals())
	expect(t, "a delivery's fate", fate(s.latest()), "publish pending after 0")
	s.releaseSending("acme")
	expectSet(t, "requests after the release", s.arrivals(), events...)
}

func TestAReleaseStartsFromTheSmallWindowAndKeepsToTheRateLimit(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.publishMany(100)
	window := func() int { return s.Count(`SELECT window_size FROM redial.lanes WHERE webhook_id = $1`, s.hook) }
	expect(t, "the window has grown", window() > 4, true)
	limited := s.another("acme", "once")
	limited.update(&redialv1.UpdateWebhookRequest{RateLimit: new(2.0)})
	s.arrivals()
	s.holdSending("")
	events := s.publishMany(20)
	s.advance(time.Hour)

	answer := s.stall()
	s.startRelease("")
	first := s.awaitArrivals(4)
	expect(t, "slots in use", s.Count(`SELECT in_flight FROM redial.lanes WHERE webhook_id = $1`, s.hook), 4)
	answer(http.StatusOK)
	s.Settle()

	expectSet(t, "requests", append(first, s.arrivals()...), events...)
	expect(t, "requests under the rate limit", len(limited.arrivals()), 2)
}

func TestALongHoldExpiresNothingAndPausesNobody(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once", http.StatusGone, http.StatusBadGateway, http.StatusOK)
	s.usePolicy(&redialv1.Policy{
		Name:          "impatient",
		RetryDelays:   []*durationpb.Duration{durationpb.New(time.Hour)},
		RetryStatuses: []string{"5xx"},
		MaxEventAge:   durationpb.New(2 * time.Hour),
		PauseRules:    []*redialv1.PauseRule{{FailedDeliveries: 1, SinceSuccess: durationpb.New(oneDay)}},
	})
	s.publish()
	s.publish()
	s.holdSending("acme")
	s.publish()

	s.advance(10 * oneDay) // Past the event age, the pause rule and retention.
	s.Sweep()
	s.expectStatus("degraded")
	s.releaseSending("acme")

	s.expectDeliveries("publish delivered after 2", "publish delivered after 1")
}

func TestTheTimeOfAHoldCountsTowardNoPauseRule(t *testing.T) {
	t.Parallel()
	for name, rule := range map[string]*redialv1.PauseRule{
		"failing_for":   {FailingFor: durationpb.New(oneDay)},
		"since_success": {FailedDeliveries: 1, SinceSuccess: durationpb.New(oneDay)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, "once", http.StatusBadGateway)
			s.usePolicy(&redialv1.Policy{Name: "impatient", NoRetries: true, PauseRules: []*redialv1.PauseRule{rule}})
			s.publish()
			s.advance(time.Hour)

			// The two holds overlap for a day, and last three days together.
			s.holdSending("")
			s.advance(oneDay)
			s.holdSending("acme")
			s.advance(oneDay)
			s.releaseSending("")
			s.advance(oneDay)
			s.releaseSending("acme")

			s.advance(23*time.Hour - instant)
			s.publish()
			s.expectStatus("degraded")
			s.advance(instant)
			s.publish()
			s.expectStatus("paused")
		})
	}
}

func TestAPullGetsNothingDuringAHoldAndLosesNothingByIt(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	hook, _ := s.CreateWebhook("acme", "", func(req *redialv1.CreateWebhookRequest) { req.Kind = "pull" })
	pull := func() []string {
		res := testenv.Call(t, s.Webhooks.PullDeliveries, &redialv1.PullDeliveriesRequest{WebhookId: hook})
		return column(res.GetMessages(), (*redialv1.PulledMessage).GetEventId)
	}
	event := s.publish()
	s.holdSending("")
	expectSet(t, "pulled during the hold", pull())

	s.advance(10 * oneDay)
	s.Sweep()
	s.releaseSending("")
	s.advance(time.Hour)
	s.Sweep()

	expectSet(t, "pulled after it", pull(), event)
}

func TestANodeCanStartWithAHoldAndMetricsShowIt(t *testing.T) {
	t.Parallel()
	s := newScene(t, "hourly", http.StatusBadGateway, http.StatusOK)
	event := s.publish()
	s.arrivals()
	s.Node.Stop()
	s.Clock.Advance(time.Hour)

	s.Config.Hold = true
	withMetrics(&s.Config)
	s.restart()
	s.advance(time.Minute)

	expectSet(t, "requests", s.arrivals())
	awaitSamples(t, s.Node.MetricsURL,
		`redial_holds{scope="all"} 1`, `redial_oldest_hold_age_seconds{scope="all"} 60`, `redial_holds{scope="organization"} 0`,
		`redial_deliveries_pending 1`, `redial_oldest_due_delivery_age_seconds 0`)
	s.releaseSending("")
	expectSet(t, "requests after the release", s.arrivals(), event)
}
