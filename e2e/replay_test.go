package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/timestamppb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func replayOf(since, until time.Time) *redialv1.CreateWebhookReplayRequest {
	return &redialv1.CreateWebhookReplayRequest{Since: timestamppb.New(since), Until: timestamppb.New(until)}
}

func progress(r *redialv1.Replay) string {
	return fmt.Sprintf("%s: %d selected, %d delivered, %d failed, %d cancelled", r.GetStatus(), r.GetSelected(), r.GetDelivered(), r.GetFailed(), r.GetCancelled())
}

// newStalledReplay fails five events and replays them to a receiver that takes one at a
// time. It returns once the receiver stalls on the first.
func newStalledReplay(t *testing.T) (s *scene, events []string, release func(status int)) {
	t.Helper()
	s = newScene(t, "once", http.StatusInternalServerError)
	s.update(&redialv1.UpdateWebhookRequest{MaxInFlight: new(int32(1))})
	for range 5 {
		events = append(events, s.publish())
		s.advance(time.Second)
	}
	s.arrivals()
	release = s.stall()
	s.startReplay(&redialv1.CreateWebhookReplayRequest{})
	expectSet(t, "the first request of the replay", s.awaitArrivals(1), events[0])
	return s, events, release
}

func TestReplayWindowIncludesAttemptsExactlyOnSinceAndUntil(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once", http.StatusInternalServerError)
	since, until := opening.Add(time.Hour), opening.Add(2*time.Hour)
	var events []string
	for _, at := range []time.Time{since.Add(-instant), since, until, until.Add(instant)} {
		s.advanceTo(at)
		events = append(events, s.publish())
	}
	s.advance(time.Hour)

	expectSet(t, "the window", s.replay(replayOf(since, until)), events[1], events[2])
	expectSet(t, "a window of one instant", s.replay(replayOf(since, since)), events[1])
	expectSet(t, "a window narrower by a nanosecond", s.replay(replayOf(since.Add(1), until.Add(-1))))
}

func TestReplayWindowGoesByTheAttemptsTimeNotTheEvents(t *testing.T) {
	t.Parallel()
	s := newScene(t, "hourly", http.StatusInternalServerError)
	event := s.publish()
	s.runOutRetries()
	s.advance(time.Hour)

	expectSet(t, "around two of its retries", s.replay(replayOf(opening.Add(time.Hour), opening.Add(2*time.Hour))), event)
	expectSet(t, "between its attempts", s.replay(replayOf(opening.Add(time.Minute), opening.Add(59*time.Minute))))
}

func TestReplayCoversTheLast24HoursByDefault(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once", http.StatusInternalServerError)
	s.publish()
	s.advance(instant)
	dayOld := s.publish()
	s.advance(oneDay)
	fresh := s.publish()

	expectSet(t, "replayed", s.replay(&redialv1.CreateWebhookReplayRequest{}), dayOld, fresh)

	replay := s.replays()[0]
	expect(t, "since", replay.GetSince().AsTime(), s.Clock.Now().Add(-oneDay))
	expect(t, "until", replay.GetUntil().AsTime(), s.Clock.Now())
}

func TestReplayClampsALateUntilAcceptsAnEarlySinceAndRefusesABackwardWindow(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once", http.StatusInternalServerError)
	s.publish()
	s.advance(2 * oneDay)
	kept := s.publish()
	s.advance(2 * oneDay)

	expectSet(t, "replayed", s.replay(replayOf(time.Time{}, opening.AddDate(1000, 0, 0))), kept)
	expect(t, "until", s.replays()[0].GetUntil().AsTime(), s.Clock.Now())
	expectSet(t, "a window wholly before retention", s.replay(replayOf(opening, opening.Add(time.Hour))))

	backward := replayOf(opening.Add(instant), opening)
	backward.WebhookId = s.hook
	expectMention(t, testenv.Refused(t, connect.CodeInvalidArgument, s.Webhooks.CreateWebhookReplay, backward).Error(), "since", "until")
}

