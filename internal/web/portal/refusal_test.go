package portal_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/redial-webhooks/redial/internal/app"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// lines returns a text with a line for each number below n.
func lines(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format+"\n", i)
	}
	return text.String()
}

func TestRefusalsAreInTheCustomersWords(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	blank := f.visitor().Get(f.at("webhooks/new"))
	address := testenv.NewReceiver(t).URL
	for _, c := range []struct{ field, value, noted, want string }{
		{"headers", lines(21, "X-%d: 1"), "headers", "At most 20 are allowed; remove some"},
		{"headers", "X-A: " + strings.Repeat("a", 9000), "headers", "Together they come to"},
		{"headers", "Authorization: Bearer ********", "headers", `"Authorization" `},
		{"other_events", lines(101, "type%d"), "events", "At most 100 are allowed; remove some"},
		{"description", "a\x00b", "description", "This contains an invisible NUL character"},
		{"filter", strings.Repeat("x", 4097), "filter", "Must be at most 4096 characters"},
		{"rate_limit", "-1", "rate_limit", "Must be empty for no limit, or from 0.0001 to 1000000"},
		{"body_format", "xml", "body_format", "Choose one of those that are listed"},
	} {
		typed := url.Values{"url": {address}, "events": {"a"}, c.field: {c.value}}
		if note := blank.Press("Add webhook", typed).Is(http.StatusUnprocessableEntity).Note(c.noted); !strings.HasPrefix(note, c.want) {
			t.Errorf("%s %.20q: the note is %q, want it to begin with %q", c.field, c.value, note, c.want)
		}
	}
}

func TestARefusedAddressNamesNoSettingOfTheOperators(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(c *app.Config) { c.AllowNetworks = nil })
	blank := f.visitor().Get(f.at("webhooks/new"))
	for address, want := range map[string]string{
		testenv.NewTLSReceiver(t).URL: "127.0.0.1 is not a public address",
		"http://hooks.example":        "Use https, since plain http is not allowed",
	} {
		blank.Press("Add webhook", url.Values{"url": {address}}).Is(http.StatusUnprocessableEntity, want).Lacks("REDIAL_")
	}
}

func TestABadPageOrSearchDoesNotReadAsAnEmptyList(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	hook, _ := f.CreateWebhook("acme", testenv.NewReceiver(t).URL)
	v := f.visitor()
	for _, list := range []string{"events", "webhooks", "webhooks/" + hook, "webhooks/" + hook + "/replays"} {
		v.Get(f.at(list+"?page=nonsense")).Is(http.StatusBadRequest, "This list has no such page").Lacks("page_token").Lacks(" yet<")
	}
	v.Get(f.at("events?since=soon")).Is(http.StatusUnprocessableEntity, "The events were not searched")
	v.Get(f.at("webhooks?status=asleep")).Is(http.StatusBadRequest, "Choose one of those that are listed")
}
