package portal_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestDeliveriesAreFilteredAndPaged(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	hook, _ := f.CreateWebhook("acme", testenv.NewReceiver(t, http.StatusBadGateway, http.StatusOK).URL)
	waiting := f.Publish("acme", "user.created", `{}`)
	f.pass(time.Second)
	since := f.Clock.Now().Format(time.RFC3339Nano)
	oldest := f.Publish("acme", "order.paid", `{}`)
	for range 25 {
		f.Publish("acme", "order.paid", `{}`)
	}
	f.Settle()
	page := f.visitor().get(f.at("webhooks/"+hook)).is(http.StatusOK, "96.2%")

	page.follow("Older").is(http.StatusOK, oldest, waiting).follow("Newest").lacks(oldest)
	page.press("Filter", url.Values{"status": {"pending"}}).is(http.StatusOK, waiting).lacks("order.paid")
	page.press("Filter", url.Values{"event_type": {" order.paid "}}).follow("Older").is(http.StatusOK, oldest).lacks(waiting)
	page.press("Filter", url.Values{"since": {since}}).follow("Older").is(http.StatusOK, oldest).lacks(waiting)
	page.press("Filter", url.Values{"status": {"cancelled"}}).is(http.StatusOK, "No deliveries match")
	page.press("Filter", url.Values{"until": {"yesterday"}}).is(http.StatusUnprocessableEntity, "Must be a date and a time")
	page.get(f.at("webhooks/" + hook + "?page=nonsense")).is(http.StatusBadRequest).follow("Newest").is(http.StatusOK)
}

func TestEventsAreFoundByIDTagOrType(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.CreateWebhook("acme", testenv.NewReceiver(t).URL, func(req *redialv1.CreateWebhookRequest) { req.Events = []string{"order.*"} })
	order := testenv.Call(t, f.Events.PublishEvent, &redialv1.PublishEventRequest{OrganizationId: "acme", Type: "order.paid", Tags: []string{"order:1&2"}}).GetEventId()
	user := f.Publish("acme", "user.created", `{}`)
	f.Settle()
	page := f.visitor().get(f.at("events")).is(http.StatusOK, order, user)

	page.follow("order:1&2").is(http.StatusOK, order, "1 delivered").lacks(user)
	page.press("Search", url.Values{"event_id": {" " + order + "\n"}}).is(http.StatusOK, order).lacks(user)
	page.press("Search", url.Values{"event_id": {"1042"}}).is(http.StatusUnprocessableEntity, "Must be evt_")
	page.press("Search", url.Values{"tag": {"none"}}).is(http.StatusOK, "No events match")
	page.press("Search", url.Values{"type": {"user.created"}}).is(http.StatusOK, user, "Not sent").lacks(order).
		follow("user.created").is(http.StatusOK, "It was not sent to any webhook")
}

func TestAnEventsDeliveriesAreToldApartByTheirIDs(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	hook, _ := f.CreateWebhook("acme", testenv.NewReceiver(t).URL)
	event := f.Publish("acme", "order.paid", `{}`)
	f.Settle()
	first := f.Deliveries(hook)[0].GetId()

	f.visitor().get(f.at("deliveries/"+first)).press("Resend", nil).is(http.StatusOK, "Other deliveries", first).
		follow(event).is(http.StatusOK, first)
}

func TestThePayloadDownloadsAsItWasSent(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	receiver := testenv.NewReceiver(t)
	hook, _ := f.CreateWebhook("acme", receiver.URL)
	f.Publish("acme", "order.paid", "{\r\n\t\"n\": 1.10, \"n\": \"<&>\\u0000\"}")
	sent := receiver.WaitFor(1)[0].Body

	file := f.visitor().get(f.at("deliveries/" + f.Deliveries(hook)[0].GetId())).follow("Download")
	if file.body != string(sent) || !strings.HasPrefix(file.header.Get("Content-Disposition"), "attachment") {
		t.Errorf("got %q with the headers %v, want %q as an attachment", file.body, file.header, sent)
	}
}
