package e2e

import (
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func (s *scene) erase(req *redialv1.EraseEventsRequest) int32 {
	s.t.Helper()
	req.OrganizationId = "acme"
	return testenv.Call(s.t, s.Operations.EraseEvents, req).GetCount()
}

func (s *scene) publishEvent(req *redialv1.PublishEventRequest) string {
	s.t.Helper()
	req.OrganizationId, req.Type = "acme", "user.updated"
	return testenv.Call(s.t, s.Events.PublishEvent, req).GetEventId()
}

// dumped returns "table: marker" for each marker in each table of a real backup, be it there as
// text or as bytes. A dump has bytes in hexadecimal. It does not show into compressed data.
func (s *scene) dumped(markers ...string) (found []string) {
	s.t.Helper()
	for section := range strings.SplitSeq(testenv.Dump(s.t, s.Config.DatabaseURL), "\nCOPY redial.") {
		table, _, _ := strings.Cut(section, " ")
		for _, marker := range markers {
			if strings.Contains(section, marker) || strings.Contains(section, hex.EncodeToString([]byte(marker))) {
				found = append(found, table+": "+marker)
			}
		}
	}
	return found
}

// echo has the receiver quote each request's body in its answer. It first waits for the
// gate, if there is one, to close.
func (s *scene) echo(status int, gate <-chan struct{}) {
	s.receiver.Handle(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // The receiver has it in memory.
		if gate != nil {
			select {
			case <-gate:
			case <-s.t.Context().Done():
			}
		}
		w.Header().Set("X-Echo", fmt.Sprintf("%.200s", body))
		w.WriteHeader(status)
		fmt.Fprintf(w, "%s", body)
	})
}

func TestADumpHoldsNoTraceOfAnErasedEvent(t *testing.T) {
	t.Parallel()
	s := newScene(t, "hourly")
	s.echo(http.StatusInternalServerError, nil)
	s.update(&redialv1.UpdateWebhookRequest{Ordered: new(true)})
	s.another("acme", "once").echo(http.StatusOK, nil)
	s.another("acme", "once").pause()
	filtered := s.another("acme", "once")
	filtered.update(&redialv1.UpdateWebhookRequest{Filter: new(`data[data.name] == 1`)})
	s.another("acme", "once").update(&redialv1.UpdateWebhookRequest{Transform: new(`{"x": data[data.name]}`)})
	pulled, _ := s.CreatePullWebhook("acme")

	// The large event is stored compressed, and the small one as it is.
	small, large := `{"name":"private-data"}`, `{"name":"private-data","more":"`+strings.Repeat("private-data ", 20_000)+`"}`
	testenv.Call(t, s.Events.PutEventType, &redialv1.PutEventTypeRequest{EventType: &redialv1.EventType{Name: "user.updated", Example: small}})
	var events []string
	for i, data := range []string{small, large} {
		events = append(events, s.publishEvent(&redialv1.PublishEventRequest{
			Data: data, Tags: []string{"private-tag"}, IdempotencyKey: fmt.Sprint("private-key", i), OrderingKey: "private-order",
			Channels: []string{"private-channel"}, RequestId: "private-request",
		}))
	}
	kept := s.publishEvent(&redialv1.PublishEventRequest{Data: `{"name":"kept-data"}`, Tags: []string{"kept-tag"}})
	messages := testenv.Call(t, s.Webhooks.PullDeliveries, &redialv1.PullDeliveriesRequest{WebhookId: pulled}).GetMessages()
	testenv.Call(t, s.Webhooks.SettleDeliveries, &redialv1.SettleDeliveriesRequest{WebhookId: pulled, Failures: column(messages, func(m *redialv1.PulledMessage) *redialv1.PullFailure {
		return &redialv1.PullFailure{AckId: m.GetAckId(), Error: fmt.Sprintf("cannot handle %.200s", m.GetBody())}
	})})
	s.Settle()
	s.replay(&redialv1.CreateWebhookReplayRequest{RequestId: "a replay"})
	s.application().run(`UPDATE redial.events SET problem = 'private-problem' WHERE channels IS NOT NULL`)
	skip := func() string {
		skipped := testenv.Call(t, s.Events.GetEvent, &redialv1.GetEventRequest{EventId: events[0]}).GetSkipped()
		found := skipped[slices.IndexFunc(skipped, func(skip *redialv1.Skip) bool { return skip.GetWebhookId() == filtered.hook })]
		return found.GetReason() + ": " + found.GetDetail()
	}
	private, others := []string{"private-data", "private-tag", "private-key", "private-order", "private-channel", "private-problem"}, s.dumped("kept-data", "kept-tag")
	expectSet(t, "traces before", s.dumped(private...),
		"events: private-data", "events: private-tag", "events: private-key", "events: private-order", "events: private-channel", "events: private-problem",
		"ended_deliveries: private-data", "failed_attempts: private-data", "queue: private-order", "event_types: private-data")
	expectMention(t, skip(), "filter_error", "private-data")
	expect(t, "compressed events", s.Count(`SELECT count(*) FROM redial.events WHERE octet_length(data) < size`), 1)

	expect(t, "a dry run's count", s.erase(&redialv1.EraseEventsRequest{Tag: "private-tag", DryRun: true}), 2)
	s.expectLogged(func() {
		expect(t, "count", s.erase(&redialv1.EraseEventsRequest{Tag: "private-tag"}), 2)
	}, "EraseEvents acme [] ×2", "EraseEvents [example] user.updated")

	expectSet(t, "traces after", s.dumped(private...))
	expectSet(t, "traces in compressed data", s.TablesHolding("private-data"))
	expectSet(t, "traces of the other event", s.dumped("kept-data", "kept-tag"), others...)
	expectMention(t, skip(), "filter_error", "erased")
	for id, want := range map[string]bool{events[0]: true, events[1]: true, kept: false} {
		expect(t, "erased", testenv.Call(t, s.Events.GetEvent, &redialv1.GetEventRequest{EventId: id}).GetEvent().GetErased(), want)
	}
}

