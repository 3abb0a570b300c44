package e2e

import (
	"context"
	"fmt"
	"net/http"
	"testing"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestALockedLaneDelaysNoOtherOrganization(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.expectOthersToPass(func() (release func()) {
		tx := s.lock(`SELECT FROM redial.lanes WHERE organization_id = 'acme' FOR UPDATE`)
		return func() {
			expect(t, "attempts recorded on the locked lane", len(s.Attempts(s.hook)), 0)
			expect(t, "unlocking", tx.Rollback(t.Context()), nil)
		}
	})
}

// stopOrderedInserts makes the insertion of an ordered delivery wait for advisory lock 1.
const stopOrderedInserts = `
	CREATE FUNCTION wait_for_the_test() RETURNS trigger LANGUAGE plpgsql AS $$
	BEGIN
		PERFORM pg_advisory_xact_lock_shared(1);
		RETURN NEW;
	END $$;
	CREATE TRIGGER wait_for_the_test BEFORE INSERT ON redial.queue
	FOR EACH ROW WHEN (NEW.ordering_key <> '') EXECUTE FUNCTION wait_for_the_test()`

func TestStoringALargeOrderedBatchDelaysNoOtherOrganization(t *testing.T) {
	t.Parallel()
	const events = 1000
	s := newOrderedScene(t, "once")
	expect(t, "creating the trigger", s.lock(stopOrderedInserts).Commit(t.Context()), nil)
	batch := new(redialv1.PublishEventsRequest)
	for key := range events {
		batch.Events = append(batch.Events, &redialv1.PublishEventRequest{OrganizationId: "acme", Type: "order.paid", OrderingKey: fmt.Sprint(key)})
	}
	s.expectOthersToPass(func() (release func()) {
		tx := s.lock(`SELECT pg_advisory_xact_lock(1)`)
		stored := callInBackground(t, s.Events.PublishEvents, batch)
		s.awaitBlocked(1)
		return func() {
			expect(t, "answers to the batch while it is stalled", len(stored), 0)
			expect(t, "unlocking", tx.Rollback(t.Context()), nil)
			expect(t, "the batch", <-stored, nil)
		}
	})
	expect(t, "requests", len(s.receiver.Requests()), events+2)
}

// expectOthersToPass stalls work on the scene's lane, and then gives the lane a result and
// a publish. Another organization's events must be sent and recorded before the release.
func (s *scene) expectOthersToPass(lockLane func() (release func())) {
	s.t.Helper()
	s.CreateOrganization("other")
	other := s.another("other", "once")
	answer := s.stall()
	s.enqueue(1)
	s.awaitArrivals(1)

	release := lockLane()
	answer(http.StatusOK)
	waiting := callInBackground(s.t, s.Events.PublishEvent, &redialv1.PublishEventRequest{OrganizationId: "acme", Type: "order.paid"})
	// A node may wait for the lane in PostgreSQL or in its own memory, so nothing shows that
	// the two have reached it. Several events in a row give them time.
	for n := range 10 {
		event := &redialv1.PublishEventRequest{OrganizationId: "other", Type: "order.paid"}
		expect(s.t, "another organization's publish", <-callInBackground(s.t, s.Events.PublishEvent, event), nil)
		expect(s.t, "another organization's batch", <-callInBackground(s.t, s.Events.PublishEvents, &redialv1.PublishEventsRequest{Events: []*redialv1.PublishEventRequest{event}}), nil)
		if s.t.Failed() {
			break
		}
		testenv.Eventually(s.t, "another organization's attempts", func() bool { return len(s.Attempts(other.hook)) == 2*(n+1) })
	}

	release()
	expect(s.t, "the publish to the locked lane", <-waiting, nil)
	s.Settle()
	expect(s.t, "deliveries that were not delivered", s.Count(`SELECT count(*) FROM redial.deliveries WHERE status <> 'delivered'`), 0)
}

// callInBackground starts a call, which fails if it outlasts the tests' patience.
func callInBackground[Req, Res any](t *testing.T, rpc func(context.Context, *Req) (*Res, error), req *Req) <-chan error {
	done := make(chan error, 1)
	go func() {
		ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
		defer cancel()
		_, err := rpc(ctx, req)
		done <- err
	}()
	return done
}
