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

// expectNothingKept checks that no row is left of the events of any organization but the operator.
func (s *scene) expectNothingKept() {
	s.t.Helper()
	const operators = `SELECT e.id FROM redial.events e JOIN redial.organizations o ON o.position = e.organization WHERE o.id = 'operator'`
	for table, id := range map[string]string{
		"events": "id", "kept_events": "event_id", "owed": "event_id", "queue": "event_id", "ended_deliveries": "event_id", "failed_attempts": "event_id",
		"withdrawals": "event_id",
	} {
		expect(s.t, "rows in "+table, s.Count(fmt.Sprintf(`SELECT count(*) FROM redial.%s WHERE %s NOT IN (%s)`, table, id, operators)), 0)
	}
}

func TestOnlyARecoveryReachesAnOwedEventPastRetention(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once", http.StatusBadGateway)
	failed, delivery := s.publish(), s.latest().GetId()
	missed := s.miss(1)[0]
	ever := timestamppb.New(opening.Add(-oneDay))

	s.advance(3*oneDay + instant)

	for range 2 { // Before the sweep, and after it.
		s.expectReadable(failed, true)
		s.expectReadable(missed, true)
		expect(t, "attempts", len(s.Attempts(s.hook)), 0)
		s.expectDeliveries()
		expectSet(t, "replayed", s.replay(&redialv1.CreateWebhookReplayRequest{Since: ever, IncludeMissed: true}))
		testenv.Refused(t, connect.CodeNotFound, s.Webhooks.ResendWebhookDelivery, &redialv1.ResendWebhookDeliveryRequest{DeliveryId: delivery})
		s.Sweep()
	}
	s.expectRecovery(failed, missed)
}

func TestAnOwedEventCanBeReadAndErasedPastRetention(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once", http.StatusBadGateway)
	const data = `{"name":"private-name"}`
	byID := s.publishEvent(&redialv1.PublishEventRequest{Data: data})
	s.publishEvent(&redialv1.PublishEventRequest{Data: data, Tags: []string{"private-tag"}})
	spared := s.publish()
	s.sweepAfter(20 * oneDay)
	expect(t, "its data", testenv.Call(t, s.Events.GetEvent, &redialv1.GetEventRequest{EventId: byID}).GetEvent().GetData(), data)

	expect(t, "erased by id", s.erase(&redialv1.EraseEventsRequest{EventIds: []string{byID}}), 1)
	expect(t, "erased by tag", s.erase(&redialv1.EraseEventsRequest{Tag: "private-tag"}), 1)

	expectSet(t, "tables with the data", s.TablesHolding("private-name"))
	expectSet(t, "tables with the tag", s.TablesHolding("private-tag"))
	s.expectRecovery(spared)
}

func TestNoAnswerOutlivesRetentionThoughItsEventIsKept(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.another("acme", "once").pause() // This one keeps the event.
	answer := func(s *scene, status int, text string) {
		s.receiver.Handle(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Answer", text)
			w.WriteHeader(status)
			fmt.Fprint(w, text)
		})
	}
	answer(s, http.StatusOK, "first-success")
	answer(s.another("acme", "once"), http.StatusBadGateway, "a-failure")
	event := s.publish()
	s.advance(2 * oneDay)
	answer(s, http.StatusOK, "later-success")
	s.resend(s.latest().GetId())

	s.sweepAfter(oneDay)
	expectSet(t, "tables with the success at the last instant", s.TablesHolding("first-success"), "ended_deliveries")
	expectSet(t, "tables with the failure at the last instant", s.TablesHolding("a-failure"), "failed_attempts")
	s.sweepAfter(instant)
	expectSet(t, "tables with the success", s.TablesHolding("first-success"))
	expectSet(t, "tables with the failure", s.TablesHolding("a-failure"))
	expect(t, "the resend's answer is stored", s.isStored("later-success"), true)
	s.sweepAfter(2 * oneDay)
	expectSet(t, "tables with the resend's answer", s.TablesHolding("later-success"))

	s.expectReadable(event, true)
	expect(t, "events owed to the webhook that acknowledged", s.owed().GetCount(), 0)
}

func TestTheAnswerToARecoveryLeavesWithRetentionThoughItsEventIsKept(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.another("acme", "once").pause() // This one keeps the event.
	event := s.miss(1)[0]
	s.sweepAfter(10 * oneDay)
	s.receiver.Handle(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "late-success") })
	s.startRecovery()
	s.Settle()

	s.sweepAfter(3 * oneDay)
	expect(t, "the answer is stored at the last instant", s.isStored("late-success"), true)
	s.sweepAfter(instant)

	expectSet(t, "tables with the answer", s.TablesHolding("late-success"))
	s.expectReadable(event, true)
}

func TestAnEventThatIsNoLongerOwedIsSweptWithoutWaitingForOwedRetention(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(s *scene, events []string){
		"recovered": func(s *scene, events []string) {
			s.expectRecovery(events...)
			s.sweepAfter(3 * oneDay) // Its new delivery keeps it.
			s.expectReadable(events[0], true)
		},
		"withdrawn": func(s *scene, events []string) {
			testenv.Call(s.t, s.Operations.WithdrawEvents, &redialv1.WithdrawEventsRequest{EventIds: events})
		},
		"erased": func(s *scene, events []string) { s.erase(&redialv1.EraseEventsRequest{EventIds: events}) },
		"its webhook deleted": func(s *scene, _ []string) {
			testenv.Call(s.t, s.Webhooks.DeleteWebhook, &redialv1.DeleteWebhookRequest{WebhookId: s.hook})
		},
		"its organization deleted": func(s *scene, _ []string) {
			testenv.Call(s.t, s.Organizations.DeleteOrganization, &redialv1.DeleteOrganizationRequest{OrganizationId: "acme"})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, "once", http.StatusBadGateway)
			events := append(s.publishMany(2), s.miss(2)...)
			s.sweepAfter(10 * oneDay)
			s.expectReadable(events[0], true)

			end(s, events)
			s.sweepAfter(instant)

			s.expectNothingKept()
			expect(t, "webhooks with expired events", s.Count(`SELECT count(*) FROM redial.expiries`), 0)
		})
	}
}

func TestAFailingPartOfTheSweepStopsNoOther(t *testing.T) {
	t.Parallel()
	// Each of these tables has a part of the sweep to itself.
	tables := []string{"tokens", "audit_entries", "replays", "attempt_hours", "events"}
	for _, broken := range tables {
		t.Run(broken, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, "once")
			s.portalToken(false)
			s.expectRecovery(s.miss(1)...)
			s.advance(2 * time.Hour)
			s.publish()
			db := openSQLSession(t, s.Config.DatabaseURL)
			db.run(`
				CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'refused by the test'; END $$;
				CREATE TRIGGER refuse BEFORE DELETE ON redial.` + broken + ` EXECUTE FUNCTION refuse()`)
			s.advance(1000 * oneDay)

			expectMention(t, fmt.Sprint(s.Node.History.Sweep(t.Context())), "refused by the test")

			for _, table := range tables {
				expect(t, table+" has rows", s.Count(`SELECT count(*) FROM redial.`+table) > 0, table == broken)
			}
			db.run(`DROP FUNCTION refuse CASCADE`)
			s.Sweep()
			expect(t, "rows once it is mended", s.Count(`SELECT count(*) FROM redial.`+broken), 0)
		})
	}
}
