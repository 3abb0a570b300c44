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
	"github.com/redial-webhooks/redial/internal/testenv/webtest"
)

func TestACustomerRecoversFromAnOutage(t *testing.T) {
	t.Parallel()
	b, f := webtest.NewBrowser(t), newFixture(t)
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
	b.Open(strings.Replace(dashboard.URL, "127.0.0.1", "localhost", 1))
	b.Follow("Open the portal")
	b.Sees("Acme Inc", "No webhooks yet")
	for _, entry := range webtest.Run(b, chromedp.NavigationEntries()).Entries {
		if strings.Contains(entry.URL, link.GetToken()) {
			t.Errorf("the token is in the address %s", entry.URL)
		}
	}

	b.Follow("Add webhook")
	b.Fill("url", receiver.URL)
	b.Fill("description", "Orders")
	b.Click("order.paid")
	b.Follow("Add webhook")
	hook := f.webhooks()[0].GetId()
	b.Sees("Webhook added", f.secret(hook))

	b.Follow("Test")
	b.Fill("event_type", "order.paid")
	b.Follow("Send test")
	b.Sees("200 OK")
	if got := receiver.WaitFor(1)[0]; got.Verify(f.secret(hook)) != nil || !bytes.Contains(got.Body, []byte(`{"order":1}`)) {
		t.Errorf("the test's body is %s, want the catalog's example, signed with the secret shown", got.Body)
	}

	receiver.Handle(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "the disk is full", http.StatusInternalServerError)
	})
	lost := []string{f.Publish("acme", "order.paid", `{"order":2}`), f.Publish("acme", "order.paid", `{"order":3}`)}
	f.Settle()
	b.Follow("Overview")
	b.Sees("DEGRADED", "Deliveries to this webhook are failing", "answered 500 Internal Server Error", "Backlog 2")
	b.Follow("last attempt")
	b.Sees("Next retry ", "in 1 minute", "the disk is full")

	f.pass(time.Minute)
	b.Awaits("The webhook is paused")
	lost = append(lost, f.Publish("acme", "order.paid", `{"order":4}`))
	f.Publish("acme", "user.created", `{}`)
	f.pass(time.Minute)
	b.Follow("Webhooks")
	b.Sees("PAUSED", "0%")
	b.Follow("Orders")
	b.Sees("paused because it kept failing", "3 events to recover")

	// The receiver delays its answers, so that the page is seen to follow the replay.
	mended, before := make(chan struct{}), len(receiver.Requests())
	receiver.Handle(func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-mended:
		case <-r.Context().Done():
		}
	})
	b.Follow("Resume and recover")
	close(mended)
	b.Sees("Webhook resumed", "ACTIVE")
	b.Awaits("3 of 3 delivered")
	var recovered []string
	for _, request := range receiver.Requests()[before:] {
		recovered = append(recovered, request.ID)
	}
	slices.Sort(recovered)
	if !slices.Equal(recovered, lost) {
		t.Errorf("recovered %v, want the failed and the missed events %v", recovered, lost)
	}

	b.Follow("Overview")
	b.Fill("status", "failed")
	b.Follow("Filter")
	b.Follow("order.paid")
	b.Sees("No attempts are left", "Attempt 2", "Attempt 1")
	shown := webtest.Evaluate[string](b, `document.getElementById("payload").textContent`)
	b.Follow("Resend")
	b.Awaits("200 OK")
	if requests := receiver.Requests(); len(requests) != before+4 || string(requests[before+3].Body) != shown {
		t.Errorf("got %d requests, want %d, of which the last has the body shown, %s", len(requests), before+4, shown)
	}
	if strings.Contains(f.Log.String(), link.GetToken()) {
		t.Error("the token is in the log")
	}
}

func TestAReadOnlyLinkShowsHistoryAndOffersNoChanges(t *testing.T) {
	t.Parallel()
	b, f := webtest.NewBrowser(t), newFixture(t)
	hook, secret := f.CreateWebhook("acme", testenv.NewReceiver(t, http.StatusBadGateway).URL)
	event := f.Publish("acme", "order.paid", `{}`)
	f.Settle()
	b.Open(f.link(readOnly).GetUrl())

	look := func(path, phrase string) {
		t.Helper()
		b.Open(f.at(path))
		b.Sees("READ-ONLY", phrase)
		if n := webtest.Evaluate[int](b, `document.querySelectorAll("main form[method=post] :is(button, input:not([type=hidden]), textarea, select):enabled").length`); n > 0 || b.Has("Add webhook") {
			t.Errorf("%s offers a change", path)
		}
		if strings.Contains(webtest.Evaluate[string](b, "document.documentElement.outerHTML"), secret) {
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
	b, f := webtest.NewBrowser(t), newFixture(t)
	f.Clock.Set(f.Clock.Now().Truncate(24 * time.Hour).Add(25 * time.Hour)) // 10:00 in Tokyo.
	early := f.Publish("acme", "order.paid", `{}`)
	f.Clock.Advance(2 * time.Hour)
	late := f.Publish("acme", "order.paid", `{}`)
	b.Open(f.link().GetUrl())
	b.Follow("Events")
	b.Sees("Asia/Tokyo", "10:00:00 AM", early, late)

	// With the keyboard alone: Enter in a field sends its form.
	eleven := f.Clock.Now().Format(time.DateOnly) + "T11:00"
	b.Fill("since", eleven)
	b.Load(chromedp.SendKeys(chromedp.ID("field-tag"), kb.Enter))
	if text := b.Text(); strings.Contains(text, early) || !strings.Contains(text, late) {
		t.Errorf("from 11:00 in Tokyo, want only %s in: %s", late, text)
	}
	if got := b.Value("since"); got != eleven {
		t.Errorf("the field now reads %s, want %s", got, eleven)
	}
}
