package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

const (
	totalSchema  = `{"required":["total"],"properties":{"total":{"type":"number"}}}`
	totalProblem = "data.total: must be a number, not a string"
)

func (s *scene) putType(t *redialv1.EventType) {
	s.t.Helper()
	testenv.Call(s.t, s.Events.PutEventType, &redialv1.PutEventTypeRequest{EventType: t})
}

func (s *scene) validate(mode string) {
	s.t.Helper()
	testenv.Call(s.t, s.Organizations.UpdateDefaults, &redialv1.UpdateDefaultsRequest{Validation: &mode})
}

func (s *scene) problemCounts() []string {
	s.t.Helper()
	problems := testenv.Call(s.t, s.Events.ListEventProblems, &redialv1.ListEventProblemsRequest{}).GetProblems()
	return column(problems, func(p *redialv1.EventProblem) string { return fmt.Sprint(p.GetType(), " ", p.GetCount()) })
}

func TestATypeIsCheckedWhenSavedAndHiddenFromCustomers(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	for entry, want := range map[*redialv1.EventType]string{
		{Name: "a.b", Schema: `{"$ref":"other.json"}`}:               "event_type.schema: refers to",
		{Name: "a.b", Schema: totalSchema, Example: `{"total":"1"}`}: "event_type.example: does not fit the schema: " + totalProblem,
	} {
		err := testenv.Refused(t, connect.CodeInvalidArgument, s.Events.PutEventType, &redialv1.PutEventTypeRequest{EventType: entry})
		expectMention(t, err.Error(), want)
	}
	s.putType(&redialv1.EventType{Name: "a.shown", Schema: totalSchema, Deprecated: true})
	s.curl(http.StatusOK, "EventService/PutEventType", `{"eventType":{"name":"a.hidden","schema":`+totalSchema+`,"hidden":true,"example":{"total":4711}}}`)

	for api, want := range map[*testenv.API]string{s.API: "a.hidden a.shown", s.As(s.portalToken(false)): "a.shown"} {
		types := testenv.Call(t, api.Events.ListEventTypes, &redialv1.ListEventTypesRequest{}).GetEventTypes()
		expect(t, "the types", strings.Join(column(types, (*redialv1.EventType).GetName), " "), want)
		expect(t, "the newest one's schema", types[0].GetSchema(), totalSchema)
		testenv.Call(t, api.Webhooks.TestWebhook, &redialv1.TestWebhookRequest{WebhookId: s.hook, EventType: "a.hidden"})
		preview := testenv.Call(t, api.Webhooks.PreviewTransform, &redialv1.PreviewTransformRequest{Transform: "data", EventType: "a.hidden"})
		for _, body := range []string{string(s.lastRequest().Body), preview.GetBody()} {
			expect(t, "whether the hidden example is in "+body, strings.Contains(body, "4711"), api == s.API)
		}
	}
}

