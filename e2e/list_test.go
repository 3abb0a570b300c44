package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestListsRunNewestFirstAndNeitherSkipNorRepeatWhileRowsAreAdded(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	ofWebhook := `"webhook_id":"` + s.hook + `",`
	names := 1000 // They count down, so that their order is not the alphabet's.
	nextName := func() string { names--; return fmt.Sprint("n", names) }

	for _, list := range []struct {
		method, filter, keys string
		add                  func() string
	}{
		{"EventService/ListEvents", "", "events.#.id", s.publish},
		{"WebhookService/ListWebhookDeliveries", ofWebhook, "deliveries.#.eventId", s.publish},
		{"WebhookService/ListWebhookAttempts", ofWebhook, "attempts.#.eventId", s.publish},
		{"WebhookService/ListWebhooks", "", "webhooks.#.id", func() string { return s.another("acme", "once").hook }},
		{"WebhookService/ListWebhookReplays", ofWebhook, "replays.#.requestId", func() string {
			name := nextName()
			s.startReplay(&redialv1.CreateWebhookReplayRequest{RequestId: name})
			return name
		}},
		{"OrganizationService/ListOrganizations", "", "organizations.#.id", func() string { name := nextName(); s.CreateOrganization(name); return name }},
		{"PolicyService/ListPolicies", "", "policies.#.name", func() string { name := nextName(); s.PutPolicy(name); return name }},
	} {
		page := func(size int, token string) ([]string, string) {
			answer := s.curl(http.StatusOK, list.method, fmt.Sprintf(`{%s"page_size":%d,"page_token":%q}`, list.filter, size, token))
			return column(gjson.Get(answer.body, list.keys).Array(), gjson.Result.String), answer.text("nextPageToken")
		}
		want, _ := page(1000, "")
		for range 5 {
			s.advance(instant)
			want = slices.Insert(want, 0, list.add())
		}

		got, token := page(3, "")
		for token != "" {
			s.advance(instant)
			list.add()
			var rows []string
			rows, token = page(3, token)
			got = append(got, rows...)
		}

		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", list.method, got, want)
		}
		for field, value := range map[string]string{"page_token": `"bm9uc2Vuc2U"`, "page_size": "1001"} {
			expectMention(t, s.curl(http.StatusBadRequest, list.method, fmt.Sprintf(`{%s%q:%s}`, list.filter, field, value)).text("message"), field)
		}
	}
}

func TestAPageHoldsFiftyRowsByDefaultAndAtMost4MiB(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.pause()
	s.publishMany(50)

	full := testenv.Call(t, s.Events.ListEvents, &redialv1.ListEventsRequest{})
	expect(t, "the token of a full last page", full.GetNextPageToken(), "")
	s.publish()
	expect(t, "rows", len(testenv.Call(t, s.Events.ListEvents, &redialv1.ListEventsRequest{}).GetEvents()), 50)

	for range 5 {
		s.Publish("acme", "large", `"`+strings.Repeat("x", 1<<20-2)+`"`)
	}
	first := testenv.Call(t, s.Events.ListEvents, &redialv1.ListEventsRequest{PageSize: 1000})
	second := testenv.Call(t, s.Events.ListEvents, &redialv1.ListEventsRequest{PageSize: 1000, PageToken: first.GetNextPageToken()})
	expect(t, "the page is within 4 MiB", proto.Size(first) <= 4<<20, true)
	expect(t, "rows of the two pages", [2]int{len(first.GetEvents()), len(second.GetEvents())}, [2]int{3, 53})
}

func TestListsCanBeFiltered(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once", http.StatusInternalServerError, http.StatusOK, http.StatusInternalServerError)
	s.CreateOrganization("globex")
	stranger := s.another("globex", "once")
	var events []string
	for i, eventType := range []string{"order.paid", "order.paid", "user.created"} {
		s.advanceTo(opening.Add(time.Duration(i) * instant))
		events = append(events, testenv.Call(t, s.Events.PublishEvent, &redialv1.PublishEventRequest{
			OrganizationId: "acme", Type: eventType, Tags: []string{"all", fmt.Sprint("n:", i)}, IdempotencyKey: fmt.Sprint("k", i),
			Timestamp: timestamppb.New(opening.Add(-oneDay)),
		}).GetEventId())
		s.Settle()
	}
	foreign := s.Publish("globex", "order.paid", `{}`)
	middle := opening.Add(instant).Format(time.RFC3339Nano)
	expectListed := func(method, keys, filter string, want ...string) {
		t.Helper()
		rows := gjson.Get(s.curl(http.StatusOK, method, "{"+filter+"}").body, keys).Array()
		expectSet(t, method+" "+filter, column(rows, gjson.Result.String), want...)
	}

	for filter, want := range map[string][]string{
		`"status":"failed"`:                             {events[0], events[2]},
		`"event_type":"order.paid"`:                     events[:2],
		`"event_id":"` + events[1] + `"`:                events[1:2],
		`"since":"` + middle + `"`:                      events[1:],
		`"until":"` + middle + `"`:                      events[:2],
		`"status":"failed","event_type":"user.created"`: events[2:],
	} {
		filter += `,"webhook_id":"` + s.hook + `"`
		expectListed("WebhookService/ListWebhookAttempts", "attempts.#.eventId", filter, want...)
		expectListed("WebhookService/ListWebhookDeliveries", "deliveries.#.eventId", filter, want...)
	}
	expectListed("WebhookService/ListWebhookAttempts", "attempts.#.eventId", fmt.Sprintf(`"webhook_id":%q,"delivery_id":%q`, s.hook, s.latest().GetId()), events[2])
	for filter, want := range map[string][]string{
		`"organization_id":"globex"`: {foreign},
		`"type":"order.paid"`:        {events[0], events[1], foreign},
		`"tag":"n:1"`:                events[1:2],
		`"idempotency_key":"k2"`:     events[2:],
		`"tag":"all","since":"` + middle + `","until":"` + middle + `"`: events[1:2],
	} {
		expectListed("EventService/ListEvents", "events.#.id", filter, want...)
	}
	expectListed("WebhookService/ListWebhooks", "webhooks.#.id", `"status":"degraded"`, s.hook)
	expectListed("WebhookService/ListWebhooks", "webhooks.#.id", `"organization_id":"globex"`, stranger.hook)
	testenv.Refused(t, connect.CodeNotFound, s.Webhooks.ListWebhooks, &redialv1.ListWebhooksRequest{OrganizationId: "glbex"})
}