func TestAnAttemptInFlightAtAnErasureEndsInOrderAndLeavesNoAnswer(t *testing.T) {
	t.Parallel()
	for status, want := range map[int]string{http.StatusOK: "publish delivered after 1", http.StatusBadGateway: "publish cancelled withdrawn after 1"} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			t.Parallel()
			s := newScene(t, "hourly")
			s.update(&redialv1.UpdateWebhookRequest{Ordered: new(true)})
			gate := make(chan struct{})
			s.echo(status, gate)
			private := &redialv1.PublishEventRequest{Data: `{"name":"private-data"}`, OrderingKey: "shared-key"}
			erased := []string{s.publishEvent(private), s.publishEvent(private)}
			next := s.publishEvent(&redialv1.PublishEventRequest{OrderingKey: "shared-key"})
			s.awaitArrivals(1)

			expect(t, "count", s.erase(&redialv1.EraseEventsRequest{EventIds: erased}), 2)

			expect(t, "deliveries behind the one in flight", s.Count(`SELECT count(*) FROM redial.deliveries WHERE stage = 'blocked'`), 1)
			close(gate)
			expectSet(t, "requests since", s.awaitArrivals(1), next)
			s.Settle()
			deliveries := s.Deliveries(s.hook)
			expect(t, "the delivery that was in flight", fate(deliveries[2]), want)
			expect(t, "the delivery that waited", fate(deliveries[1]), "publish cancelled withdrawn after 0")
			expectSet(t, "tables with the data", s.TablesHolding("private-data"))
			expect(t, "events with the key", s.Count(`SELECT count(*) FROM redial.events WHERE ordering_key <> ''`), 1)
		})
	}
}

