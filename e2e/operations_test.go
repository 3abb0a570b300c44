package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/timestamppb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestBacklogsSayWhoIsBehindAndWhy(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	// Each falls behind a minute after the one before, in an organization of its own.
	fallBehind := func(name string, edit *redialv1.UpdateWebhookRequest, prepare func(*scene)) *scene {
		s.Clock.Advance(time.Minute)
		s.CreateOrganization(name)
		hook := s.another(name, "hourly", http.StatusServiceUnavailable)
		hook.update(edit)
		prepare(hook)
		for range 3 {
			testenv.Call(t, s.Events.PublishEvent, &redialv1.PublishEventRequest{OrganizationId: name, Type: "a.b", OrderingKey: "k"})
		}
		return hook
	}
	asItIs := func(*scene) {}
	fallBehind("ordered", &redialv1.UpdateWebhookRequest{Ordered: new(true)}, asItIs)
	s.Settle()
	fallBehind("limited", &redialv1.UpdateWebhookRequest{RateLimit: new(0.001)}, asItIs)
	s.Settle()
	paused := fallBehind("paused", &redialv1.UpdateWebhookRequest{RateLimit: new(0.001)}, asItIs)
	s.Settle()
	paused.pause()
	fallBehind("retrying", &redialv1.UpdateWebhookRequest{}, asItIs)
	s.Settle()
	fallBehind("hanging", &redialv1.UpdateWebhookRequest{MaxInFlight: new(int32(1))}, func(hook *scene) { hook.stall() })

	var got []string
	for token, more := "", true; more; more = token != "" {
		page := testenv.Call(t, s.Operations.ListBacklogs, &redialv1.ListBacklogsRequest{PageSize: 2, PageToken: token})
		for _, b := range page.GetBacklogs() {
			got = append(got, fmt.Sprintf("%s: %d by %q after %q", b.GetOrganizationId(), b.GetPending(), b.GetLimitedBy(), b.GetLastFailure()))
		}
		token = page.GetNextPageToken()
	}
	expectSequence(t, "backlogs", got,
		`ordered: 3 by "ordering" after "http_status"`,
		`limited: 3 by "rate" after "http_status"`,
		`paused: 3 by "pause" after "http_status"`,
		`hanging: 3 by "window" after ""`,
		`retrying: 3 by "" after "http_status"`)

	one := testenv.Call(t, s.Operations.ListBacklogs, &redialv1.ListBacklogsRequest{OrganizationId: "limited"}).GetBacklogs()
	expect(t, "one organization's backlogs", len(one), 1)
	expect(t, "its oldest due time", one[0].GetOldestDueAt().AsTime(), opening.Add(2*time.Minute))
}

func TestRetryDeliveriesRecoversAnOutageOnce(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once", http.StatusBadGateway)
	s.updateOrganization(&redialv1.UpdateOrganizationRequest{DailyReplayQuota: new(int32(0))})
	s.publish()
	s.advance(time.Minute)
	began := timestamppb.New(s.Clock.Now())
	waiting := s.another("acme", "hourly", http.StatusBadGateway)
	events := s.publishMany(600) // More than a batch.
	s.advance(time.Minute)
	for _, hook := range []*scene{s, waiting} {
		hook.receiver.Answer(http.StatusOK)
		hook.arrivals()
	}
	retry := func(req *redialv1.RetryDeliveriesRequest) int32 {
		defer s.Settle()
		req.Since = began
		return testenv.Call(t, s.Operations.RetryDeliveries, req).GetCount()
	}

	expect(t, "with another reason", retry(&redialv1.RetryDeliveriesRequest{FailureReason: "dns"}), 0)
	expect(t, "in another organization", retry(&redialv1.RetryDeliveriesRequest{OrganizationId: "operator"}), 0)
	expect(t, "a dry run", retry(&redialv1.RetryDeliveriesRequest{DryRun: true}), 1200)
	expectSet(t, "requests so far", s.arrivals())
	expect(t, "retried", retry(&redialv1.RetryDeliveriesRequest{FailureReason: "http_status"}), 1200)
	expect(t, "retried again", retry(&redialv1.RetryDeliveriesRequest{}), 0)

	expectSet(t, "requests for failed deliveries", s.arrivals(), events...)
	expectSet(t, "requests for waiting retries", waiting.arrivals(), events...)
	expect(t, "a waiting retry's fate", fate(waiting.latest()), "publish delivered after 2")
}

