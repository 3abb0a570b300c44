package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"connectrpc.com/connect"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// subscribe gives acme one more webhook, with a filter and subscriptions.
func subscribe(api *testenv.API, url, filter string, events ...string) string {
	id, _ := api.CreateWebhook("acme", url, func(r *redialv1.CreateWebhookRequest) { r.Filter, r.Events = filter, events })
	return id
}

// expectSkips compares an event's skips, each given as a webhook's id, a space and a reason.
func expectSkips(t *testing.T, api *testenv.API, eventID string, want ...string) *redialv1.GetEventResponse {
	t.Helper()
	res := testenv.Call(t, api.Events.GetEvent, &redialv1.GetEventRequest{EventId: eventID})
	expectSet(t, "skips", column(res.GetSkipped(), func(s *redialv1.Skip) string { return s.GetWebhookId() + " " + s.GetReason() }), want...)
	return res
}

func TestAnEventKeepsTheFirstReasonThatAppliedWhenItWasPublished(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	hook := func(status, filter string, events ...string) string {
		id := subscribe(s.API, s.receiver.URL, filter, events...)
		s.SetStatus(id, status)
		return id
	}
	deletedBefore := hook("active", "", "*")
	misspelt := hook("paused", "data[data.customer] > 1", "order.paid")
	elsewhere := hook("paused", "false", "invoice.*")
	filtered := hook("paused", "data.amount > 100", "order.*", "*")
	paused := hook("paused", "data.amount < 100", "order.paid")
	passed := hook("active", "data.amount < 100", "order.*")
	testenv.Call(t, s.Webhooks.DeleteWebhook, &redialv1.DeleteWebhookRequest{WebhookId: deletedBefore})
	event := s.Publish("acme", "order.paid", `{"amount": 5, "customer": "`+payloadMarker+`"}`)
	check := func() *redialv1.GetEventResponse {
		t.Helper()
		s.Settle()
		res := expectSkips(t, s.API, event, misspelt+" filter_error", elsewhere+" not_subscribed", filtered+" filtered", paused+" paused")
		expectSet(t, "queued for", res.GetQueuedWebhookIds(), s.hook, passed)
		expect(t, "incomplete", res.GetSkipsIncomplete(), false)
		expectMention(t, fmt.Sprint(column(res.GetSkipped(), (*redialv1.Skip).GetDetail)), "no such key: "+payloadMarker)
		return res
	}
	expect(t, "deliveries", len(check().GetDeliveries()), 2)

	all := []string{misspelt, elsewhere, filtered, paused, passed, s.hook}
	later := hook("active", "", "invoice.paid")
	for _, id := range all {
		testenv.Call(t, s.Webhooks.UpdateWebhook, &redialv1.UpdateWebhookRequest{WebhookId: id, Events: []string{"invoice.paid"}, Filter: new(""), Status: new("active")})
	}
	check()
	expectSkips(t, s.API, s.Publish("acme", "invoice.paid", `{}`))

	for _, id := range append(all, later) {
		testenv.Call(t, s.Webhooks.DeleteWebhook, &redialv1.DeleteWebhookRequest{WebhookId: id})
	}
	s.advance(2 * oneDay)
	s.Sweep()
	expect(t, "the event is stored", s.isStored(event), true)
	expect(t, "deliveries after the deletions", len(check().GetDeliveries()), 0)
	expectSet(t, "queued for", expectSkips(t, s.API, s.Publish("acme", "order.paid", `{}`)).GetQueuedWebhookIds())
	expectNoMarkers(t, "the log", s.Log.String(), []string{payloadMarker})

	s.advance(4 * oneDay)
	s.Sweep()
	for _, trace := range append(all, payloadMarker) {
		expect(t, trace+" is stored after retention", s.isStored(trace), false)
	}
}

func TestWebhooksThatDoNotSubscribeAddNothingToAnEvent(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	for range 9 {
		subscribe(s.API, s.receiver.URL, "data.order < 0", "order.paid")
		subscribe(s.API, s.receiver.URL, "", "invoice.paid")
	}

	event := s.publish()

	expect(t, "skips", len(testenv.Call(t, s.Events.GetEvent, &redialv1.GetEventRequest{EventId: event}).GetSkipped()), 18)
	expect(t, "bytes for 10 subscribers", s.Count(`SELECT length(filter_verdicts) FROM redial.events WHERE id = $1`, eventKey(event)), 10)
	expectSet(t, "the tables that name the event", s.TablesHolding(event), "ended_deliveries", "events")
}