func TestReplaySkipsWhatThisWebhookAcknowledgedOrNeverAttempted(t *testing.T) {
	t.Parallel()
	s := newScene(t, "hourly", http.StatusInternalServerError, http.StatusOK)
	healthy := s.another("acme", "once")
	s.publish()
	s.advance(time.Hour) // Its retry succeeds.
	s.publish()
	s.receiver.Answer(http.StatusInternalServerError)
	s.resend(s.latest().GetId()) // A failure after an acknowledgement.
	failed := s.publish()
	s.pause()
	s.publish()
	s.resume()
	healthy.arrivals()

	expectSet(t, "replayed", s.replay(&redialv1.CreateWebhookReplayRequest{}), failed)
	expectSet(t, "sent to the other webhook", healthy.arrivals())
}

func TestReplayGivesEachEventOneAttemptAsANewDelivery(t *testing.T) {
	t.Parallel()
	s := newScene(t, "strict", http.StatusBadRequest)
	events := s.publishMany(3)
	s.receiver.Answer(http.StatusOK, http.StatusServiceUnavailable, http.StatusTooManyRequests)

	expectSet(t, "replayed", s.replay(&redialv1.CreateWebhookReplayRequest{RequestId: "mine"}), events...)
	s.advance(oneDay)

	expectSet(t, "retried", s.arrivals())
	const rejected, failedAgain = "publish failed rejected after 1", "replay failed exhausted after 1"
	s.expectDeliveries(rejected, rejected, rejected, "replay delivered after 1", failedAgain, failedAgain)
	expectSet(t, "the new deliveries' events", column(s.Deliveries(s.hook)[:3], (*redialv1.Delivery).GetEventId), events...)
	replay := s.replays()[0]
	expect(t, "progress", progress(replay), "done: 3 selected, 1 delivered, 2 failed, 0 cancelled")
	expect(t, "request id", replay.GetRequestId(), "mine")
	expect(t, "truncated", replay.GetTruncated(), false)
	expect(t, "the delivery's replay", s.latest().GetReplayId(), replay.GetId())
}

func TestReplayOf10001EventsCoversThe10000ThatFailedFirstInTheWindow(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	s := newScene(t, "once", http.StatusInternalServerError)
	s.application().run(`UPDATE redial.lanes SET max_in_flight = 256, window_size = 256`) // Failures would go four at a time.
	// The oldest event is the last to fail within the window.
	leftOut := s.publish()
	itsDelivery := s.latest().GetId()
	s.advance(time.Hour)
	window := &redialv1.PreviewWebhookReplayRequest{Since: timestamppb.New(s.Clock.Now())}
	var covered []string
	for range 10 {
		covered = append(covered, s.publishMany(1000)...)
	}
	if preview := s.preview(window); preview.GetCount() != 10_000 || preview.GetTruncated() {
		t.Errorf("got preview %v, want exactly 10,000", preview)
	}
	s.advance(time.Hour)
	s.resend(itsDelivery)
	if preview := s.preview(window); preview.GetCount() != 10_000 || !preview.GetTruncated() {
		t.Errorf("got preview %v, want 10,000 and more", preview)
	}

	s.receiver.Answer(http.StatusOK)
	s.arrivals()
	s.startReplay(&redialv1.CreateWebhookReplayRequest{Since: window.GetSince()})
	for n := 1000; n <= 10_000; n += 1000 {
		s.receiver.WaitFor(s.seen + n) // In steps, since a slow machine needs more patience than one wait has.
	}
	s.Settle()

	expectSet(t, "replayed", s.arrivals(), covered...)
	replay := s.replays()[0]
	expect(t, "progress", progress(replay), "done: 10000 selected, 10000 delivered, 0 failed, 0 cancelled")
	expect(t, "truncated", replay.GetTruncated(), true)
	expect(t, "next_since", replay.GetNextSince().AsTime(), s.Clock.Now())
	expectSet(t, "replayed from next_since", s.replay(&redialv1.CreateWebhookReplayRequest{Since: replay.GetNextSince()}), leftOut)
}

func TestReplayOfAPausedWebhookSpendsQuotaAndNeverSends(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once", http.StatusInternalServerError, http.StatusOK)
	s.publish()
	s.pause()

	expectSet(t, "sent while paused", s.replay(&redialv1.CreateWebhookReplayRequest{}))
	preview := s.preview(&redialv1.PreviewWebhookReplayRequest{})
	s.resume()
	s.advance(time.Hour)

	expectSet(t, "sent once resumed", s.arrivals())
	expect(t, "status", s.replays()[0].GetStatus(), "skipped")
	expect(t, "the preview says paused", preview.GetPaused(), true)
	expect(t, "quota left", preview.GetQuotaRemaining(), 19)
}