func TestEventsAreCheckedByTheRulesOfTheMoment(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, withMetrics)
	env.CreateOrganization("acme")
	s := (&scene{Env: env, t: t}).another("acme", "once")
	editor := &scene{Env: new(*s.Env), t: t}
	editor.API = s.AddNode().API
	event := func(eventType, data, key string) *redialv1.PublishEventRequest {
		return &redialv1.PublishEventRequest{OrganizationId: "acme", Type: eventType, Data: data, IdempotencyKey: key}
	}
	bad, good := event("a.b", `{"total":"1"}`, ""), event("a.b", `{"total":1}`, "taken back")
	problemOf := func(req *redialv1.PublishEventRequest) string {
		res := testenv.Call(t, s.Events.PublishEvent, req)
		expect(t, "deliveries", res.GetDeliveryCount(), 1)
		return res.GetProblem()
	}
	editor.putType(&redialv1.EventType{Name: "a.b"})
	expect(t, "the problem with no schema", problemOf(bad), "")

	editor.putType(&redialv1.EventType{Name: "a.b", Schema: totalSchema})
	keyed := event("a.b", bad.GetData(), "known")
	warned := testenv.Call(t, s.Events.PublishEvent, keyed)
	expect(t, "the problem under warn", warned.GetProblem(), totalProblem)
	expect(t, "the stored problem", expectSkips(t, s.API, warned.GetEventId()).GetEvent().GetProblem(), totalProblem)
	expect(t, "the problem of an unknown type under warn", problemOf(event("a.c", "", "")), "")

	editor.validate("enforce")
	err := testenv.Refused(t, connect.CodeInvalidArgument, s.Events.PublishEvents, &redialv1.PublishEventsRequest{Events: []*redialv1.PublishEventRequest{good, bad}})
	expectReason(t, err, "EventInvalid")
	expectMention(t, err.Error(), "events[1]."+totalProblem)
	expect(t, "whether the refused batch stored its first event", testenv.Call(t, s.Events.PublishEvent, good).GetDuplicate(), false)
	err = testenv.Refused(t, connect.CodeInvalidArgument, s.Events.PublishEvent, event("a.c", "", ""))
	expectReason(t, err, "EventInvalid")
	expectMention(t, err.Error(), "a.c is not in the catalog")
	expect(t, "the event of a known key", testenv.Call(t, s.Events.PublishEvent, keyed).GetEventId(), warned.GetEventId())

	editor.putType(&redialv1.EventType{Name: "a.c"})
	expect(t, "the problem of a type that has just been added", problemOf(event("a.c", "", "")), "")
	testenv.Call(t, editor.Events.DeleteEventType, &redialv1.DeleteEventTypeRequest{Name: "a.c"})
	testenv.Refused(t, connect.CodeInvalidArgument, s.Events.PublishEvent, event("a.c", "", ""))
	editor.validate("off")
	expect(t, "the problem with checks off", problemOf(bad), "")

	expectSet(t, "the types with problems", s.problemCounts(), "a.b 2", "a.c 2")
	awaitSamples(t, s.Node.MetricsURL, `redial_event_problems_total{outcome="sent"} 1`, `redial_event_problems_total{outcome="refused"} 3`)

	// The erasure is on another node than the one that has yet to save the problem.
	editor.validate("warn")
	s.CreateOrganization("globex")
	editor.putType(&redialv1.EventType{Name: "a.c", Schema: `{"additionalProperties":false}`})
	latest := func() []string {
		return column(testenv.Call(t, s.Events.ListEventProblems, &redialv1.ListEventProblemsRequest{}).GetProblems(), (*redialv1.EventProblem).GetProblem)
	}
	s.Publish("globex", "a.b", bad.GetData())
	for _, saved := range []bool{true, false} {
		s.Clock.Advance(time.Second)
		id := s.Publish("acme", "a.c", `{"private_name":1}`)
		if saved {
			expectMention(t, fmt.Sprint(latest()), "private_name")
		}
		editor.erase(&redialv1.EraseEventsRequest{EventIds: []string{id}})
		expectSet(t, "problems after an erasure", latest(), totalProblem, "(erased)")
	}
	testenv.Call(t, s.Organizations.DeleteOrganization, &redialv1.DeleteOrganizationRequest{OrganizationId: "globex"})
	s.Settle()
	expectSet(t, "problems after a deletion", latest(), "(erased)", "(erased)")
	expect(t, "problems that name the deleted organization", s.Count(`SELECT count(*) FROM redial.event_problems p WHERE p::text ~ 'globex'`), 0)
}

func TestAnInvalidEventFromSQLIsKeptAndToldOf(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	operator := s.another("operator", "once")
	s.putType(&redialv1.EventType{Name: "a.b", Schema: totalSchema})
	s.validate("enforce")
	application := s.application()
	publishBad := func() {
		application.run(`SELECT redial.publish('acme', 'a.b', '{"total":"1"}')`)
		s.Settle()
	}

	s.pause()
	publishBad()
	s.resume()
	id := testenv.Call(t, s.Events.ListEvents, &redialv1.ListEventsRequest{OrganizationId: "acme"}).GetEvents()[0].GetId()
	expectSkips(t, s.API, id, s.hook+" invalid")
	expectMention(t, string(operator.lastRequest().Body), `"type":"redial.event.invalid"`, id, `"organization_id":"acme"`)
	expect(t, "the notice quotes the data", strings.Contains(string(operator.lastRequest().Body), "total"), false)
	s.advance(time.Second)
	expect(t, "rows of what is owed", s.Count(`SELECT count(*) FROM redial.owed`), 0)
	expectSet(t, "replayed events", s.replay(&redialv1.CreateWebhookReplayRequest{IncludeMissed: true}))
	testenv.Call(t, s.Webhooks.SendWebhookEvent, &redialv1.SendWebhookEventRequest{WebhookId: s.hook, EventId: id})
	s.Settle()
	expectSet(t, "events sent by hand", s.arrivals(), id)

	s.advance(time.Second)
	application.run(`SELECT redial.publish('acme', 'a.b', '{}') FROM generate_series(1, 15)`)
	s.Settle()
	s.advance(time.Second)
	application.run(`SELECT redial.publish('acme', 'misspelt.' || n) FROM generate_series(1, 250) n`)
	s.Settle()
	expect(t, "notices of one type and of all unknown ones", len(operator.receiver.Requests()), 20)
	counts := s.problemCounts()
	expect(t, "stored types with problems", s.Count(`SELECT count(*) FROM redial.event_problems`), 200)
	expect(t, "the oldest of those", counts[len(counts)-1], "a.b 16")
	s.advance(time.Hour)
	publishBad()
	expect(t, "notices an hour later", len(operator.receiver.Requests()), 21)
}