func TestEventsOfTheFirstReleaseSayWhatIsNotKnown(t *testing.T) {
	t.Parallel()
	database, url := testenv.EmptyDatabase(t), testenv.NewReceiver(t).URL
	node, old := testenv.FirstRelease(t).Serve(t, database)
	old.CreateOrganization("acme")
	queued, filtered := subscribe(old, url, "", "*"), subscribe(old, url, "false", "*")
	elsewhere, edited := subscribe(old, url, "", "invoice.*"), subscribe(old, url, "", "invoice.*")
	edit := func(api *testenv.API, events ...string) {
		testenv.Call(t, api.Webhooks.UpdateWebhook, &redialv1.UpdateWebhookRequest{WebhookId: edited, Events: events})
	}
	beforeUpgrade := old.Publish("acme", "order.paid", `{}`)
	edit(old, "user.*")
	afterOldEdit := old.Publish("acme", "order.paid", `{}`)
	node.Stop(syscall.SIGTERM)

	_, current := testenv.Current(t).Serve(t, database)
	byCurrent := current.Publish("acme", "order.paid", `{}`)
	edit(current, "order.*")
	afterEdit := current.Publish("acme", "order.paid", `{}`)
	subscribe(current, url, "", "invoice.*")

	res := expectSkips(t, current, beforeUpgrade, filtered+" unknown", elsewhere+" not_subscribed", edited+" unknown")
	expect(t, "incomplete", res.GetSkipsIncomplete(), true)
	expectSet(t, "queued for", res.GetQueuedWebhookIds(), queued)
	expectSkips(t, current, afterOldEdit, filtered+" unknown", elsewhere+" not_subscribed", edited+" not_subscribed")
	expectSkips(t, current, byCurrent, filtered+" filtered", elsewhere+" not_subscribed", edited+" not_subscribed")
	expectSkips(t, current, afterEdit, filtered+" filtered", elsewhere+" not_subscribed")
}

func TestSendingASkippedEventFollowsTheRulesOfAResend(t *testing.T) {
	t.Parallel()
	s := newScene(t, "hourly")
	s.CreateOrganization("globex")
	s.pause()
	event, withdrawn, expiring := s.publish(), s.publish(), s.publish()
	request := func(eventID string) *redialv1.SendWebhookEventRequest {
		return &redialv1.SendWebhookEventRequest{WebhookId: s.hook, EventId: eventID}
	}
	send := s.Webhooks.SendWebhookEvent
	expectReason(t, testenv.Refused(t, connect.CodeFailedPrecondition, send, request(event)), "WebhookPaused")
	s.resume()
	testenv.Call(t, s.Operations.WithdrawEvents, &redialv1.WithdrawEventsRequest{EventIds: []string{withdrawn}})
	expectReason(t, testenv.Refused(t, connect.CodeFailedPrecondition, send, request(withdrawn)), "EventWithdrawn")
	testenv.Refused(t, connect.CodeNotFound, send, request(s.Publish("globex", "order.paid", `{}`)))

	release := s.stall()
	first := testenv.Call(t, send, request(event)).GetDelivery().GetId()
	expect(t, "the delivery of a repeat", testenv.Call(t, send, request(event)).GetDelivery().GetId(), first)
	release(http.StatusOK)
	s.Settle()

	expectSet(t, "requests", s.arrivals(), event)
	s.expectDeliveries("resend delivered after 1")
	expectSkips(t, s.API, event, s.hook+" paused")
	owed := testenv.Call(t, s.Webhooks.RecoverWebhook, &redialv1.RecoverWebhookRequest{WebhookId: s.hook, DryRun: true})
	expect(t, "events still owed", owed.GetCount(), 1)

	s.Clock.Advance(3*oneDay + time.Second)
	expectMention(t, testenv.Refused(t, connect.CodeFailedPrecondition, send, request(expiring)).Error(), "has left retention", "recover")
	s.Clock.Advance(27 * oneDay)
	testenv.Refused(t, connect.CodeNotFound, send, request(expiring))
}

func TestAFilterIsTriedOnRecentSubscribedEvents(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	for _, data := range []string{`{"ok": true}`, `{"ok": false}`, `{"ok": "yes"}`, `{}`} {
		s.Clock.Advance(time.Second)
		s.Publish("acme", "invoice.paid", data)
	}
	s.Clock.Advance(time.Second)
	// These come first by name, and hide the others from a search of the newest events too.
	flood := make([]*redialv1.PublishEventRequest, 1000)
	for i := range flood {
		flood[i] = &redialv1.PublishEventRequest{OrganizationId: "acme", Type: fmt.Sprint("a.type", i)}
	}
	testenv.Call(t, s.Events.PublishEvents, &redialv1.PublishEventsRequest{Events: flood})
	s.Clock.Advance(time.Second)
	newest := s.publish()
	req := &redialv1.PreviewFilterRequest{OrganizationId: "acme", Events: []string{"invoice.*"}, Filter: " data.ok "}

	got := column(testenv.Call(t, s.Webhooks.PreviewFilter, req).GetResults(), func(r *redialv1.FilterResult) string {
		return fmt.Sprint(r.GetPassed(), " ", r.GetError())
	})

	expect(t, "results", strings.Join(got, "; "), "false no such key: ok; false the filter gave a string, not true or false; false ; true ")
	req.Events = []string{"invoice.paid"}
	expect(t, "results of one type", len(testenv.Call(t, s.Webhooks.PreviewFilter, req).GetResults()), 4)
	req.Events = nil
	all := testenv.Call(t, s.Webhooks.PreviewFilter, req).GetResults()
	expect(t, "results of any type", len(all), 20)
	expect(t, "the first of those", all[0].GetEventId(), newest)
	req.Filter = "data.ok >"
	expectMention(t, testenv.Refused(t, connect.CodeInvalidArgument, s.Webhooks.PreviewFilter, req).Error(), "filter: ", "column")
}
