package portal_test

import (
	"net/http"
	"net/url"
	"testing"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// named gives acme a webhook with a name, a filter and subscriptions.
func (f *fixture) named(name, url, filter string, events ...string) string {
	f.t.Helper()
	id, _ := f.CreateWebhook("acme", url, func(req *redialv1.CreateWebhookRequest) {
		req.Description, req.Filter, req.Events = name, filter, events
	})
	return id
}

func TestAnEventSaysWhyEachWebhookDidNotGetItAndCanBeSentNow(t *testing.T) {
	t.Parallel()
	b, f := newBrowser(t), newFixture(t)
	receiver := testenv.NewReceiver(t)
	f.named("Failing", testenv.NewReceiver(t, http.StatusBadGateway).URL, "", "*")
	elsewhere := f.named("Invoices", receiver.URL, "", "invoice.*")
	filtered := f.named("Large orders", receiver.URL, "data.amount > 100", "order.*")
	paused := f.named("Resting", receiver.URL, "", "*")
	misspelt := f.named("Misspelt", receiver.URL+"/misspelt", "data.ammount > 1", "*")
	f.SetStatus(paused, "paused")
	event := f.Publish("acme", "order.paid", `{"amount":5}`)
	f.Settle()
	testenv.Call(t, f.Webhooks.DeleteWebhook, &redialv1.DeleteWebhookRequest{WebhookId: elsewhere})
	testenv.Call(t, f.Webhooks.UpdateWebhook, &redialv1.UpdateWebhookRequest{WebhookId: filtered, Filter: new("")})
	newer := f.named("Newer", receiver.URL, "", "*")

	f.visitor(readOnly).get(f.at("events/"+event)).is(http.StatusOK, "Filter error").lacks("Send now")
	b.open(f.link().GetUrl())
	b.open(f.at("events/" + event))
	b.sees("Failing dlv_", "PENDING",
		"Misspelt "+misspelt+" Filter error Its filter failed on this event: no such key: ammount Send now",
		"Resting "+paused+" Paused It was paused, so new events were not queued for it. Resume it to send",
		"Large orders "+filtered+" Filtered out",
		"A deleted webhook "+elsewhere+" Not subscribed It did not subscribe to this type of event. Newer "+newer+" Added later")
	b.picture("why-not")

	b.script(`document.querySelector("[aria-label='Send now to Misspelt']").click()`)
	until(t, b, `document.body.innerText.includes("queued for one attempt") && document.body.innerText.includes("DELIVERED")`)
	if got := receiver.Requests(); len(got) != 1 || got[0].URI != "/misspelt" || got[0].Header.Get("webhook-id") != event {
		t.Errorf("got the requests %v, want the event at /misspelt alone", got)
	}
	b.follow(event)
	b.sees("Misspelt dlv_", "no such key: ammount Queued later")
}

func TestAnEventWhoseWebhookIsDeletedDoesNotReadAsUnsent(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	hook := f.named("Orders", testenv.NewReceiver(t).URL, "", "order.*")
	event := f.Publish("acme", "order.paid", `{}`)
	f.Publish("acme", "user.created", `{}`)
	f.Settle()
	testenv.Call(t, f.Webhooks.DeleteWebhook, &redialv1.DeleteWebhookRequest{WebhookId: hook})

	v := f.visitor()
	v.get(f.at("events/"+event)).is(http.StatusOK, "queued for a webhook that has since been deleted", hook).lacks("not sent")
	v.get(f.at("events?type=order.paid")).is(http.StatusOK, "No deliveries kept").lacks("Not sent")
	v.get(f.at("events?type=user.created")).is(http.StatusOK, "Not sent")
}

func TestAWithdrawnEventIsMarkedAndCannotBeSent(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.named("Invoices", testenv.NewReceiver(t).URL, "", "invoice.*")
	event := f.Publish("acme", "order.paid", `{}`)
	earlier := f.visitor().get(f.at("events/" + event))
	testenv.Call(t, f.Operations.WithdrawEvents, &redialv1.WithdrawEventsRequest{EventIds: []string{event}})

	earlier.press("Send now", nil).is(http.StatusConflict, "The sender withdrew this event")
	earlier.get(f.at("events/"+event)).is(http.StatusOK, "nothing sends it again").lacks("Send now").lacks("replay")
	earlier.get(f.at("events")).is(http.StatusOK, "withdrawn")
}

func TestAFilterIsTriedBeforeItIsSavedAndItsErrorsAreShown(t *testing.T) {
	t.Parallel()
	b, f := newBrowser(t), newFixture(t)
	hook := f.named("Orders", testenv.NewReceiver(t).URL, "data.ammount > 100", "order.*")
	f.Publish("acme", "user.created", `{}`)
	for _, data := range []string{`{"amount":5}`, `{"amount":500}`, `{"total":1}`} {
		f.Publish("acme", "order.paid", data)
	}

	b.open(f.link().GetUrl())
	b.open(f.at("webhooks/" + hook))
	b.sees("This webhook's filter has an error", "It fails on 3 of 3 recent events", "no such key: ammount")
	b.picture("filter-error")
	b.follow("Edit the filter")
	b.fill("filter", "data.amount > 100")
	b.follow("Try the filter")
	b.sees("1 of 3 recent events would be sent", "PASSES", "FILTERED OUT", "ERROR no such key: amount", "not saved yet")
	b.picture("filter-trial")
	if got := f.Webhook(hook).GetFilter(); got != "data.ammount > 100" {
		t.Errorf("trying saved the filter %q", got)
	}

	b.fill("filter", "has(data.amount) && data.amount > 100")
	b.pressEnter("url")
	b.sees("Changes saved")
	f.visitor().get(f.at("webhooks/" + hook)).is(http.StatusOK).lacks("has an error")
}

func TestAFilterIsTriedOnAFormThatIsNotFilledIn(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	const try = "Try the filter on recent events"
	blank := f.visitor().get(f.at("webhooks/new"))

	blank.press(try, url.Values{"filter": {"true"}}).is(http.StatusOK, "no recent events")
	blank.press(try, url.Values{"filter": {"data.n >"}}).is(http.StatusUnprocessableEntity, "CEL expression")
	f.Publish("acme", "order.paid", `{"n":2}`)
	blank.press(try, url.Values{"filter": {"data.n > 1"}, "events": nil}).is(http.StatusOK, "1 of 1 recent event would be sent").lacks("is required")
	if hooks := f.webhooks(); len(hooks) > 0 {
		t.Errorf("trying added the webhooks %v", hooks)
	}
}
