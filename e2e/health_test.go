package e2e

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/durationpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestOnlyActiveAndPausedCanBeWritten(t *testing.T) {
	t.Parallel()
	s := newScene(t, "standard")

	for _, status := range []string{"degraded", "disabled", ""} {
		err := testenv.Refused(t, connect.CodeInvalidArgument, s.Webhooks.UpdateWebhook, &redialv1.UpdateWebhookRequest{WebhookId: s.hook, Status: &status})
		expectMention(t, err.Error(), "status", "active", "paused")
	}
	testenv.Refused(t, connect.CodeInvalidArgument, s.Webhooks.CreateWebhook,
		&redialv1.CreateWebhookRequest{OrganizationId: "acme", Url: s.receiver.URL, Events: []string{"*"}, Status: "degraded"})

	s.expectStatus("active")
	paused := s.update(&redialv1.UpdateWebhookRequest{Status: new("paused")})
	expect(t, "status and reason", paused.GetStatus()+" "+paused.GetPauseReason(), "paused manual")
	resumed := s.update(&redialv1.UpdateWebhookRequest{Status: new("active")})
	expect(t, "status and reason", resumed.GetStatus()+resumed.GetPauseReason(), "active")
}

func TestADegradedWebhookKeepsGettingDeliveriesAndRetries(t *testing.T) {
	t.Parallel()
	s := newScene(t, "hourly", http.StatusInternalServerError)

	first := s.publish()
	s.expectStatus("degraded")
	s.advance(time.Hour)
	second := s.publish()

	expectSet(t, "requests", s.arrivals(), first, first, second)
	expect(t, "failing_since", s.Webhook(s.hook).GetFailingSince().AsTime(), opening)
}

func TestWhatMakesADegradedWebhookActive(t *testing.T) {
	t.Parallel()
	s := newScene(t, "hourly")

	for name, mend := range map[string]func(){
		"a new delivery": func() { s.publish() },
		"a retry":        func() { s.advance(time.Hour) },
		"a replay":       func() { s.replay(&redialv1.CreateWebhookReplayRequest{}) },
		"a resend":       func() { s.resend(s.latest().GetId()) },
		"a test":         func() { s.sendTest() },
		"a new URL":      func() { s.update(&redialv1.UpdateWebhookRequest{Url: new(s.receiver.URL + "/new")}) },
	} {
		s.advance(time.Minute)
		s.receiver.Answer(http.StatusInternalServerError, http.StatusOK)
		s.publish()
		expect(t, "before "+name+", failing_since", s.Webhook(s.hook).GetFailingSince().AsTime(), s.Clock.Now())

		mend()

		hook := s.Webhook(s.hook)
		expect(t, "after "+name+", status", hook.GetStatus(), "active")
		expect(t, "after "+name+", failing_since", hook.GetFailingSince(), nil)
		if name != "a new URL" {
			expect(t, "after "+name+", last_success_at", hook.GetLastSuccessAt().AsTime(), s.Clock.Now())
		}
	}
}

func TestWhatLeavesHealthAsItIs(t *testing.T) {
	t.Parallel()
	s := newScene(t, "", http.StatusInternalServerError)
	s.usePolicy(&redialv1.Policy{Name: "touchy", NoRetries: true, PauseRules: []*redialv1.PauseRule{{FailedDeliveries: 2}, {FailingFor: durationpb.New(time.Second)}}})
	s.publish()

	for _, want := range []string{"degraded", "active"} {
		before := s.Webhook(s.hook)
		for name, act := range map[string]func(){
			"a failed replay":      func() { expect(t, "replayed", len(s.replay(&redialv1.CreateWebhookReplayRequest{})), 1) },
			"a failed resend":      func() { s.resend(s.latest().GetId()) },
			"a failed test":        func() { s.sendTest() },
			"a description":        func() { s.update(&redialv1.UpdateWebhookRequest{Description: new("orders")}) },
			"subscriptions":        func() { s.update(&redialv1.UpdateWebhookRequest{Events: []string{"order.*"}}) },
			"the same URL":         func() { s.update(&redialv1.UpdateWebhookRequest{Url: new(before.GetUrl())}) },
			"the same URL, pasted": func() { s.update(&redialv1.UpdateWebhookRequest{Url: new(" " + before.GetUrl() + "#top\n")}) },
			"writing active":       s.resume,
		} {
			s.advance(time.Minute)
			act()
			if after := s.Webhook(s.hook); after.GetStatus() != want || !after.GetFailingSince().AsTime().Equal(before.GetFailingSince().AsTime()) {
				t.Errorf("%s changed the %s webhook to %v", name, want, after)
			}
		}
		s.update(&redialv1.UpdateWebhookRequest{Url: new(s.receiver.URL + "/new")})
	}
}

