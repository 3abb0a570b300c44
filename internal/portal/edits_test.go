package portal_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// holds checks a field's value.
func (b *browser) holds(name, want string) {
	b.t.Helper()
	if got := b.value(name); got != want {
		b.t.Errorf("the field %s holds %q, want %q", name, got, want)
	}
}

func TestSettingsLoseNothingThatWasEntered(t *testing.T) {
	t.Parallel()
	b, f := newBrowser(t), newFixture(t)
	f.describe("invoice.paid", "", "")
	first, second := testenv.NewReceiver(t), testenv.NewReceiver(t)
	withPassword := func(address, password string) string { return strings.Replace(address, "//", "//bob:"+password+"@", 1) }
	hook, _ := f.CreateWebhook("acme", withPassword(first.URL, "hunter2"), func(req *redialv1.CreateWebhookRequest) {
		req.Events, req.Headers, req.MaxInFlight, req.BodyFormat = []string{"a"}, map[string]string{"X-Key": "sesame"}, 200, "data"
	})
	b.open(f.link().GetUrl())
	b.open(f.at("webhooks/" + hook + "/settings"))
	b.sees("At most 200")
	b.holds("body_format", "The data alone")

	// Pausing keeps the edits, and so does a change by someone else.
	b.fill("description", "Mine")
	b.fill("max_in_flight", "100")
	b.follow("Pause webhook")
	b.sees("The webhook is paused. Your edits below are not saved yet")
	until(t, b, `location.pathname.endsWith("/settings")`)
	testenv.Call(t, f.Webhooks.UpdateWebhook, &redialv1.UpdateWebhookRequest{WebhookId: hook, Description: new("Theirs"), Filter: new("data.n > 1"), Events: []string{"b"}})
	b.follow("Save changes")
	b.sees("changed after you opened the form", "changed to meanwhile: Theirs")
	b.picture("conflict")
	b.follow("Save changes")
	b.sees("Changes saved", "Receives, if they pass its filter: b", "At most 100")
	if h := f.Webhook(hook); h.GetDescription() != "Mine" || h.GetFilter() != "data.n > 1" || h.GetMaxInFlight() != 100 {
		t.Errorf("got %v, want the changes of both", h)
	}

	for _, c := range [][2]string{{"invoice paid", "“invoice” and “paid” as separate types"}, {"Invoice.Paid", "keep what you typed"}} {
		b.fill("other_events", c[0])
		b.follow("Save changes")
		b.sees("Did you mean invoice.paid?", c[1])
	}
	b.follow("Save changes")
	if got := f.Webhook(hook).GetEvents(); !slices.Equal(got, []string{"Invoice.Paid"}) {
		t.Errorf("got the events %q, want the type that was insisted on", got)
	}

	b.fill("url", withPassword(second.URL, "********"))
	b.follow("Save changes")
	b.sees("The saved password is not sent to a new host", "Saved values are not sent to a new host")
	if h := f.Webhook(hook); h.GetUrl() != withPassword(first.URL, "********") || len(h.GetHeaders()) != 1 {
		t.Errorf("got %v, want it unchanged by the warning", h)
	}
	b.fill("url", withPassword(second.URL, "again"))
	b.fill("headers", "X-Key: again")
	b.follow("Save changes")
	b.sees("Changes saved")
	b.holds("headers", "X-Key: ********")

	b.follow("Replays")
	b.click("Include missed events")
	b.follow("Last hour")
	b.sees("Events that failed or were missed between")
}

