package e2e

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"connectrpc.com/connect"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func keyedEvent(key, data string) *redialv1.PublishEventRequest {
	return &redialv1.PublishEventRequest{OrganizationId: "acme", Type: "order.paid", IdempotencyKey: key, Data: data}
}

// badEvents spoil a good event, and say how it is then refused.
var badEvents = []struct {
	spoil func(*redialv1.PublishEventRequest)
	code  connect.Code
	field string
}{
	{func(r *redialv1.PublishEventRequest) { r.OrganizationId = "nobody" }, connect.CodeNotFound, "organization_id"},
	{func(r *redialv1.PublishEventRequest) { r.Type = "redial.webhook.paused" }, connect.CodeInvalidArgument, "type"},
	{func(r *redialv1.PublishEventRequest) { r.Type = "order paid" }, connect.CodeInvalidArgument, "type"},
	{func(r *redialv1.PublishEventRequest) { r.Data = `{"order":` }, connect.CodeInvalidArgument, "data"},
	{func(r *redialv1.PublishEventRequest) { r.Tags = []string{"a\x00"} }, connect.CodeInvalidArgument, "tags[0]"},
	{func(r *redialv1.PublishEventRequest) { r.IdempotencyKey = "taken" }, connect.CodeAlreadyExists, "idempotency_key"},
}

func TestAnEventGoesToItsOrganizationsWebhooksThatSubscribeToIt(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.CreateOrganization("globex")
	stranger, prefix, exact := s.another("globex", "once"), s.another("acme", "once"), s.another("acme", "once")
	prefix.update(&redialv1.UpdateWebhookRequest{Events: []string{" order.* ", "order.paid", "order.item.*"}})
	exact.update(&redialv1.UpdateWebhookRequest{Events: []string{"order.paid"}})

	for eventType, want := range map[string][]*scene{
		"order.paid":       {s, prefix, exact},
		"order.paid.late":  {s, prefix},
		"order.item.added": {s, prefix},
		"order":            {s},
		"orders.paid":      {s},
		"Order.paid":       {s},
	} {
		res := testenv.Call(t, s.Events.PublishEvent, &redialv1.PublishEventRequest{OrganizationId: "acme", Type: eventType})
		s.Settle()

		expect(t, eventType+": delivery count", int(res.GetDeliveryCount()), len(want))
		for _, hook := range []*scene{s, prefix, exact, stranger} {
			expect(t, eventType+": arrived once", len(hook.arrivals()) == 1, slices.Contains(want, hook))
		}
	}
	expectMention(t, s.refusedUpdate(&redialv1.UpdateWebhookRequest{Events: []string{"*", "order*"}}), "events[1]")
}

func TestABatchIsAllOrNothingAndItsErrorNamesTheIndex(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	taken := testenv.Call(t, s.Events.PublishEvent, keyedEvent("taken", `0`)).GetEventId()

	for _, bad := range badEvents {
		batch := []*redialv1.PublishEventRequest{keyedEvent("a", `1`), keyedEvent("b", `2`), keyedEvent("c", `3`), keyedEvent("d", `4`)}
		bad.spoil(batch[2])
		expectMention(t, testenv.Refused(t, bad.code, s.Events.PublishEvents, &redialv1.PublishEventsRequest{Events: batch}).Error(), "events[2]."+bad.field)
	}
	s.Settle()

	expectSet(t, "requests", s.arrivals(), taken)
	expect(t, "events", len(testenv.Call(t, s.Events.ListEvents, &redialv1.ListEventsRequest{}).GetEvents()), 1)
	expect(t, "a refused batch took a key", testenv.Call(t, s.Events.PublishEvent, keyedEvent("a", `1`)).GetDuplicate(), false)
}

func TestABatchIsAnsweredInOrderAndMayRepeatAKey(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	batch := []*redialv1.PublishEventRequest{keyedEvent("z", `1`), keyedEvent("", `2`), keyedEvent("z", `1`), keyedEvent("a", `3`)}

	results := testenv.Call(t, s.Events.PublishEvents, &redialv1.PublishEventsRequest{Events: batch}).GetResults()
	s.Settle()

	for i, result := range results {
		event := testenv.Call(t, s.Events.GetEvent, &redialv1.GetEventRequest{EventId: result.GetEventId()}).GetEvent()
		expect(t, "data", event.GetData(), batch[i].GetData())
		expect(t, "duplicate", result.GetDuplicate(), i == 2)
		expect(t, "delivery count", result.GetDeliveryCount(), 1)
	}
	expectSet(t, "requests", s.arrivals(), results[0].GetEventId(), results[1].GetEventId(), results[3].GetEventId())
}