func TestCancellingOrPausingStopsARunningReplayForGood(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(*scene){
		"cancelling": func(s *scene) {
			res := testenv.Call(s.t, s.Webhooks.CancelWebhookReplay, &redialv1.CancelWebhookReplayRequest{ReplayId: s.replays()[0].GetId()})
			expect(s.t, "status", res.GetReplay().GetStatus(), "cancelled")
		},
		"pausing": func(s *scene) { s.pause(); s.SetStatus(s.hook, "active") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, events, release := newStalledReplay(t)
			expect(t, "progress", progress(s.replays()[0]), "running: 5 selected, 0 delivered, 0 failed, 0 cancelled")

			stop(s)
			release(http.StatusOK)
			s.advance(time.Hour)

			expectSet(t, "sent afterwards", s.arrivals())
			expect(t, "progress", progress(s.replays()[0]), "cancelled: 5 selected, 1 delivered, 0 failed, 4 cancelled")
			expectSet(t, "a new replay", s.replay(&redialv1.CreateWebhookReplayRequest{}), events[1:]...)

			done := &redialv1.CancelWebhookReplayRequest{ReplayId: s.replays()[0].GetId()}
			expect(t, "cancelling one that is done", testenv.Call(t, s.Webhooks.CancelWebhookReplay, done).GetReplay().GetStatus(), "done")
		})
	}
}

func TestReplayGivesWayToLiveDeliveries(t *testing.T) {
	t.Parallel()
	s, events, release := newStalledReplay(t)

	s.Clock.Advance(time.Second)
	live := s.enqueue(2)
	release(http.StatusOK)
	s.Settle()

	if got, want := s.arrivals(), slices.Concat(live, events[1:]); !slices.Equal(got, want) {
		t.Errorf("the requests came in the order %v, want %v", got, want)
	}
}

func TestReplayChecksAgainForAnAcknowledgementBeforeSending(t *testing.T) {
	t.Parallel()
	s, events, release := newStalledReplay(t)
	original := testenv.Call(t, s.Webhooks.ListWebhookDeliveries, &redialv1.ListWebhookDeliveriesRequest{WebhookId: s.hook, EventId: events[4], Status: "failed"})

	testenv.Call(t, s.Webhooks.ResendWebhookDelivery, &redialv1.ResendWebhookDeliveryRequest{DeliveryId: original.GetDeliveries()[0].GetId()})
	release(http.StatusOK)
	s.Settle()

	expectSet(t, "requests", s.arrivals(), events[1:]...)
	expect(t, "progress", progress(s.replays()[0]), "done: 5 selected, 4 delivered, 0 failed, 1 cancelled")
}

func TestReplaySkipsEventsThatWaitInAnotherReplay(t *testing.T) {
	t.Parallel()
	s, events, release := newStalledReplay(t)

	s.startReplay(&redialv1.CreateWebhookReplayRequest{})
	testenv.Eventually(t, "the second replay to select", func() bool { return s.replays()[0].GetStatus() != "queued" })
	release(http.StatusInternalServerError)
	s.Settle()

	expect(t, "progress", progress(s.replays()[0]), "done: 0 selected, 0 delivered, 0 failed, 0 cancelled")
	expectSet(t, "requests", s.arrivals(), events[1:]...)
}

func TestReplayWhoseJobRunsAgainQueuesNothingTwice(t *testing.T) {
	t.Parallel()
	s, events, release := newStalledReplay(t)

	s.RerunJobs("replay")
	release(http.StatusInternalServerError)
	s.Settle()
	s.RerunJobs("replay")
	s.RerunJobs("deliver")
	s.Settle()

	expectSet(t, "requests", s.arrivals(), events[1:]...)
	expect(t, "deliveries", len(s.Deliveries(s.hook)), 10)
	expect(t, "progress", progress(s.replays()[0]), "done: 5 selected, 0 delivered, 5 failed, 0 cancelled")
}