func TestStandardPausesAfterFiveDaysOfFailing(t *testing.T) {
	t.Parallel()
	s := newScene(t, "standard", http.StatusInternalServerError)
	s.publish()
	s.runOutRetries()

	s.advanceTo(opening.Add(5*oneDay - instant))
	s.publish()
	s.expectStatus("degraded")
	s.advance(instant)
	s.expectStatus("degraded") // The streak runs to its latest attempt, not to now.
	s.publish()

	hook := s.Webhook(s.hook)
	expect(t, "status and reason", hook.GetStatus()+" "+hook.GetPauseReason(), "paused failing")
	expect(t, "failing_since", hook.GetFailingSince().AsTime(), opening)
}

func TestOneSuccessStartsTheFiveDaysAgain(t *testing.T) {
	t.Parallel()
	s := newScene(t, "standard", http.StatusInternalServerError)
	s.publish()
	s.advanceTo(opening.Add(4 * oneDay))
	s.receiver.Answer(http.StatusOK, http.StatusInternalServerError)
	s.publish()
	s.publish()

	s.advanceTo(opening.Add(9*oneDay - instant))
	s.expectStatus("degraded")
	s.advance(instant)
	s.publish()
	s.expectStatus("paused")
}

func TestStrictPausesAfterTwentyFailedDeliveriesInARow(t *testing.T) {
	t.Parallel()
	s := newScene(t, "strict", http.StatusBadRequest)

	s.publishMany(19)
	s.receiver.Answer(http.StatusOK, http.StatusBadRequest)
	s.publish()
	s.publishMany(19)
	s.expectStatus("degraded")

	// Failed attempts do not count while their deliveries go on.
	s.receiver.Answer(http.StatusServiceUnavailable)
	s.publishMany(5)
	s.expectStatus("degraded")

	s.receiver.Answer(http.StatusBadRequest)
	s.publish()
	s.expectStatus("paused")

	s.resume()
	s.publishMany(19)
	s.expectStatus("degraded")
}

func TestStrictPausesByTimerAfter72HoursWithFiveFailedDeliveries(t *testing.T) {
	t.Parallel()
	neverSucceeded := newScene(t, "strict", http.StatusBadRequest)
	succeededLater := neverSucceeded.another("acme", "strict", http.StatusOK, http.StatusBadRequest)
	neverSucceeded.advance(time.Hour)
	succeededLater.sendTest()
	neverSucceeded.publish()
	failedFour := neverSucceeded.another("acme", "strict", http.StatusBadRequest)
	neverSucceeded.publishMany(4)

	neverSucceeded.advanceTo(opening.Add(72*time.Hour - instant))
	neverSucceeded.expectStatus("degraded")
	neverSucceeded.Clock.Advance(instant) // Without settling, so that only the timer can notice.
	neverSucceeded.Within(5*time.Second, "the timer to pause the webhook", func() bool { return neverSucceeded.Webhook(neverSucceeded.hook).GetStatus() == "paused" })

	succeededLater.advance(time.Hour - instant)
	succeededLater.expectStatus("degraded")
	succeededLater.advance(instant)
	succeededLater.expectStatus("paused")

	failedFour.advance(30 * oneDay)
	failedFour.expectStatus("degraded")
	failedFour.publish()
	failedFour.expectStatus("paused")
}

