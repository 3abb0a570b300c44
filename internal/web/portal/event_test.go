package portal_test

import (
	"net/http"
	"net/url"
	"testing"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
	"github.com/redial-webhooks/redial/internal/testenv/webtest"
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
	b, f := webtest.NewBrowser(t), newFixture(t)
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

	f.visitor(readOnly).Get(f.at("events/"+event)).Is(http.StatusOK, "Filter error").Lacks("Send now")
	b.Open(f.link().GetUrl())
	b.Open(f.at("events/" + event))
	b.Sees("Failing dlv_", "PENDING",
		"Misspelt "+misspelt+" Filter error Its filter failed on this event: no such key: ammount Send now",
		"Resting "+paused+" Paused It was paused, so new events were not queued for it. Resume it to send",
		"Large orders "+filtered+" Filtered out",
		"A deleted webhook "+elsewhere+" Not subscribed It did not subscribe to this type of event. Newer "+newer+" Added later")
	b.Picture("why-not")

	b.Script(`document.querySelector("[aria-label='Send now to Misspelt']").click()`)
	until(t, b, `document.body.innerText.includes("queued for one attempt") && document.body.innerText.includes("DELIVERED")`)
	if got := receiver.Requests(); len(got) != 1 || got[0].URI != "/misspelt" || got[0].Header.Get("webhook-id") != event {
		t.Errorf("got the requests %v, want the event at /misspelt alone", got)
	}
	b.Follow(event)
	b.Sees("Misspelt dlv_", "no such key: ammount Queued later")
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
	v.Get(f.at("events/"+event)).Is(http.StatusOK, "queued for a webhook that has since been deleted", hook).Lacks("not sent")
	v.Get(f.at("events?type=order.paid")).Is(http.StatusOK, "No deliveries kept").Lacks("Not sent")
	v.Get(f.at("events?type=user.created")).Is(http.StatusOK, "Not sent")
}

func TestAWithdrawnEventIsMarkedAndCannotBeSent(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.named("Invoices", testenv.NewReceiver(t).URL, "", "invoice.*")
	event := f.Publish("acme", "order.paid", `{}`)
	earlier := f.visitor().Get(f.at("events/" + event))
	testenv.Call(t, f.Operations.WithdrawEvents, &redialv1.WithdrawEventsRequest{EventIds: []string{event}})

	earlier.Press("Send now", nil).Is(http.StatusConflict, "The sender withdrew or erased this event")
	earlier.Get(f.at("events/"+event)).Is(http.StatusOK, "nothing sends it again").Lacks("Send now").Lacks("replay")
	earlier.Get(f.at("events")).Is(http.StatusOK, "withdrawn")
}

func TestAFilterIsTriedBeforeItIsSavedAndItsErrorsAreShown(t *testing.T) {
	t.Parallel()
	b, f := webtest.NewBrowser(t), newFixture(t)
	hook := f.named("Orders", testenv.NewReceiver(t).URL, "data.ammount > 100", "order.*")
	f.Publish("acme", "user.created", `{}`)
	for _, data := range []string{`{"amount":5}`, `{"amount":500}`, `{"total":1}`} {
		f.Publish("acme", "order.paid", data)
	}

	b.Open(f.link().GetUrl())
	b.Open(f.at("webhooks/" + hook))
	b.Sees("This webhook's filter has an error", "It fails on 3 of 3 recent events", "no such key: ammount")
	b.Picture("filter-error")
	b.Follow("Edit the filter")
	b.Fill("filter", "data.amount > 100")
	b.Follow("Try the filter")
	b.Sees("1 of 3 recent events would be sent", "PASSES", "FILTERED OUT", "ERROR no such key: amount", "not saved yet")
	b.Picture("filter-trial")
	if got := f.Webhook(hook).GetFilter(); got != "data.ammount > 100" {
		t.Errorf("trying saved the filter %q", got)
	}

	b.Fill("filter", "has(data.amount) && data.amount > 100")
	b.PressEnter("url")
	b.Sees("Changes saved")
	f.visitor().Get(f.at("webhooks/" + hook)).Is(http.StatusOK).Lacks("has an error")
}

func TestAFilterIsTriedOnAFormThatIsNotFilledIn(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	const try = "Try the filter on recent events"
	blank := f.visitor().Get(f.at("webhooks/new"))

	blank.Press(try, url.Values{"filter": {"true"}}).Is(http.StatusOK, "no recent events")
	blank.Press(try, url.Values{"filter": {"data.n >"}}).Is(http.StatusUnprocessableEntity, "CEL expression")
	f.Publish("acme", "order.paid", `{"n":2}`)
	blank.Press(try, url.Values{"filter": {"data.n > 1"}, "events": nil}).Is(http.StatusOK, "1 of 1 recent event would be sent").Lacks("is required")
	if hooks := f.webhooks(); len(hooks) > 0 {
		t.Errorf("trying added the webhooks %v", hooks)
	}
}
