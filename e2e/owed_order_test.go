package e2e

import (
	"net/http"
	"slices"
	"testing"
	"time"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// newOwingScene has an ordered webhook that is owed events with the key "a": some that
// failed, and then some that a pause missed. The webhook is active again, and retries hourly.
func newOwingScene(t *testing.T) (s *scene, owed []string) {
	t.Helper()
	s = newOrderedScene(t, "once", http.StatusBadGateway)
	keys := slices.Repeat([]string{"a"}, 5)
	failed := s.publishKeyed(keys...)
	s.pause()
	missed := s.publishKeyed(keys...)
	s.resume()
	s.usePolicy(scenePolicies["hourly"])
	s.receiver.Answer(http.StatusOK)
	s.arrivals()
	return s, slices.Concat(failed, missed)
}

func TestARecoverySendsEachKeysEventsOneAtATimeInTheirFirstOrder(t *testing.T) {
	t.Parallel()
	s, owed := newOwingScene(t)
	s.pause()
	otherKey := s.publishKeyed("b", "b")
	release := s.stall()

	s.startRecovery()

	first := s.awaitArrivals(2)
	expectSet(t, "the first requests", first, owed[0], otherKey[0])
	expect(t, "deliveries in flight", s.admitted(), 2)
	later := s.enqueueKeyed("a")
	release(http.StatusOK)
	s.Settle()
	arrived, keyA := slices.Concat(first, s.arrivals()), slices.Concat(owed, later)
	expectSequence(t, "requests with the key a", only(arrived, keyA), keyA...)
	expectSequence(t, "requests with the key b", only(arrived, otherKey), otherKey...)
}

func TestARecoveryGoesAheadOfALaterEventThatIsWaiting(t *testing.T) {
	t.Parallel()
	s, owed := newOwingScene(t)
	s.holdSending("acme")
	later := s.publishKeyed("a", "a")

	s.startRecovery()
	s.releaseSending("acme")

	expectSequence(t, "requests", s.arrivals(), slices.Concat(owed, later)...)
}

func TestARecoveryGoesAheadOfALaterEventThatIsRetrying(t *testing.T) {
	t.Parallel()
	s, owed := newOwingScene(t)
	s.receiver.Answer(http.StatusBadGateway, http.StatusOK)
	later := s.publishKeyed("a", "a")
	expectSequence(t, "requests before the recovery", s.arrivals(), later[0])

	s.startRecovery()
	s.Settle()
	s.advance(time.Hour)

	expectSequence(t, "requests", s.arrivals(), slices.Concat(owed, later)...)
}

func TestARecoveryWaitsForALaterEventInFlightAndGoesAheadOfTheRest(t *testing.T) {
	t.Parallel()
	// An event that fails is sent again, in its turn.
	for status, firstLeft := range map[int]int{http.StatusOK: 1, http.StatusBadGateway: 0} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			t.Parallel()
			s, owed := newOwingScene(t)
			release := s.stall()
			later := s.enqueueKeyed("a", "a")
			expectSequence(t, "requests before the recovery", s.awaitArrivals(1), later[0])

			s.startRecovery()
			expect(t, "deliveries in flight", s.admitted(), 1)
			s.receiver.Answer(http.StatusOK)
			release(status)
			s.Settle()
			s.advance(time.Hour)

			expectSequence(t, "requests", s.arrivals(), slices.Concat(owed, later[firstLeft:])...)
		})
	}
}

// cancelHalfway starts a recovery, and cancels it while its first event is in flight.
func (s *scene) cancelHalfway(first string) (release func(status int)) {
	s.t.Helper()
	release = s.stall()
	replay := s.startRecovery().GetReplay()
	expectSequence(s.t, "requests before the cancellation", s.awaitArrivals(1), first)
	testenv.Call(s.t, s.Webhooks.CancelWebhookReplay, &redialv1.CancelWebhookReplayRequest{ReplayId: replay.GetId()})
	return release
}

func TestACancelledRecoveryLetsItsKeyGoOnAndTheNextKeepsTheOrder(t *testing.T) {
	t.Parallel()
	s, owed := newOwingScene(t)
	release := s.cancelHalfway(owed[0])
	later := s.enqueueKeyed("a")
	release(http.StatusOK)
	s.Settle()
	expectSequence(t, "requests after the cancellation", s.arrivals(), later...)

	s.startRecovery()
	s.Settle()

	expectSequence(t, "requests of the next recovery", s.arrivals(), owed[1:]...)
}

func TestARecoveryRightAfterACancelledOneKeepsTheOrder(t *testing.T) {
	t.Parallel()
	s, owed := newOwingScene(t)
	release := s.cancelHalfway(owed[0])
	later := s.enqueueKeyed("a")

	s.startRecovery()
	release(http.StatusOK)
	s.Settle()

	expectSequence(t, "requests", s.arrivals(), slices.Concat(owed[1:], later)...)
	expect(t, "events owed afterwards", s.owed().GetCount(), 0)
}
