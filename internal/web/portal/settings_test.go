package portal_test

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestARefusedFormKeepsWhatWasTypedAndPointsAtTheFault(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.describe("order.paid", "", "")
	blank := f.visitor().Get(f.at("webhooks/new"))
	valid := url.Values{
		"url": {testenv.NewReceiver(t).URL}, "description": {"Orders"}, "events": {"order.paid"}, "other_events": {"user.*"},
		"headers": {"X-A: 1\r\nX-B: 2"}, "filter": {"data.n > 1"}, "rate_limit": {"2.5"}, "max_in_flight": {"4"}, "ordered": {"on"}, "body_format": {"data"},
	}
	for _, c := range []struct{ field, value, noted, want string }{
		{"url", "", "url", "required"},
		{"url", "ftp://example.com", "url", "https"},
		{"description", strings.Repeat("x", 1025), "description", "024"},
		{"other_events", "order sent!", "events", "sent!"},
		{"headers", "X-A: 1\r\nnonsense", "headers", "Line 2"},
		{"headers", "Host: example.com", "headers", "Host"},
		{"filter", "data.n >", "filter", "CEL"},
		{"rate_limit", "fast", "rate_limit", "Must be a number"},
		{"rate_limit", "-1", "rate_limit", "0.0001"},
		{"max_in_flight", "33", "max_in_flight", "32"},
	} {
		typed := maps.Clone(valid)
		typed.Set(c.field, c.value)
		refused := blank.Press("Add webhook", typed).Is(http.StatusUnprocessableEntity)
		if note := refused.Note(c.noted); !strings.Contains(note, c.want) {
			t.Errorf("%s %.20q: the note is %q, want %q in it", c.field, c.value, note, c.want)
		}
		_, kept := refused.Form("Add webhook")
		for name := range typed {
			if !slices.Equal(kept[name], typed[name]) {
				t.Errorf("%s %.20q: %s came back as %q, want %q", c.field, c.value, name, kept[name], typed[name])
			}
		}
	}

	both := blank.Press("Add webhook", url.Values{"url": {"ftp://example.com"}})
	if address, events := both.Note("url"), both.Note("events"); !strings.HasPrefix(address, "Must begin with https") || !strings.Contains(events, "at least one") {
		t.Errorf("the notes are %q and %q, want both faults at once", address, events)
	}

	// Sent twice, as by a double click.
	blank.Press("Add webhook", valid).Is(http.StatusOK, "Webhook added")
	blank.Press("Add webhook", valid).Is(http.StatusOK, "Webhook added")
	hooks := f.webhooks()
	if h := hooks[0]; len(hooks) != 1 || !slices.Equal(h.GetEvents(), []string{"order.paid", "user.*"}) || len(h.GetHeaders()) != 2 ||
		h.GetFilter() != "data.n > 1" || h.GetRateLimit() != 2.5 || h.GetMaxInFlight() != 4 || !h.GetOrdered() || h.GetBodyFormat() != "data" {
		t.Errorf("got the webhooks %v, want one as typed", hooks)
	}
}

func TestSavingChangesOnlyWhatWasEdited(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.describe("order.paid", "", "")
	receiver := testenv.NewReceiver(t)
	hook, _ := f.CreateWebhook("acme", strings.Replace(receiver.URL, "//", "//user:hunter2@", 1), func(req *redialv1.CreateWebhookRequest) {
		req.Description, req.Events = "Two\nlines", []string{"order.paid", "unlisted.*"}
		req.Headers, req.MaxInFlight, req.RateLimit, req.Ordered = map[string]string{"X-Key": "sesame"}, 100, 0.5, true
	})
	before := f.Webhook(hook).String()

	saved := f.visitor().Get(f.at("webhooks/"+hook+"/settings")).Lacks("hunter2").Lacks("sesame").
		Press("Save changes", nil).Is(http.StatusOK, "Changes saved")
	if after := f.Webhook(hook).String(); after != before {
		t.Errorf("the webhook was %s, and is %s", before, after)
	}
	f.Publish("acme", "order.paid", `{}`)
	if header := receiver.WaitFor(1)[0].Header; header.Get("X-Key") != "sesame" || header.Get("Authorization") == "" {
		t.Errorf("got the headers %v, want the hidden values kept", header)
	}

	saved.Press("Save changes", url.Values{"url": {testenv.NewReceiver(t).URL}, "headers": nil, "description": nil, "rate_limit": nil, "ordered": nil}).
		Is(http.StatusOK, "Changes saved")
	if h := f.Webhook(hook); h.GetDescription() != "" || h.GetRateLimit() != 0 || h.GetOrdered() {
		t.Errorf("got %v, want the emptied fields cleared", h)
	}
}

func TestTheSecretIsShownOnRequestAndRotated(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	receiver := testenv.NewReceiver(t)
	hook, old := f.CreateWebhook("acme", receiver.URL)

	page := f.visitor().Get(f.at("webhooks/"+hook+"/secret")).Lacks(old).Follow("Reveal").Is(http.StatusOK, old)
	for range 4 {
		page = page.Press("Rotate secret", nil).Lacks(old)
		page.Is(http.StatusOK, f.secret(hook))
	}
	page.Press("Rotate secret", nil).Is(http.StatusConflict, "At most 5 secrets").
		Press("Rotate secret", url.Values{"overlap": {"0s"}}).Press("Rotate at once", nil).Is(http.StatusOK, "Secret rotated")

	f.Publish("acme", "order.paid", `{}`)
	if request := receiver.WaitFor(1)[0]; request.Verify(old) == nil || request.Verify(f.secret(hook)) != nil {
		t.Error("want the request signed with the new secret alone")
	}
}

func TestDeletingAsksFirst(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	hook, _ := f.CreateWebhook("acme", testenv.NewReceiver(t).URL)

	question := f.visitor().Get(f.at("webhooks/" + hook + "/settings")).Follow("Delete…")
	if len(f.webhooks()) != 1 {
		t.Fatal("the question deleted the webhook")
	}
	question.Press("Delete webhook", nil).Is(http.StatusOK, "Webhook deleted", "No webhooks yet")
}
