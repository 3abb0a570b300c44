package portal_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestACustomerRecoversFromAnOutage(t *testing.T) {
	t.Parallel()
	b, f := newBrowser(t), newFixture(t)
	receiver := testenv.NewTLSReceiver(t)
	f.describe("order.paid", "An order was paid.", `{"order":1}`)
	f.describe("user.created", "Someone signed up.", `{}`)
	f.Publish("acme", "order.paid", `{"before":"the webhook"}`)
	f.pass(time.Second)

	// The link is followed from the operator's own site, which is another host.
	link := f.link()
	dashboard := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!DOCTYPE html><a href="%s">Open the portal</a>`, link.GetUrl())
	}))
	t.Cleanup(dashboard.Close)
	b.open(strings.Replace(dashboard.URL, "127.0.0.1", "localhost", 1))
	b.follow("Open the portal")
	b.sees("Acme Inc", "No webhooks yet")
	for _, entry := range run(b, chromedp.NavigationEntries()).Entries {
		if strings.Contains(entry.URL, link.GetToken()) {
			t.Errorf("the token is in the address %s", entry.URL)
		}
	}

	b.follow("Add webhook")
	b.fill("url", receiver.URL)
	b.fill("description", "Orders")
	b.click("order.paid")
	b.follow("Add webhook")
	hook := f.webhooks()[0].GetId()
	b.sees("Webhook added", f.secret(hook))

	b.follow("Test")
	b.fill("event_type", "order.paid")
	b.follow("Send test")
	b.sees("200 OK")
	if got := receiver.WaitFor(1)[0]; got.Verify(f.secret(hook)) != nil || !bytes.Contains(got.Body, []byte(`{"order":1}`)) {
		t.Errorf("the test's body is %s, want the catalog's example, signed with the secret shown", got.Body)
	}

	receiver.Handle(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "the disk is full", http.StatusInternalServerError)
	})
	lost := []string{f.Publish("acme", "order.paid", `{"order":2}`), f.Publish("acme", "order.paid", `{"order":3}`)}
	f.Settle()
	b.follow("Overview")
	b.sees("DEGRADED", "Deliveries to this webhook are failing", "answered 500 Internal Server Error", "Backlog 2")
	b.follow("last attempt")
	b.sees("Next retry ", "in 1 minute", "the disk is full")

	f.pass(time.Minute)
	b.awaits("The webhook is paused")
	lost = append(lost, f.Publish("acme", "order.paid", `{"order":4}`))
	f.Publish("acme", "user.created", `{}`)
	f.pass(time.Minute)
	b.follow("Webhooks")
	b.sees("PAUSED", "0%")
	b.follow("Orders")
	b.sees("paused because it kept failing", "3 events to recover")

	// The receiver holds its answers, so that the page is seen to follow the replay.
	mended, before := make(chan struct{}), len(receiver.Requests())
	receiver.Handle(func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-mended:
		case <-r.Context().Done():
		}
	})
	b.follow("Resume and recover")
	close(mended)
	b.sees("Webhook resumed", "ACTIVE")
	b.awaits("3 of 3 delivered")
	var recovered []string
	for _, request := range receiver.Requests()[before:] {
		recovered = append(recovered, request.ID)
	}
	if slices.Sort(recovered); !slices.Equal(recovered, lost) {
		t.Errorf("recovered %v, want the failed and the missed events %v", recovered, lost)
	}

	b.follow("Overview")
	b.fill("status", "failed")
	b.follow("Filter")
	b.follow("order.paid")
	b.sees("No attempts are left", "Attempt 2", "Attempt 1")
	shown := evaluate[string](b, `document.getElementById("payload").textContent`)
	b.follow("Resend")
	b.awaits("200 OK")
	if requests := receiver.Requests(); len(requests) != before+4 || string(requests[before+3].Body) != shown {
		t.Errorf("got %d requests, want %d, of which the last has the body shown, %s", len(requests), before+4, shown)
	}
	if strings.Contains(f.Log.String(), link.GetToken()) {
		t.Error("the token is in the log")
	}
}

func TestAReadOnlyLinkShowsHistoryAndOffersNoChanges(t *testing.T) {
	t.Parallel()
	b, f := newBrowser(t), newFixture(t)
	hook, secret := f.CreateWebhook("acme", testenv.NewReceiver(t, http.StatusBadGateway).URL)
	event := f.Publish("acme", "order.paid", `{}`)
	f.Settle()
	b.open(f.link(readOnly).GetUrl())

	look := func(path, phrase string) {
		t.Helper()
		b.open(f.at(path))
		b.sees("READ-ONLY", phrase)
		if n := evaluate[int](b, `document.querySelectorAll("main form[method=post] :is(button, input:not([type=hidden]), textarea, select):enabled").length`); n > 0 || b.has("Add webhook") {
			t.Errorf("%s offers a change", path)
		}
		if strings.Contains(evaluate[string](b, "document.documentElement.outerHTML"), secret) {
			t.Errorf("%s has the secret", path)
		}
	}
	look("webhooks", "DEGRADED")
	look("webhooks/"+hook+"/settings", "Endpoint URL")
	look("webhooks/"+hook+"/secret?reveal", "Your link is read-only")
	look("webhooks/"+hook+"/replays?preview=on", "1 event to replay")
	look("deliveries/"+f.Deliveries(hook)[0].GetId(), "502 Bad Gateway")
	look("events/"+event, "PENDING")
	f.SetStatus(hook, "paused")
	look("webhooks/"+hook, "That needs a link with full access")
}

func TestTimesAreReadAndTypedInTheReadersZone(t *testing.T) {
	t.Parallel()
	b, f := newBrowser(t), newFixture(t)
	f.Clock.Set(f.Clock.Now().Truncate(24 * time.Hour).Add(25 * time.Hour)) // 10:00 in Tokyo.
	early := f.Publish("acme", "order.paid", `{}`)
	f.Clock.Advance(2 * time.Hour)
	late := f.Publish("acme", "order.paid", `{}`)
	b.open(f.link().GetUrl())
	b.follow("Events")
	b.sees("Asia/Tokyo", "10:00:00 AM", early, late)

	// With the keyboard alone: Enter in a field sends its form.
	eleven := f.Clock.Now().Format(time.DateOnly) + "T11:00"
	b.fill("since", eleven)
	b.load(chromedp.SendKeys(chromedp.ID("field-tag"), kb.Enter))
	if text := b.text(); strings.Contains(text, early) || !strings.Contains(text, late) {
		t.Errorf("from 11:00 in Tokyo, want only %s in: %s", late, text)
	}
	if got := b.value("since"); got != eleven {
		t.Errorf("the field now reads %s, want %s", got, eleven)
	}
}
