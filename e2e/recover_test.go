package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/durationpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// owed makes a dry run of a recovery.
func (s *scene) owed() *redialv1.RecoverWebhookResponse {
	s.t.Helper()
	return testenv.Call(s.t, s.Webhooks.RecoverWebhook, &redialv1.RecoverWebhookRequest{WebhookId: s.hook, DryRun: true})
}

// startRecovery asks for a recovery without waiting for it.
func (s *scene) startRecovery() *redialv1.RecoverWebhookResponse {
	s.t.Helper()
	return testenv.Call(s.t, s.Webhooks.RecoverWebhook, &redialv1.RecoverWebhookRequest{WebhookId: s.hook})
}

// expectRecovery mends the receiver and recovers. Exactly the given events must be counted and
// sent, once each, and nothing may be owed afterwards.
func (s *scene) expectRecovery(events ...string) {
	s.t.Helper()
	s.receiver.Answer(http.StatusOK)
	s.arrivals()
	expect(s.t, "the dry run's count", int(s.owed().GetCount()), len(events))
	expect(s.t, "the recovery's count", int(s.startRecovery().GetCount()), len(events))
	s.Settle()
	expectSet(s.t, "recovered events", s.arrivals(), events...)
	expect(s.t, "events owed afterwards", s.owed().GetCount(), 0)
	if len(events) > 0 {
		s.expectAllArrived(len(events))
	}
}

// expectAllArrived checks that the newest replay is done, and accounts for n events as arrived.
func (s *scene) expectAllArrived(n int) {
	s.t.Helper()
	r := s.replays()[0]
	if r.GetStatus() != "done" || int(r.GetSelected()) != n || int(r.GetDelivered()+r.GetAlreadyDelivered()) != n ||
		r.GetFailed() != 0 || r.GetCancelled() != r.GetAlreadyDelivered() {
		s.t.Errorf("got replay %v, want all of %d events delivered or already delivered", r, n)
	}
}

// miss publishes events during a pause that it begins and ends.
func (s *scene) miss(n int) []string {
	s.t.Helper()
	s.pause()
	defer s.resume()
	return s.publishMany(n)
}

// pausingPolicy makes two attempts, and pauses a webhook after five failed deliveries in a row.
var pausingPolicy = &redialv1.Policy{
	Name:        "pausing",
	RetryDelays: []*durationpb.Duration{durationpb.New(100 * time.Millisecond)},
	PauseRules:  []*redialv1.PauseRule{{FailedDeliveries: 5}},
}

func newPausingScene(t *testing.T) *scene {
	t.Helper()
	s := newScene(t, "")
	s.usePolicy(pausingPolicy)
	return s
}

// fail publishes events that fail for good, unless the webhook is paused first.
func (s *scene) fail(n int) []string {
	s.t.Helper()
	s.receiver.Answer(http.StatusServiceUnavailable)
	defer s.advance(time.Second)
	return s.publishMany(n)
}

func TestRecoveryIncludesTheFailuresOfAnEarlierStreak(t *testing.T) {
	t.Parallel()
	s := newPausingScene(t)
	events := s.fail(4)
	s.receiver.Answer(http.StatusOK)
	s.publish()
	s.advance(3 * time.Minute)
	events = slices.Concat(events, s.fail(5), s.publishMany(5))
	s.expectStatus("paused")

	expect(t, "the oldest", s.owed().GetOldest().AsTime(), opening)
	s.expectRecovery(events...)

	s.expectStatus("active")
	replay := s.replays()[0]
	expect(t, "recovery", replay.GetRecovery(), true)
	expect(t, "progress", progress(replay), "done: 14 selected, 14 delivered, 0 failed, 0 cancelled")
}

func TestRecoveryIncludesWhatARecoveryOfABrokenReceiverLeft(t *testing.T) {
	t.Parallel()
	s := newPausingScene(t)
	events := append(s.fail(5), s.publishMany(20)...)
	s.advance(time.Hour)
	s.startRecovery()
	s.advance(time.Hour)
	expect(t, "the first recovery", progress(s.replays()[0]), "done: 25 selected, 0 delivered, 25 failed, 0 cancelled")
	events = slices.Concat(events, s.fail(5), s.publishMany(2))
	s.expectStatus("paused")

	s.expectRecovery(events...)
}

