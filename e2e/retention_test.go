package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// isStored says whether an id or a text is anywhere in Redial's own tables. Finished
// jobs name ids too, until River clears them away by the real clock, and so
// does the audit log, which is kept for longer.
func (s *scene) isStored(text string) bool {
	s.t.Helper()
	return slices.ContainsFunc(s.TablesHolding(text), func(table string) bool { return table != "river_job" && table != "audit_entries" })
}

// expectReadable checks that reading and listing agree on whether an event is kept.
func (s *scene) expectReadable(eventID string, want bool) {
	s.t.Helper()
	_, err := s.Events.GetEvent(s.t.Context(), &redialv1.GetEventRequest{EventId: eventID})
	if want && err != nil || !want && connect.CodeOf(err) != connect.CodeNotFound {
		s.t.Errorf("reading the event gave error %v, want it readable: %t", err, want)
	}
	listed := column(testenv.Call(s.t, s.Events.ListEvents, &redialv1.ListEventsRequest{}).GetEvents(), (*redialv1.Event).GetId)
	expect(s.t, "the event is listed", slices.Contains(listed, eventID), want)
}

func TestHistoryEndsWithItsOrganizationsRetentionSweptOrNot(t *testing.T) {
	t.Parallel()
	base := newScene(t, "once")
	type plan struct {
		*scene
		retention                time.Duration
		event, delivery, attempt string
	}
	var plans []plan
	for _, retention := range []time.Duration{3 * oneDay, 30 * oneDay, 90 * oneDay} {
		id := fmt.Sprint("keeps-", retention)
		base.CreateOrganization(id, func(r *redialv1.CreateOrganizationRequest) {
			r.OwedRetention = durationpb.New(retention) // So the failed event is kept no longer than its attempt.
			if retention != 3*oneDay {
				r.Retention = durationpb.New(retention)
			}
		})
		s := base.another(id, "once", http.StatusInternalServerError)
		event := s.Publish(id, "order.paid", `{}`)
		s.Settle()
		plans = append(plans, plan{s, retention, event, s.latest().GetId(), s.Attempts(s.hook)[0].GetId()})
	}
	ever := timestamppb.New(opening.Add(-oneDay))

	for _, p := range plans {
		p.advanceTo(opening.Add(p.retention))
		p.Sweep()
		expect(t, "attempts at the last instant", len(p.Attempts(p.hook)), 1)
		expect(t, "replayable at the last instant", p.preview(&redialv1.PreviewWebhookReplayRequest{Since: ever}).GetCount(), 1)
		p.expectDeliveries("publish failed exhausted after 1")
		p.expectReadable(p.event, true)
		expect(t, "the attempt is stored", p.isStored(p.attempt), true)

		p.advance(instant)
		for range 2 { // Before the sweep, and after it.
			expect(t, "attempts", len(p.Attempts(p.hook)), 0)
			p.expectDeliveries()
			p.expectReadable(p.event, false)
			expectSet(t, "replayed", p.replay(&redialv1.CreateWebhookReplayRequest{Since: ever, IncludeMissed: true}))
			testenv.Refused(t, connect.CodeNotFound, p.Webhooks.ResendWebhookDelivery, &redialv1.ResendWebhookDeliveryRequest{DeliveryId: p.delivery})
			p.Sweep()
		}
		for _, id := range []string{p.event, p.delivery, p.attempt} {
			expect(t, id+" is stored after the sweep", p.isStored(id), false)
		}
	}
}

func TestAnEventWithNoDeliveryIsKeptFromItsPublishingNotItsTimestamp(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.update(&redialv1.UpdateWebhookRequest{Events: []string{"invoice.*"}})
	req := &redialv1.PublishEventRequest{OrganizationId: "acme", Type: "order.paid", IdempotencyKey: "k", Timestamp: timestamppb.New(opening.AddDate(-1, 0, 0))}
	event := testenv.Call(t, s.Events.PublishEvent, req).GetEventId()

	s.advance(3 * oneDay)
	s.Sweep()
	s.expectReadable(event, true)
	expect(t, "its key is taken", testenv.Call(t, s.Events.PublishEvent, req).GetDuplicate(), true)

	s.advance(instant)
	s.expectReadable(event, false)
	s.Sweep()
	expect(t, "it is stored", s.isStored(event), false)
	expect(t, "its key is taken", testenv.Call(t, s.Events.PublishEvent, req).GetDuplicate(), false)
}

func TestAPendingDeliveryIsNeverSweptAndKeepsItsEvent(t *testing.T) {
	t.Parallel()
	s := newScene(t, "", http.StatusInternalServerError, http.StatusOK)
	s.usePolicy(&redialv1.Policy{Name: "slow", RetryDelays: []*durationpb.Duration{durationpb.New(10 * oneDay)}})
	event := s.publish()

	s.advance(9 * oneDay)
	s.Sweep()
	s.expectDeliveries("publish pending after 1")
	s.expectReadable(event, true)

	s.advance(oneDay)
	expect(t, "the retry's body", string(s.receiver.WaitFor(2)[1].Body), string(s.receiver.Requests()[0].Body))
	s.advance(3 * oneDay)
	s.Sweep()
	s.expectDeliveries("publish delivered after 2")
	s.expectReadable(event, true)

	s.advance(instant)
	s.Sweep()
	expect(t, "the event is stored", s.isStored(event), false)
}

func TestAnAcknowledgementThatLeftRetentionStillKeepsAnEventFromAReplay(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once", http.StatusOK, http.StatusInternalServerError)
	s.publish()
	s.advance(2 * oneDay)
	s.resend(s.latest().GetId())

	s.advance(2 * oneDay)
	s.Sweep()

	s.expectDeliveries("resend failed exhausted after 1")
	expectSet(t, "replayed", s.replay(replayOf(opening, s.Clock.Now())))
}

func TestAShorterRetentionAppliesToWhatIsAlreadyStored(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	old := s.publishMany(600) // More than the sweep takes at once.
	s.advance(2 * time.Hour)
	recent := s.publish()

	s.updateOrganization(&redialv1.UpdateOrganizationRequest{Retention: durationpb.New(time.Hour)})

	s.expectDeliveries("publish delivered after 1")
	s.Sweep()
	expect(t, "old events are stored", s.isStored(old[0]) || s.isStored(old[599]), false)
	s.expectReadable(recent, true)
}
