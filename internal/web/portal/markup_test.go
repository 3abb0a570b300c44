package portal_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/app"
	"github.com/redial-webhooks/redial/internal/testenv"
	"github.com/redial-webhooks/redial/internal/testenv/webtest"
)

// markup would leave an element behind from within text, an attribute or a raw-text element.
func markup(field string) string {
	return `'"></textarea></title></script><x-` + field + `><img src=x onerror=alert(1)>`
}

func TestWhatUsersAndReceiversWriteStaysText(t *testing.T) {
	t.Parallel()
	b := webtest.NewBrowser(t)
	f := newFixture(t, func(c *app.Config) { c.Brand.Name = markup("brand") })
	receiver := testenv.NewReceiver(t)
	receiver.Handle(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		w.Header().Set("X-Note", markup("header"))
		w.WriteHeader(http.StatusBadGateway)
		fmt.Fprint(w, markup("body"))
	})
	quoted := func(field string) string { return fmt.Sprintf("%q", markup(field)) }
	testenv.Call(t, f.Organizations.UpdateOrganization, &redialv1.UpdateOrganizationRequest{OrganizationId: "acme", Name: new(markup("organization"))})
	f.describe("order.paid", markup("meaning"), quoted("example"))

	// check looks for a sign of each field on the page, and for an element that any made.
	check := func(fields ...string) {
		t.Helper()
		where := webtest.Run(b, chromedp.Location())
		if made := webtest.Evaluate[[]string](b, `[...document.querySelectorAll("*")].filter(e => e.localName.startsWith("x-") || e.hasAttribute("onerror")).map(e => e.outerHTML)`); len(made) > 0 {
			t.Errorf("%s has the elements %q", where, made)
		}
		text := webtest.Evaluate[string](b, `document.body.textContent + [...document.querySelectorAll("input")].map(e => e.value)`)
		for _, field := range append(fields, "brand", "organization") {
			if !strings.Contains(text, "<x-"+field+">") {
				t.Errorf("%s does not show the %s as text", where, field)
			}
		}
	}

	b.Open(f.link().GetUrl())
	b.Follow("Add webhook")
	b.Click("Advanced settings")
	typed := []string{"url", "description", "other_events", "headers", "filter", "rate_limit", "max_in_flight"}
	for _, name := range typed {
		b.Fill(name, markup(name))
	}
	b.Follow("Add webhook")
	check(append(typed, "meaning")...)

	hook, _ := f.CreateWebhook("acme", receiver.URL+"/'"+markup("path")+"?q="+markup("query"), func(req *redialv1.CreateWebhookRequest) {
		req.Description, req.Filter = markup("description"), "type != "+quoted("filter")
	})
	event := testenv.Call(t, f.Events.PublishEvent, &redialv1.PublishEventRequest{
		OrganizationId: "acme", Type: "order.paid", Data: quoted("data"), Tags: []string{markup("tag")}, OrderingKey: markup("key"),
	}).GetEventId()
	f.Settle()

	search := func(name string) string { return "?" + url.Values{name: {markup("search")}}.Encode() }
	for path, fields := range map[string][]string{
		"webhooks":         {"description"},
		"webhooks/" + hook: {"description"},
		"webhooks/" + hook + search("event_type"):     {"search"},
		"webhooks/" + hook + search("done"):           {},
		"webhooks/" + hook + "/settings":              {"description", "filter", "meaning"},
		"webhooks/" + hook + "/replays":               {"description"},
		"webhooks/" + hook + "/secret":                {"description"},
		"webhooks/" + hook + "/delete":                {"description"},
		"webhooks/" + url.PathEscape(markup("id")):    {},
		"deliveries/" + f.Deliveries(hook)[0].GetId(): {"description", "header", "body", "data"},
		"events" + search("event_id"):                 {"search"},
		"events" + search("tag"):                      {"search"},
		"events":                                      {"tag"},
		"events/" + event:                             {"tag", "key", "data", "description"},
		"catalog":                                     {"meaning", "example"},
	} {
		b.Open(f.at(path))
		check(fields...)
	}

	b.Open(f.at("webhooks/" + hook + "/test"))
	b.Fill("data", quoted("data"))
	b.Follow("Send test")
	check("data", "header", "body")

	// A receiver that does not speak HTTP gets its words into the error.
	receiver.Handle(func(w http.ResponseWriter, _ *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			fmt.Fprint(conn, "<x-error>\r\n\r\n")
			conn.Close()
		}
	})
	b.Follow("Send test")
	b.Sees("Connection failed")
	check("error")
}
