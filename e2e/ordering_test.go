package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func newOrderedScene(t *testing.T, policy string, statuses ...int) *scene {
	t.Helper()
	s := newScene(t, policy, statuses...)
	s.update(&redialv1.UpdateWebhookRequest{Ordered: new(true)})
	return s
}

// enqueueKeyed publishes one batch with an event for each key, without waiting for attempts.
func (s *scene) enqueueKeyed(keys ...string) []string {
	s.t.Helper()
	res := testenv.Call(s.t, s.Events.PublishEvents, &redialv1.PublishEventsRequest{Events: column(keys, func(key string) *redialv1.PublishEventRequest {
		return &redialv1.PublishEventRequest{OrganizationId: "acme", Type: "order.paid", OrderingKey: key}
	})})
	return column(res.GetResults(), (*redialv1.PublishEventResponse).GetEventId)
}

func (s *scene) publishKeyed(keys ...string) []string {
	s.t.Helper()
	defer s.Settle()
	return s.enqueueKeyed(keys...)
}

func expectSequence(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %.500s, want %.500s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func TestAKeyWaitsForItsRetryWhileOthersGoOn(t *testing.T) {
	t.Parallel()
	s := newOrderedScene(t, "hourly", http.StatusServiceUnavailable, http.StatusOK)
	keyed := s.publishKeyed("a", "a", "a")
	expectSequence(t, "first requests", s.arrivals(), keyed[0])

	free := s.publishKeyed("b", "")
	expectSet(t, "requests with another key or none", s.arrivals(), free...)

	s.advance(time.Hour)
	expectSequence(t, "requests after the retry", s.arrivals(), keyed...)
}

func TestAKeyGoesOnWhenItsDeliveryFinallyFails(t *testing.T) {
	t.Parallel()
	s := newOrderedScene(t, "hourly", 500, 500, 500, http.StatusOK)
	events := s.publishKeyed("a", "a")

	s.advance(time.Hour)
	s.advance(time.Hour)

	expectSequence(t, "requests", s.arrivals(), events[0], events[0], events[0], events[1])
	s.expectDeliveries("publish failed exhausted after 3", "publish delivered after 1")
}

func TestKeysDelayNothingOnAWebhookThatIsNotOrdered(t *testing.T) {
	t.Parallel()
	s := newScene(t, "hourly", http.StatusServiceUnavailable)
	events := s.publishKeyed("a", "a", "a")
	expectSet(t, "requests", s.arrivals(), events...)
}

func TestTurningOrderingOffReleasesBlockedDeliveries(t *testing.T) {
	t.Parallel()
	s := newOrderedScene(t, "hourly", http.StatusServiceUnavailable, http.StatusOK)
	events := s.publishKeyed("a", "a", "a")

	s.update(&redialv1.UpdateWebhookRequest{Ordered: new(false)})
	s.Settle()

	expectSet(t, "requests", s.arrivals(), events...)
}

func TestAReplayIgnoresOrderAndItsSuccessUnblocksTheKey(t *testing.T) {
	t.Parallel()
	s := newOrderedScene(t, "hourly", http.StatusServiceUnavailable, http.StatusOK)
	events := s.publishKeyed("a", "a")

	expectSequence(t, "requests", s.replay(&redialv1.CreateWebhookReplayRequest{}), events...)
	s.expectDeliveries("publish cancelled superseded after 1", "replay delivered after 1", "publish delivered after 1")
}

func TestOrderSurvivesAPause(t *testing.T) {
	t.Parallel()
	s := newOrderedScene(t, "hourly", http.StatusServiceUnavailable, http.StatusOK)
	events := s.publishKeyed("a", "a", "a")
	s.arrivals()

	s.pause()
	s.advance(2 * time.Hour)
	expectSet(t, "requests during the pause", s.arrivals())
	s.resume()

	expectSequence(t, "requests", s.arrivals(), events...)
}

func TestEachKeyArrivesInTheOrderAcknowledgedOverTwoNodes(t *testing.T) {
	t.Parallel()
	s := newOrderedScene(t, "once")
	nodes := []*testenv.API{s.API, s.AddNode().API}

	// The clock stands still, so ids say nothing of the order.
	acknowledged := make([][]string, 8)
	expect(t, "publishing", errors.Join(together(len(acknowledged), func(key int) error {
		for i := range 20 {
			res, err := nodes[i%2].Events.PublishEvent(t.Context(), &redialv1.PublishEventRequest{OrganizationId: "acme", Type: "a.b", OrderingKey: fmt.Sprint(key)})
			if err != nil {
				return err
			}
			acknowledged[key] = append(acknowledged[key], res.GetEventId())
		}
		return nil
	})...), nil)
	s.Settle()

	arrived := s.arrivals()
	for key, events := range acknowledged {
		expectSequence(t, fmt.Sprint("key ", key), only(arrived, events), events...)
	}
}

// only returns those of the ids that are wanted, in their order.
func only(ids, wanted []string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !slices.Contains(wanted, id) })
}