func TestNothingSendsOrReadsAnErasedEventAgain(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once", http.StatusInternalServerError)
	failed := s.publishEvent(&redialv1.PublishEventRequest{IdempotencyKey: "key"})
	s.Settle()
	s.pause()
	missed := s.publish()
	s.arrivals()

	expect(t, "count", s.erase(&redialv1.EraseEventsRequest{EventIds: []string{missed, failed, missed}}), 2)

	expect(t, "a repeat's count", s.erase(&redialv1.EraseEventsRequest{EventIds: []string{failed}}), 0)
	expect(t, "recovered", testenv.Call(t, s.Webhooks.RecoverWebhook, &redialv1.RecoverWebhookRequest{WebhookId: s.hook}).GetCount(), 0)
	expectSet(t, "replayed", s.replay(&redialv1.CreateWebhookReplayRequest{IncludeMissed: true}))
	const refused = connect.CodeFailedPrecondition
	for _, err := range []error{
		testenv.Refused(t, refused, s.Webhooks.ResendWebhookDelivery, &redialv1.ResendWebhookDeliveryRequest{DeliveryId: s.latest().GetId()}),
		testenv.Refused(t, refused, s.Webhooks.SendWebhookEvent, &redialv1.SendWebhookEventRequest{WebhookId: s.hook, EventId: missed}),
		testenv.Refused(t, refused, s.Webhooks.PreviewTransform, &redialv1.PreviewTransformRequest{EventId: missed, Transform: "data"}),
	} {
		expectReason(t, err, "EventWithdrawn")
		expectMention(t, err.Error(), "has been erased")
	}
	expect(t, "events that a filter is tried on", len(testenv.Call(t, s.Webhooks.PreviewFilter, &redialv1.PreviewFilterRequest{OrganizationId: "acme", Filter: "true"}).GetResults()), 0)
	expect(t, "its key makes a new event", s.publishEvent(&redialv1.PublishEventRequest{IdempotencyKey: "key"}) != failed, true)
}

func TestAnErasureStaysWithinItsOrganizationAndWorksInSlices(t *testing.T) {
	t.Parallel()
	l := &ledger{scene: newScene(t, "once"), at: opening}
	l.CreateOrganization("globex")
	theirs, _ := l.write(1, "globex", l.another("globex", "once").hook, "tag", "delivered")
	ours, _ := l.write(10_300, "acme", l.hook, "tag", "delivered")

	err := testenv.Refused(t, connect.CodeNotFound, l.Operations.EraseEvents, &redialv1.EraseEventsRequest{OrganizationId: "acme", EventIds: []string{ours, theirs}})
	expectMention(t, err.Error(), "event_ids[1]", "nothing was erased")
	for _, req := range []*redialv1.EraseEventsRequest{{OrganizationId: "acme"}, {Tag: "tag"}, {OrganizationId: "acme", Tag: "tag", EventIds: []string{ours}}} {
		testenv.Refused(t, connect.CodeInvalidArgument, l.Operations.EraseEvents, req)
	}
	l.expectLogged(func() { expect(t, "count", l.erase(&redialv1.EraseEventsRequest{Tag: "tag"}), 10_300) }, "EraseEvents acme [] ×10300")

	expect(t, "events that are left", l.Count(`SELECT count(*) FROM redial.events WHERE NOT erased`), 1)
	expect(t, "answers that are left", l.Count(`SELECT count(*) FROM redial.attempts WHERE response_body <> ''`), 1)
}

func TestAnErasureCoversWhatWaitsInTheOutbox(t *testing.T) {
	t.Parallel()
	l := &ledger{scene: newScene(t, "once")}
	event := l.publishEvent(&redialv1.PublishEventRequest{Data: `{"name":"private-data"}`, IdempotencyKey: "key"})
	// A node cannot drain an outbox that lacks this column, so the rows wait.
	l.exec(`ALTER TABLE redial.outbox RENAME COLUMN occurred_at TO hidden`)
	l.exec(`INSERT INTO redial.outbox (organization_id, type, hidden, data, tags, idempotency_key, ordering_key)
	        VALUES ('acme', 'user.updated', now(), '{"name":"private-data"}', '{}', 'key', ''),
	               ('acme', 'user.updated', now(), '{"name":"private-data"}', '{tag}', '', ''),
	               ('acme', 'user.updated', now(), '{}', '{other}', '', '')`)

	expect(t, "a dry run's count", l.erase(&redialv1.EraseEventsRequest{Tag: "tag", DryRun: true}), 1)
	expect(t, "count by tag", l.erase(&redialv1.EraseEventsRequest{Tag: "tag"}), 1)
	expect(t, "count by id", l.erase(&redialv1.EraseEventsRequest{EventIds: []string{event}}), 1)

	expectSet(t, "tables with the data", l.TablesHolding("private-data"))
	expect(t, "rows left in the outbox", l.Count(`SELECT count(*) FROM redial.outbox`), 1)
}