func TestRecoveryIncludesEveryPauseAndWorksOnAnActiveWebhook(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	var events []string
	for range 3 {
		events = append(events, s.miss(2)...)
		s.publish()
		s.advance(time.Hour)
	}

	s.expectRecovery(events...)
}

func TestRecoveryTakesUpWhatAStoppedRecoveryDidNotSend(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(*scene){
		"cancelled": func(s *scene) {
			testenv.Call(s.t, s.Webhooks.CancelWebhookReplay, &redialv1.CancelWebhookReplayRequest{ReplayId: s.replays()[0].GetId()})
		},
		"paused": (*scene).pause,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, "once")
			s.update(&redialv1.UpdateWebhookRequest{MaxInFlight: new(int32(1))})
			events := append(s.fail(3), s.miss(3)...)
			s.arrivals()
			release := s.stall()
			s.startRecovery()
			sent := s.awaitArrivals(1)[0]
			expect(t, "events owed while they wait in a replay", s.owed().GetCount(), 0)

			stop(s)
			release(http.StatusOK)
			s.Settle()

			expect(t, "progress", progress(s.replays()[0]), "cancelled: 6 selected, 1 delivered, 0 failed, 5 cancelled")
			s.expectRecovery(slices.DeleteFunc(events, func(id string) bool { return id == sent })...)
		})
	}
}

func TestRecoveryLeavesOutWhatTheWebhookNeverAskedFor(t *testing.T) {
	t.Parallel()
	first := newScene(t, "once")
	first.publish() // From before the webhook.
	s := first.another("acme", "once")
	s.update(&redialv1.UpdateWebhookRequest{Events: []string{"order.*"}, Filter: new("data.order > 10")})
	s.Publish("acme", "user.created", `{"order": 42}`) // From before the subscription.
	s.pause()
	s.Publish("acme", "user.created", `{"order": 42}`)
	s.Publish("acme", "order.paid", `{"order": 1}`)
	s.Publish("acme", "order.paid", `{"the filter": "errors"}`)
	wanted := s.publishMany(1)
	s.update(&redialv1.UpdateWebhookRequest{Events: []string{"*"}, Filter: new("")})
	wanted = append(wanted, s.Publish("acme", "user.created", `{}`))

	s.expectRecovery(wanted...)
	first.expectRecovery()
}

func TestRecoveryLeavesOutWithdrawnAndAcknowledgedEvents(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.fail(1)
	s.receiver.Answer(http.StatusOK)
	s.resend(s.latest().GetId())
	s.miss(1)
	s.replay(&redialv1.CreateWebhookReplayRequest{IncludeMissed: true})
	failed, missed := s.fail(2), s.miss(2)

	testenv.Call(t, s.Operations.WithdrawEvents, &redialv1.WithdrawEventsRequest{EventIds: []string{failed[0], missed[0]}})

	s.expectRecovery(failed[1], missed[1])
}

func TestRecoveryIncludesEventsPublishedInSQLDuringAPause(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.pause()
	s.application().run(`SELECT redial.publish('acme', 'order.paid')`)
	s.Settle()

	events := testenv.Call(t, s.Events.ListEvents, &redialv1.ListEventsRequest{OrganizationId: "acme"}).GetEvents()
	expect(t, "events", len(events), 1)
	s.expectRecovery(column(events, (*redialv1.Event).GetId)...)
}

func TestRecoveryReachesBackAsFarAsOwedRetentionOrItsLatestDeliverysRetention(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once", http.StatusServiceUnavailable)
	failedAgain := s.publish()
	itsDelivery := s.latest().GetId()
	s.publish()
	s.miss(1)
	for range 14 {
		s.advance(2 * oneDay)
		itsDelivery = s.resend(itsDelivery).GetId()
		s.Sweep()
	}
	recent := s.miss(1)[0]

	s.advanceTo(opening.Add(30 * oneDay))
	s.Sweep()
	expect(t, "events owed at the end of owed_retention", s.owed().GetCount(), 4)
	s.advance(instant)
	s.Sweep()
	expect(t, "events owed just after", s.owed().GetCount(), 2)
	s.expectRecovery(failedAgain, recent)
}