func TestWithdrawnEventsAreNeverSentAgain(t *testing.T) {
	t.Parallel()
	s := newScene(t, "hourly", http.StatusOK, http.StatusServiceUnavailable)
	s.publish()
	delivered := s.latest().GetId()
	bad := s.publishMany(600)
	good := s.Publish("acme", "order.shipped", "{}")
	s.Settle()
	s.receiver.Answer(http.StatusOK)
	req := &redialv1.WithdrawEventsRequest{Type: "order.paid", Since: timestamppb.New(opening), Until: timestamppb.New(opening), DryRun: true}
	withdrawn := func() bool {
		return testenv.Call(t, s.Events.GetEvent, &redialv1.GetEventRequest{EventId: bad[0]}).GetEvent().GetWithdrawn()
	}

	for _, req.DryRun = range []bool{true, false} {
		res := testenv.Call(t, s.Operations.WithdrawEvents, req)
		expect(t, "count", res.GetCount(), 601)
		expect(t, "already delivered", res.GetAlreadyDelivered(), 1)
		expect(t, "withdrawn", withdrawn(), !req.GetDryRun())
	}

	expect(t, "a delivery's fate", fate(s.Deliveries(s.hook)[1]), "publish cancelled withdrawn after 1")
	expectSet(t, "replayed", s.replay(&redialv1.CreateWebhookReplayRequest{IncludeMissed: true}), good)
	s.advance(oneDay)
	expectSet(t, "retried", s.arrivals())
	expectReason(t, testenv.Refused(t, connect.CodeFailedPrecondition, s.Webhooks.ResendWebhookDelivery, &redialv1.ResendWebhookDeliveryRequest{DeliveryId: delivered}), "EventWithdrawn")
}

func TestWithdrawingByIDIsAllOrNothingAndUnblocksTheKey(t *testing.T) {
	t.Parallel()
	s := newOrderedScene(t, "hourly", http.StatusServiceUnavailable, http.StatusOK)
	events := s.publishKeyed("a", "a", "a")
	s.arrivals()

	err := testenv.Refused(t, connect.CodeNotFound, s.Operations.WithdrawEvents, &redialv1.WithdrawEventsRequest{EventIds: []string{events[2], "evt_unknown"}})
	finished := func() int32 {
		return testenv.Call(t, s.Operations.WithdrawEvents, &redialv1.WithdrawEventsRequest{EventIds: events[:2], DryRun: true}).GetAlreadyWithdrawn()
	}
	// The command line and the console repeat a withdrawal only if its count leaves something to do.
	_, failure := s.Node.DB.General.Exec(t.Context(), `INSERT INTO redial.withdrawals VALUES ($1)`, eventKey(events[0]))
	expect(t, "marking", failure, nil)
	expect(t, "withdrawn by a call that was cut off after its marks", finished(), 0)
	testenv.Call(t, s.Operations.WithdrawEvents, &redialv1.WithdrawEventsRequest{EventIds: events[:2]})
	expect(t, "withdrawn by its repeat", finished(), 2)
	s.Settle()

	expectMention(t, err.Error(), "event_ids[1]")
	expectSet(t, "requests", s.arrivals(), events[2])
}

func TestAnEventWithdrawnInFlightIsNotRetried(t *testing.T) {
	t.Parallel()
	s := newScene(t, "hourly")
	release := s.stall()
	events := s.enqueue(1)
	s.awaitArrivals(1)

	testenv.Call(t, s.Operations.WithdrawEvents, &redialv1.WithdrawEventsRequest{EventIds: events})
	release(http.StatusServiceUnavailable)
	s.Settle()
	s.advance(time.Hour)

	s.expectDeliveries("publish cancelled withdrawn after 1")
}

func TestAWithdrawalOfEveryTypeSparesTheOperatorsNotices(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once", http.StatusBadGateway)
	s.usePolicy(&redialv1.Policy{Name: "watchful", NoRetries: true, NotifyDegraded: true})
	s.publish()
	count := func(pattern, organizationID string) int32 {
		return testenv.Call(t, s.Operations.WithdrawEvents, &redialv1.WithdrawEventsRequest{
			Type: pattern, OrganizationId: organizationID, Since: timestamppb.New(opening), Until: timestamppb.New(opening), DryRun: true,
		}).GetCount()
	}

	expect(t, "notices, asked for by their type", count("redial.*", ""), 1)
	expect(t, "notices, asked for by their organization", count("*", "operator"), 1)
	expect(t, "events of every type", count("*", ""), 1)
}

func TestAWithdrawalByPatternSaysWhomItsEventsHadReached(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.another("acme", "hourly", http.StatusBadGateway)
	s.CreateOrganization("globex")
	globex := s.another("globex", "once")
	s.publishMany(300) // More than a batch.
	s.resend(s.latest().GetId())
	for _, eventType := range []string{"order.line.added", "order", "orders.paid"} {
		s.Publish("globex", eventType, "{}")
	}
	s.Settle()
	req := &redialv1.WithdrawEventsRequest{Type: " order.* ", Since: timestamppb.New(opening), Until: timestamppb.New(opening)}

	for _, req.DryRun = range []bool{true, false} {
		res := testenv.Call(t, s.Operations.WithdrawEvents, req)
		expect(t, "counts", fmt.Sprint(res.GetCount(), res.GetAlreadyDelivered(), res.GetReachedCount()), "301 301 2")
		expectSequence(t, "reached", column(res.GetReached(), func(r *redialv1.WebhookCount) string {
			return fmt.Sprint(r.GetOrganizationId(), " ", r.GetWebhookId(), " ", r.GetCount())
		}), "acme "+s.hook+" 300", "globex "+globex.hook+" 1")
	}

	req.Type, req.OrganizationId, req.DryRun = "*", "globex", true
	expect(t, "of every type", testenv.Call(t, s.Operations.WithdrawEvents, req).GetCount(), 3)
	req.Type = "order*"
	expectMention(t, testenv.Refused(t, connect.CodeInvalidArgument, s.Operations.WithdrawEvents, req).Error(), `type: "order*"`)
}