func TestAnIdempotencyKeyStandsForOneEventInOneOrganization(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.CreateOrganization("globex")
	first := testenv.Call(t, s.Events.PublishEvent, keyedEvent("k", `{"n":1}`))
	otherType, otherOrganization := keyedEvent("k", `{"n":1}`), keyedEvent("k", `{"n":1}`)
	otherType.Type, otherOrganization.OrganizationId = "order.refunded", "globex"

	again := testenv.Call(t, s.Events.PublishEvent, keyedEvent("k", `{"n":1}`))
	for _, req := range []*redialv1.PublishEventRequest{otherType, keyedEvent("k", `{"n":2}`)} {
		expectReason(t, testenv.Refused(t, connect.CodeAlreadyExists, s.Events.PublishEvent, req), "IdempotencyKeyReused")
	}
	s.Settle()

	expect(t, "the repeat", fmt.Sprint(again.GetEventId(), again.GetDeliveryCount(), again.GetDuplicate()), fmt.Sprint(first.GetEventId(), 1, true))
	expect(t, "a duplicate in another organization", testenv.Call(t, s.Events.PublishEvent, otherOrganization).GetDuplicate(), false)
	expectSet(t, "requests", s.arrivals(), first.GetEventId())
}

func TestBatchesThatRaceOnSeveralNodesWithTheSameKeysMakeEachEventOnce(t *testing.T) {
	t.Parallel()
	const keys, calls = 5, 30
	s := newScene(t, "once")
	nodes := []*testenv.API{s.API, s.AddNode().API, s.AddNode().API}

	results := make([][]*redialv1.PublishEventResponse, calls)
	expect(t, "publishing", errors.Join(together(calls, func(i int) error {
		req := new(redialv1.PublishEventsRequest)
		for j := range keys { // Each in another order, which invites a deadlock.
			req.Events = append(req.Events, keyedEvent(fmt.Sprint((i+j)%keys), `{}`))
		}
		res, err := nodes[i%3].Events.PublishEvents(t.Context(), req)
		results[i] = res.GetResults()
		return err
	})...), nil)
	s.Settle()

	all := slices.Concat(results...)
	ids := slices.Compact(slices.Sorted(slices.Values(column(all, (*redialv1.PublishEventResponse).GetEventId))))
	expect(t, "events", len(ids), keys)
	expect(t, "answers that are not duplicates", len(slices.DeleteFunc(all, (*redialv1.PublishEventResponse).GetDuplicate)), keys)
	expectSet(t, "requests", s.arrivals(), ids...)
}

func TestABadEventHarmsNoOtherInItsGroup(t *testing.T) {
	t.Parallel()
	const calls = 120
	s := newScene(t, "once")
	ids := []string{testenv.Call(t, s.Events.PublishEvent, keyedEvent("taken", `0`)).GetEventId()}
	// No known input gets past the checks and then upsets PostgreSQL, so one is arranged.
	_, err := s.Node.DB.General.Exec(t.Context(), `ALTER TABLE redial.events ADD CONSTRAINT arranged CHECK (type <> 'poison')`)
	expect(t, "adding a constraint", err, nil)

	results := make([]*redialv1.PublishEventResponse, calls)
	errs := together(calls, func(i int) (err error) {
		req := keyedEvent("", `{}`)
		switch i % 4 {
		case 0:
			badEvents[i/4%len(badEvents)].spoil(req)
		case 1:
			req.Type = "poison"
		}
		results[i], err = s.Events.PublishEvent(t.Context(), req)
		return err
	})
	s.Settle()

	for i, err := range errs {
		switch i % 4 {
		case 0:
			expect(t, "the code for a bad event", connect.CodeOf(err), badEvents[i/4%len(badEvents)].code)
		case 1:
			expect(t, "all that is said of the database's error", fmt.Sprint(err), "internal: internal error; the server's log has the cause")
		default:
			expect(t, "the error for a good event", err, nil)
			ids = append(ids, results[i].GetEventId())
		}
	}
	expectSet(t, "requests", s.arrivals(), ids...)
	expectMention(t, s.Log.String(), "arranged")
}
