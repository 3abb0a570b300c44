package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func (s *scene) setRetention(retention time.Duration) {
	s.t.Helper()
	s.updateOrganization(&redialv1.UpdateOrganizationRequest{Retention: durationpb.New(retention)})
}

// sweepAfter moves the clock on, and sweeps.
func (s *scene) sweepAfter(d time.Duration) {
	s.t.Helper()
	s.advance(d)
	s.Sweep()
}

func TestByDefaultNothingIsLostToFiveDaysOfFailureAndTwentyOfPause(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	for _, ordered := range []bool{false, true} {
		t.Run(fmt.Sprint("ordered=", ordered), func(t *testing.T) {
			t.Parallel()
			s := newScene(t, "", http.StatusServiceUnavailable)
			s.update(&redialv1.UpdateWebhookRequest{Ordered: &ordered})
			var events []string
			for s.Clock.Now().Before(opening.Add(5 * oneDay)) {
				events = append(events, s.publishKeyed("a")...)
				s.expectStatus("degraded")
				s.sweepAfter(6 * time.Hour)
			}
			for range 20 {
				events = append(events, s.publishKeyed("a")...)
				s.sweepAfter(oneDay)
				s.expectStatus("paused")
			}

			s.receiver.Answer(http.StatusOK)
			s.arrivals()
			s.startRecovery()
			s.Settle()

			arrived := s.arrivals()
			expectSet(t, "requests", arrived, events...)
			if ordered {
				expectSequence(t, "their order", arrived, events...)
			}
			expect(t, "events owed afterwards", s.owed().GetCount(), 0)
		})
	}
}

func TestAMomentsPauseExpiresNothingThatAHoldKeptWaiting(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.setRetention(20 * time.Second)
	s.holdSending("acme")
	events := s.publishMany(50)
	s.sweepAfter(22 * time.Second)

	s.pause()
	s.Sweep()
	s.resume()
	s.releaseSending("acme")

	expectSet(t, "requests", s.arrivals(), events...)
}

func TestAMomentsPauseExpiresNothingThatARateLimitKeptWaiting(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.setRetention(20 * time.Second)
	s.update(&redialv1.UpdateWebhookRequest{RateLimit: new(1.0)})
	events := s.publishMany(100)
	s.sweepAfter(22 * time.Second)

	s.pause()
	s.Sweep()
	s.resume()
	s.update(&redialv1.UpdateWebhookRequest{RateLimit: new(0.0)})
	s.Settle()

	expectSet(t, "requests", s.arrivals(), events...)
}

func TestASecondHoldDoesNotExpireWhatTheFirstKeptFromAConsumer(t *testing.T) {
	t.Parallel()
	s := newPullScene(t)
	s.setRetention(30 * time.Second)
	s.holdSending("acme")
	events := s.publishMany(3)
	s.sweepAfter(35 * time.Second)
	s.releaseSending("acme")

	s.holdSending("acme")
	s.releaseSending("acme")
	s.sweepAfter(time.Second)

	s.expectPull("pulled", events...)
}

func TestASecondHoldDoesNotMakeTheFirstCountTowardAPauseRule(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once", http.StatusBadGateway)
	s.usePolicy(&redialv1.Policy{Name: "impatient", NoRetries: true, PauseRules: []*redialv1.PauseRule{{FailingFor: durationpb.New(oneDay)}}})
	s.publish()
	for _, length := range []time.Duration{2 * oneDay, time.Minute} {
		s.holdSending("acme")
		s.advance(length)
		s.releaseSending("acme")
		s.advance(time.Hour)
	}

	s.advance(22*time.Hour - instant)
	s.publish()
	s.expectStatus("degraded")
	s.advance(instant)
	s.publish()
	s.expectStatus("paused")
}

func TestEventsWaitPastRetentionForAnAbsentConsumer(t *testing.T) {
	t.Parallel()
	s := newPullScene(t)
	events := s.publishMany(3)

	s.sweepAfter(30 * oneDay)

	s.expectPull("pulled", events...)
}

func TestEventsThatExpiredUnpulledCanBeRecoveredWhileTheyAreStored(t *testing.T) {
	t.Parallel()
	s := newPullScene(t)
	s.setRetention(30 * time.Second)
	events := s.publishMany(3)
	s.sweepAfter(31 * time.Second)
	s.expectPull("pulled after they expired")
	s.sweepAfter(29 * time.Second)

	expect(t, "the recovery's count", s.startRecovery().GetCount(), 3)

	s.Ack(s.hook, s.expectPull("pulled after the recovery", events...)...)
	s.expectAllArrived(3)
}

// searchCost returns the buffers that the search for what is owed touches.
func (s *scene) searchCost(wantOwed int32) float64 {
	s.t.Helper()
	return float64(s.Buffers(namedStatementsOn("owed|events"), func() { expect(s.t, "events owed", s.owed().GetCount(), wantOwed) }))
}

func TestTheSearchOfARecoveryCostsTheSameHoweverMuchEarlierOnesDelivered(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	expectFlatCost(t, 100, func(t *testing.T, recovered int) float64 {
		s := newScene(t, "once")
		s.StopPeriodicSweeps()
		s.expectRecovery(s.miss(recovered)...)
		s.miss(50)
		return s.searchCost(50)
	})
}

func TestTheSearchOfARecoveryCostsTheSameHoweverMuchEarlierOnesHaveQueued(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	const perRecovery = 10_000
	s := newScene(t, "once")
	s.StopPeriodicSweeps()
	s.miss(3 * perRecovery)
	s.holdSending("acme")
	first := s.searchCost(perRecovery)

	s.startRecovery()
	s.startRecovery()

	if third := s.searchCost(perRecovery); third > 1.25*first {
		t.Errorf("the first search touched %.0f buffers, and the third %.0f", first, third)
	}
}