func TestACustomerCanLowerButNotRaiseTheOperatorsLimit(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	hook, _ := f.CreateWebhook("acme", testenv.NewReceiver(t).URL, func(req *redialv1.CreateWebhookRequest) { req.MaxInFlight = 200 })
	v, header := newVisitor(t), http.Header{"Authorization": {"Bearer " + f.link().GetToken()}, "Content-Type": {"application/json"}}
	for _, c := range []struct {
		limit string
		want  int
	}{{"201", http.StatusForbidden}, {"200", http.StatusOK}, {"100", http.StatusOK}, {"101", http.StatusForbidden}} {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, f.URL+"/redial.v1.WebhookService/UpdateWebhook",
			strings.NewReader(`{"webhook_id":"`+hook+`","max_in_flight":`+c.limit+`}`))
		v.must(err)
		req.Header = header
		res, err := v.client.Do(req)
		v.must(err)
		res.Body.Close()
		if res.StatusCode != c.want {
			t.Errorf("setting %s has the status %d, want %d", c.limit, res.StatusCode, c.want)
		}
	}
}

func TestAWebhooksPagesLeaveNothingToGuess(t *testing.T) {
	t.Parallel()
	b, f := newBrowser(t), newFixture(t)
	receiver := testenv.NewReceiver(t)
	hook, secret := f.CreateWebhook("acme", receiver.URL+"/"+strings.Repeat("segment/", 12)+"eu", func(req *redialv1.CreateWebhookRequest) { req.Filter = "true" })
	receiver.Answer(http.StatusBadGateway)
	testenv.Call(t, f.Events.PublishEvent, &redialv1.PublishEventRequest{
		OrganizationId: "acme", Type: "order.paid", Data: "{}", Tags: []string{"customer:" + strings.Repeat("0", 50) + "1", "order:1042"},
	})
	f.Settle()

	b.open(f.link().GetUrl())
	b.sees("Receives the events that pass its filter")
	for _, path := range []string{"webhooks", "events"} {
		b.open(f.at(path))
		for _, width := range []int64{360, 1200} {
			run(b, chromedp.EmulateViewport(width, 900))
			if cut := evaluate[[]string](b, `[...document.querySelectorAll(".rows a")].filter(e => e.scrollWidth > e.clientWidth).map(e => e.textContent)`); len(cut) > 0 {
				t.Errorf("%s at %d pixels clips %q", path, width, cut)
			}
		}
		b.picture("long-" + path)
	}

	b.open(f.at("webhooks/" + hook))
	b.sees("Failed attempts 1", "(in 1 minute) that delivery is tried again", "502 Bad Gateway Next retry in 1 minute")
	b.picture("retrying")
	b.fill("status", "failed")
	b.follow("Filter")
	b.follow("See the pending deliveries")
	b.sees("order.paid")

	b.follow("Test")
	if text := evaluate[string](b, `(form => {
		form.dispatchEvent(new Event("submit", {bubbles: true}));
		return form.innerText;
	})(document.querySelector("main form"))`); !strings.Contains(text, "Waiting for your endpoint") {
		t.Errorf("a form that is being sent says: %s", text)
	}
	b.follow("Test")
	b.follow("Send test")
	sent := len(receiver.Requests())
	run(b, chromedp.Reload())
	if got := len(receiver.Requests()); got != sent || strings.Contains(b.text(), "Waiting for") {
		t.Errorf("after a reload there are %d requests, want %d, and the page says: %s", got, sent, b.text())
	}

	b.follow("Secret")
	b.fill("overlap", "0s")
	b.follow("Rotate secret")
	b.picture("revoke")
	b.follow("Keep the secret")
	if f.secret(hook) != secret {
		t.Error("the question rotated the secret")
	}
	b.fill("overlap", "1h")
	b.follow("Rotate secret")
	b.sees("(in 1 hour) an old secret also signs")
	b.picture("overlap")
	f.Clock.Advance(time.Hour)
	b.follow("Secret")
	b.sees("No old secret signs")
}

// picture photographs the page, narrow and wide, if screenshots were asked for.
func (b *browser) picture(name string) {
	b.t.Helper()
	if *screenshots == "" {
		return
	}
	run(b, chromedp.EmulateViewport(360, 700))
	b.photograph(*screenshots + "/" + name + "-360")
	run(b, chromedp.EmulateViewport(1200, 900))
	b.photograph(*screenshots + "/" + name + "-1200")
}