func TestADryRunChangesNothing(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.pause()
	s.advance(time.Hour)
	s.publishMany(2)
	s.advance(time.Hour)

	for range 2 {
		owed := s.owed()
		if owed.GetCount() != 2 || !owed.GetOldest().AsTime().Equal(opening.Add(time.Hour)) || owed.GetTruncated() || owed.GetReplay() != nil || owed.GetQuotaRemaining() != 20 {
			t.Errorf("got %v, want two events from an hour ago, no replay and the whole quota", owed)
		}
	}
	s.Settle()

	s.expectStatus("paused")
	expect(t, "replays and requests", len(s.replays())+len(s.arrivals()), 0)
}

func TestWithNothingOwedARecoveryOnlyResumesAndNeedsNoQuota(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.publish()
	for _, quota := range []int32{1, 0} {
		s.updateOrganization(&redialv1.UpdateOrganizationRequest{DailyReplayQuota: &quota})
		s.pause()

		if res := s.startRecovery(); res.GetCount() != 0 || res.GetOldest() != nil || res.GetReplay() != nil || res.GetQuotaRemaining() != quota {
			t.Errorf("got %v, want no events, no replay and a quota of %d", res, quota)
		}
		s.expectStatus("active")
	}
	expect(t, "replays", len(s.replays()), 0)
}

func TestARecoverySpendsAReplayAndWithNoneLeftChangesNothing(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.updateOrganization(&redialv1.UpdateOrganizationRequest{DailyReplayQuota: new(int32(1))})
	s.miss(1)
	expect(t, "the quota left", s.startRecovery().GetQuotaRemaining(), 0)
	s.Settle()
	s.expectNoQuota("54000")
	s.pause()
	events := s.publishMany(2)

	err := testenv.Refused(t, connect.CodeResourceExhausted, s.Webhooks.RecoverWebhook, &redialv1.RecoverWebhookRequest{WebhookId: s.hook})

	expectReason(t, err, "WebhookReplayQuotaExceeded")
	s.expectStatus("paused")
	expect(t, "replays", len(s.replays()), 1)
	expect(t, "a dry run's count", s.owed().GetCount(), 2)
	s.advance(15 * time.Hour)
	s.expectRecovery(events...)
}

func TestRecoveringAgainTakesTheNext10000(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	s := newScene(t, "once")
	// The rate limit keeps the replays waiting, since sending them all would only take time.
	s.update(&redialv1.UpdateWebhookRequest{RateLimit: new(0.001)})
	s.fail(1)
	s.pause()
	s.enqueue(9_999)
	expect(t, "truncated at exactly 10,000", s.owed().GetTruncated(), false)
	s.advance(time.Second)
	newest := s.enqueue(2)

	first := s.startRecovery()
	second := s.startRecovery()
	s.Settle()

	describe := func(res *redialv1.RecoverWebhookResponse) string {
		return fmt.Sprint(res.GetCount(), res.GetTruncated(), res.GetReplay().GetTruncated(), res.GetOldest().AsTime().Sub(opening))
	}
	expect(t, "the first recovery", describe(first), "10000 true true 0s")
	expect(t, "the second recovery", describe(second), "2 false false 2s")
	expect(t, "events still owed", s.owed().GetCount(), 0)
	for _, id := range newest {
		deliveries := testenv.Call(t, s.Events.GetEvent, &redialv1.GetEventRequest{EventId: id}).GetDeliveries()
		expectSet(t, "the replays of a newest event", column(deliveries, (*redialv1.Delivery).GetReplayId), second.GetReplay().GetId())
	}
}

func TestRecoveriesThatRaceOnTwoNodesSendEachEventOnce(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	nodes := []*testenv.API{s.API, s.AddNode().API}
	s.pause()
	events := s.publishMany(30)

	for _, err := range together(6, func(i int) error {
		_, err := nodes[i%2].Webhooks.RecoverWebhook(t.Context(), &redialv1.RecoverWebhookRequest{WebhookId: s.hook})
		return err
	}) {
		expect(t, "a recovery's error", err, nil)
	}
	s.Settle()

	expectSet(t, "requests", s.arrivals(), events...)
	expect(t, "the quota left", s.owed().GetQuotaRemaining(), 19)
}