func TestOnlyWritingActiveEndsAPause(t *testing.T) {
	t.Parallel()
	s := newScene(t, "strict", http.StatusBadRequest)
	s.publishMany(20)
	s.receiver.Answer(http.StatusOK)

	expect(t, "a test while paused", s.sendTest().GetStatus(), "delivered")
	s.update(&redialv1.UpdateWebhookRequest{Url: new(s.receiver.URL + "/new"), Policy: new("standard")})
	s.advance(100 * oneDay)

	hook := s.Webhook(s.hook)
	expect(t, "status and reason", hook.GetStatus()+" "+hook.GetPauseReason(), "paused failing")
	expect(t, "failing_since", hook.GetFailingSince().AsTime(), opening)
	s.resume()
	s.expectStatus("active")
	expect(t, "failing_since once resumed", s.Webhook(s.hook).GetFailingSince(), nil)
}

func TestAnAttemptFromBeforeANewURLOrAResumeDoesNotAffectHealth(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")

	for name, edit := range map[string]func(){
		"a new URL": func() { s.update(&redialv1.UpdateWebhookRequest{Url: new(s.receiver.URL + "/new")}) },
		"a resume":  func() { s.pause(); s.SetStatus(s.hook, "active") },
	} {
		release := s.stall()
		s.enqueue(1)
		s.awaitArrivals(1)
		edit()
		release(http.StatusInternalServerError)
		s.Settle()

		expect(t, "the delivery", fate(s.latest()), "publish failed exhausted after 1")
		expect(t, "status after "+name, s.Webhook(s.hook).GetStatus(), "active")
	}
}

func TestAPausedWebhookIsSentNothingAndQueuedNothing(t *testing.T) {
	t.Parallel()
	s := newScene(t, "hourly", http.StatusInternalServerError, http.StatusOK)
	queued := s.publish()
	s.arrivals()

	s.pause()
	s.publish()
	s.advance(oneDay)
	s.Sweep()
	expectSet(t, "requests while paused", s.arrivals())
	s.expectDeliveries("publish pending after 1")

	s.resume()
	expectSet(t, "requests once resumed", s.arrivals(), queued)
	s.expectDeliveries("publish delivered after 2")
}

func TestPausingStopsABacklogAndResumingFinishesIt(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.update(&redialv1.UpdateWebhookRequest{MaxInFlight: new(int32(1))})
	release := s.stall()
	events := s.enqueue(10)
	inFlight := s.awaitArrivals(1)

	s.pause()
	release(http.StatusOK)
	s.Settle()
	expectSet(t, "requests while paused", s.arrivals())
	s.expectStatus("paused")

	s.resume()
	expectSet(t, "requests in all", slices.Concat(inFlight, s.arrivals()), events...)
}

func TestDeliveriesThatAPauseKeepsTooLongExpire(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		policy string
		pause  time.Duration
		swept  bool
		want   string
	}{
		"within owed_retention":            {"standard", 30*oneDay - time.Second, true, "publish delivered after 2"},
		"past owed_retention":              {"standard", 30*oneDay + time.Second, false, "publish failed expired after 1"},
		"past owed_retention, swept":       {"standard", 30*oneDay + time.Second, true, "publish failed expired after 1"},
		"within the max event age":         {"strict", oneDay - time.Second, true, "publish delivered after 2"},
		"past the max event age":           {"strict", oneDay + time.Second, false, "publish failed expired after 1"},
		"past the max event age and swept": {"strict", oneDay + time.Second, true, "publish failed expired after 1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, tc.policy, http.StatusInternalServerError, http.StatusOK)
			s.publish()

			s.pause()
			s.advance(tc.pause)
			if tc.swept {
				s.Sweep()
			}
			s.resume()

			s.expectDeliveries(tc.want)
		})
	}
}
