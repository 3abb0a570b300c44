package e2e

import (
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"slices"
	"strings"
	"testing"

	"buf.build/go/protovalidate"
	"connectrpc.com/connect"
	"github.com/tidwall/gjson"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// receivedTypes returns the type in the body of each request so far.
func (s *scene) receivedTypes() []string {
	s.t.Helper()
	s.Settle()
	return column(s.receiver.Requests(), func(r testenv.Request) string {
		expect(s.t, "the body is JSON", json.Valid(r.Body), true)
		return gjson.GetBytes(r.Body, "type").Str
	})
}

func TestTheAPITheSQLFunctionAndSubscriptionsAgreeOnWhatATypeIs(t *testing.T) {
	t.Parallel()
	app := newScene(t, "once").application()
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.:/[]@+"
	good := map[string]bool{"": false, "é": false, strings.Repeat("a", 255): true, strings.Repeat("a", 256): false}
	for c := rune(1); c < 128; c++ {
		good[fmt.Sprintf("a%cb", c)] = strings.ContainsRune(allowed, c)
	}

	for name, want := range good {
		byAPI := protovalidate.Validate(&redialv1.PublishEventRequest{OrganizationId: "acme", Type: name})
		_, bySQL := app.Exec(t.Context(), "SELECT redial.publish('operator', $1)", name)
		_, asSubscription := webhook.ParseSubscriptions([]string{name})
		if (byAPI == nil) != want || (bySQL == nil) != want || (asSubscription == nil) != want {
			t.Errorf("%q: got the errors %v, %v and %v; want it accepted: %t", name, byAPI, bySQL, asSubscription, want)
		}
	}
}

func TestOtherSendersTypesArePublishedFoundAndDescribed(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	app := s.application()

	for _, name := range testenv.AwkwardTypes {
		s.Publish("acme", name, `{}`)
		app.run(`SELECT redial.publish('acme', '` + name + `')`)
	}
	expectSet(t, "types received", s.receivedTypes(), slices.Repeat(testenv.AwkwardTypes, 2)...)

	for _, name := range testenv.AwkwardTypes {
		events := testenv.Call(t, s.Events.ListEvents, &redialv1.ListEventsRequest{Type: name}).GetEvents()
		expectSet(t, "events", column(events, (*redialv1.Event).GetType), name, name)
		deliveries := testenv.Call(t, s.Webhooks.ListWebhookDeliveries, &redialv1.ListWebhookDeliveriesRequest{WebhookId: s.hook, EventType: name})
		expectSet(t, "deliveries", column(deliveries.GetDeliveries(), (*redialv1.Delivery).GetEventType), name, name)
		attempts := testenv.Call(t, s.Webhooks.ListWebhookAttempts, &redialv1.ListWebhookAttemptsRequest{WebhookId: s.hook, EventType: name})
		expectSet(t, "attempts", column(attempts.GetAttempts(), (*redialv1.Attempt).GetEventType), name, name)
		withdrawn := s.curl(http.StatusOK, "OperationsService/WithdrawEvents",
			fmt.Sprintf(`{"type":%q,"since":"2031-03-01T00:00:00Z","until":"2031-03-05T00:00:00Z"}`, name))
		expect(t, "events withdrawn", withdrawn.field("count"), "2")

		testenv.Call(t, s.Events.PutEventType, &redialv1.PutEventTypeRequest{EventType: &redialv1.EventType{Name: name, Example: `[42]`}})
		testenv.Call(t, s.Webhooks.TestWebhook, &redialv1.TestWebhookRequest{WebhookId: s.hook, EventType: name})
		expectMention(t, string(s.lastRequest().Body), `"type":"`+name+`"`, `"data":[42]`)
		testenv.Call(t, s.Events.DeleteEventType, &redialv1.DeleteEventTypeRequest{Name: name})
	}
}

func TestAPrefixMatchesOnlyItsOwnSeparatorLiveAndInAReplay(t *testing.T) {
	t.Parallel()
	live := newScene(t, "once")
	missed := live.another("acme", "once")
	for _, s := range []*scene{live, missed} {
		s.update(&redialv1.UpdateWebhookRequest{Events: []string{"a:*", "o/*", "x[0].*", "u_@+"}, Filter: new(`type != "a:[skip]"`)})
	}
	missed.pause()
	want := []string{"a:b", "a:b/c", "o/create", "o/", "x[0].y", "u_@+"}

	for _, name := range append([]string{"a", "a.b", "a/b", "A:b", "o:create", "oo/create", "x0.y", "ux@+", "a:[skip]"}, want...) {
		live.Publish("acme", name, `{}`)
	}
	missed.resume()
	missed.replay(&redialv1.CreateWebhookReplayRequest{IncludeMissed: true})

	expectSet(t, "types sent live", live.receivedTypes(), want...)
	expectSet(t, "types replayed", missed.receivedTypes(), want...)
}

func TestOtherSendersOrganizationIDsWorkFromCreationToErasure(t *testing.T) {
	t.Parallel()
	s := newScene(t, "standard")
	app := s.application()

	for _, id := range testenv.AwkwardOrganizationIDs {
		s.CreateOrganization(id)
		own := s.another(id, "standard", http.StatusInternalServerError)
		token := s.curl(http.StatusOK, "OrganizationService/CreateApiKey", fmt.Sprintf(`{"organization_id":%q,"scope":"publish"}`, id)).text("token")
		s.curl(http.StatusOK, "EventService/PublishEvent", `{"type":"by:key","idempotency_key":"k"}`, "Authorization: Bearer "+token)
		if _, err := app.Exec(t.Context(), "SELECT redial.publish($1, 'by:sql')", id); err != nil {
			t.Fatal(err)
		}
		expectSet(t, id+" received", own.receivedTypes(), "by:key", "by:sql")
		events := testenv.Call(t, s.Events.ListEvents, &redialv1.ListEventsRequest{OrganizationId: id}).GetEvents()
		expectSet(t, "owners of events", column(events, (*redialv1.Event).GetOrganizationId), id, id)

		mails := s.SettleMail()
		expectMention(t, mails[len(mails)-1].Text, id)
		expectMention(t, strings.ReplaceAll(mails[len(mails)-1].HTML, "&#43;", "+"), html.EscapeString(id))
		notice := testenv.Call(t, s.Events.ListEvents, &redialv1.ListEventsRequest{OrganizationId: "operator"}).GetEvents()[0]
		expect(t, "the notice's organization", gjson.Get(notice.GetData(), "organization_id").Str, id)

		testenv.Call(t, s.Organizations.DeleteOrganization, &redialv1.DeleteOrganizationRequest{OrganizationId: id})
		testenv.Eventually(t, "the id to be free", func() bool {
			_, err := s.Organizations.CreateOrganization(t.Context(), &redialv1.CreateOrganizationRequest{OrganizationId: id})
			return err == nil
		})
	}
	for _, id := range []string{"", "a b", " a", "a\n", "a\x7f", "é", strings.Repeat("|", 129)} {
		_, err := s.Organizations.CreateOrganization(t.Context(), &redialv1.CreateOrganizationRequest{OrganizationId: id})
		expect(t, fmt.Sprintf("the code for %q", id), connect.CodeOf(err), connect.CodeInvalidArgument)
	}
}