func TestOnlyASuccessfulReplayOrResendSupersedesAWaitingRetry(t *testing.T) {
	t.Parallel()
	for trigger, send := range map[string]func(*scene){
		"replay": func(s *scene) { s.replay(&redialv1.CreateWebhookReplayRequest{}) },
		"resend": func(s *scene) { s.resend(s.latest().GetId()) },
	} {
		t.Run(trigger, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, "hourly", http.StatusInternalServerError, http.StatusInternalServerError, http.StatusOK)
			s.publish()

			send(s)
			s.expectDeliveries("publish pending after 1", trigger+" failed exhausted after 1")
			send(s)
			s.expectDeliveries("publish cancelled superseded after 1", trigger+" failed exhausted after 1", trigger+" delivered after 1")

			s.advance(oneDay)
			expect(t, "requests", len(s.receiver.Requests()), 3)
		})
	}
}

func TestIncludeMissedAddsTheSubscribedEventsThatWereNeverQueued(t *testing.T) {
	t.Parallel()
	first := newScene(t, "once")
	first.publish()
	first.advance(time.Hour)
	since := first.Clock.Now()
	beforeItExisted := first.publish()
	s := first.another("acme", "once", http.StatusOK, http.StatusInternalServerError, http.StatusOK)
	s.publish()
	failed := s.publish()
	s.pause()
	whilePaused := s.publish()
	s.Publish("acme", "user.created", `{}`)
	s.CreateOrganization("globex")
	s.Publish("globex", "order.paid", `{}`)
	s.advance(instant)
	s.publish()
	s.update(&redialv1.UpdateWebhookRequest{Events: []string{"order.*"}})
	s.resume()

	req := replayOf(since, since)
	expect(t, "preview without", s.preview(&redialv1.PreviewWebhookReplayRequest{Since: req.GetSince(), Until: req.GetUntil()}).GetCount(), 1)
	expect(t, "preview with", s.preview(&redialv1.PreviewWebhookReplayRequest{Since: req.GetSince(), Until: req.GetUntil(), IncludeMissed: true}).GetCount(), 3)
	req.IncludeMissed = true
	expectSet(t, "replayed", s.replay(req), beforeItExisted, failed, whilePaused)
	expectSet(t, "replayed again", s.replay(req))
}

func TestPreviewSendsAndSpendsNothing(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once", http.StatusInternalServerError)
	s.publishMany(2)
	s.arrivals()

	s.preview(&redialv1.PreviewWebhookReplayRequest{})
	preview := s.preview(&redialv1.PreviewWebhookReplayRequest{})
	s.Settle()

	expect(t, "count", preview.GetCount(), 2)
	expect(t, "quota left", preview.GetQuotaRemaining(), 20)
	expect(t, "oldest available", preview.GetOldestAvailable().AsTime(), opening.Add(-3*oneDay))
	expect(t, "paused or truncated", preview.GetPaused() || preview.GetTruncated(), false)
	expect(t, "replays", len(s.replays()), 0)
	expectSet(t, "requests", s.arrivals())
}

func TestPreviewsRunTwoAtOnceAndOneForEachOrganization(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.CreateOrganization("globex")
	s.CreateOrganization("initech")
	globex, initech := s.another("globex", "once"), s.another("initech", "once")
	stall := s.lock(`LOCK redial.replay_quotas`)
	answers := make(chan []error, 3)
	burst := func(hook string) {
		answers <- together(10, func(int) error {
			_, err := s.Webhooks.PreviewWebhookReplay(t.Context(), &redialv1.PreviewWebhookReplayRequest{WebhookId: hook})
			return err
		})
	}

	go burst(s.hook)
	s.awaitBlocked(1)
	s.Webhook(globex.hook)
	expect(t, "one organization's previews", s.blocked(), 1)
	go burst(globex.hook)
	go burst(initech.hook)
	s.awaitBlocked(2)
	s.Webhook(globex.hook)
	expect(t, "three organizations' previews", s.blocked(), 2)

	expect(t, "unlocking", stall.Commit(t.Context()), nil)
	expect(t, "the previews' errors", errors.Join(slices.Concat(<-answers, <-answers, <-answers)...), nil)
}
