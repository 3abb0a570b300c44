package console_test

import (
	"net/http"
	"net/url"
	"testing"
	"time"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
	"github.com/redial-webhooks/redial/internal/web"
)

func TestAnOutageIsRetriedAndRecoveredAfterACount(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.addOrganization("initech", "Initech")
	outage := url.Values{"since": {web.Stamp(f.Clock.Now())}}
	_, paused := f.failing("acme", 4)
	_, degraded := f.failing("globex", 2)
	deliberate, _ := f.failing("initech", 1)
	f.SetStatus(deliberate, "paused")
	paused.Answer(http.StatusOK)
	degraded.Answer(http.StatusOK)
	v := f.visitor(testenv.AdminKey)
	v.Get(f.at("webhooks?state=paused")).Is(http.StatusOK, "2 webhooks paused", "by admin", "by a pause rule")

	retry := v.Get(f.at("on-call")).Follow("Retry…")
	retry.Press("Count first", url.Values{"since": outage["since"], "failure_reason": {"dns"}}).Is(http.StatusOK, "0 deliveries to retry").Lacks("Retry now")
	counted := retry.Press("Count first", outage).Is(http.StatusOK, "2 deliveries to retry")
	f.Settle()
	expect(t, "requests after the count", len(degraded.Requests()), 2)
	counted.Press("Retry now", nil).Is(http.StatusOK, "Retrying 2 deliveries")
	f.Settle()
	expect(t, "requests after the retry", len(degraded.Requests()), 4)

	counted = v.Get(f.at("webhooks?state=paused")).Follow("Recover many").Press("Count first", outage).Is(http.StatusOK, "1 webhook to resume, with 4 events to send")
	testenv.Call(t, f.Operations.HoldSending, &redialv1.HoldSendingRequest{OrganizationId: "acme"})
	progress := counted.Press("Recover now", nil).Is(http.StatusOK, "Recovery of 1 webhook", "running", "0 of 4 delivered", "Sending is held for acme")
	v.Get(f.at("on-call")).Follow("Release…").Press("Release now", nil).Is(http.StatusOK, "is released")
	f.Settle()
	v.Get(progress.URL.String()).Is(http.StatusOK, "4 of 4 delivered").Lacks("data-watch")
	expect(t, "the deliberate pause", f.Webhook(deliberate).GetStatus(), "paused")
}

func TestAnEventIsFoundByItsTagAndErasedAfterACount(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	id := testenv.Call(t, f.Events.PublishEvent, &redialv1.PublishEventRequest{OrganizationId: "acme", Type: "user.created", Tags: []string{"user:7"}, Data: `"Zelda"`}).GetEventId()
	v := f.visitor(testenv.AdminKey)

	v.Get(f.at("")).Press("Search", url.Values{"query": {" user:7 "}}).Follow("user.created").Is(http.StatusOK, "Zelda").Follow("Erase…").Is(http.StatusOK, "1 event to erase")
	counted := v.Get(f.at("organization?id=acme")).Follow("Erase some of its events").Press("Count first", url.Values{"tag": {"user:7"}}).Is(http.StatusOK, "1 event to erase")
	v.Get(f.at("on-call/erase?organization_id=acme&tag=user:7&step=confirm")).Is(http.StatusOK, "Count first") // A link confirms nothing.
	v.Get(f.at("events/"+id)).Is(http.StatusOK, "Zelda")
	counted.Press("Erase for good", nil).Is(http.StatusOK, "1 event erased")
	v.Get(f.at("events/"+id)).Is(http.StatusOK, "erased").Lacks("Zelda").Lacks("Erase…")
	v.Get(f.at("search?query=user:7")).Is(http.StatusOK, "Nothing matches")
}

func TestAnOperationsFormSaysWhatIsWrongAndKeepsWhatWasTyped(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	v, now, later := f.visitor(testenv.AdminKey), web.Stamp(f.Clock.Now()), web.Stamp(f.Clock.Now().Add(time.Hour))
	for _, c := range []struct {
		page   string
		typed  url.Values
		status int
		want   string
	}{
		{"hold", url.Values{"organization_id": {"nobody"}}, http.StatusNotFound, "nobody"},
		{"withdraw", nil, http.StatusUnprocessableEntity, "Give a type or a pattern"},
		{"withdraw", url.Values{"type": {"a.b"}}, http.StatusUnprocessableEntity, "Say when it began"},
		{"withdraw", url.Values{"type": {"a.b"}, "event_ids": {"evt_1"}}, http.StatusUnprocessableEntity, "Give either ids"},
		{"retry", url.Values{"since": {later}}, http.StatusUnprocessableEntity, "Must not be in the future"},
		{"recover", url.Values{"since": {later}, "until": {now}}, http.StatusUnprocessableEntity, "Must not be before the start"},
		{"erase", url.Values{"tag": {"user:7"}}, http.StatusUnprocessableEntity, "required"},
	} {
		_, kept := v.Get(f.at("on-call/"+c.page)).Press("Count first", c.typed).Is(c.status, c.want).Form("Count first")
		for _, name := range []string{"organization_id", "type", "event_ids", "tag"} {
			expect(t, c.page+" keeps "+name, kept.Get(name), c.typed.Get(name))
		}
	}
	_, kept := v.Get(f.at("on-call/hold")).Press("Count first", url.Values{"reason": {"Deploy"}}).Press("Change", nil).Form("Count first")
	expect(t, "the reason after going back", kept.Get("reason"), "Deploy")
	v.Get(f.at("on-call/release?step=count")).Is(http.StatusOK, "There is no such hold").Lacks("Release now")
}
