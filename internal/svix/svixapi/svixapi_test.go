package svixapi_test

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/testenv"
)

const order = `{"eventType":"order.paid","payload":{"id":1}`

func usePolicy(organizationID, policy string) *redialv1.UpdateOrganizationRequest {
	return &redialv1.UpdateOrganizationRequest{OrganizationId: organizationID, Policy: &policy}
}

func (s *scene) bearer(scope, organizationID string) []string {
	key := testenv.Call(s.t, s.Organizations.CreateApiKey, &redialv1.CreateApiKeyRequest{Scope: scope, OrganizationId: organizationID})
	return []string{"Authorization", "Bearer " + key.GetToken()}
}

func TestItIsOffByDefault(t *testing.T) {
	t.Parallel()
	res, err := http.Get(testenv.New(t).URL + "/api/v1/health")
	if err != nil {
		t.Fatal(err)
	}
	defer res.Body.Close()
	expect(t, "the status", res.StatusCode, http.StatusNotFound)
}

func TestTheIdsOfAnEarlierImportAreFoundByThoseWhoMaySeeThem(t *testing.T) {
	t.Parallel()
	s, receiver := newScene(t), testenv.NewReceiver(t)
	s.CreateOrganization("other")
	s.CreateOrganization("acme", func(req *redialv1.CreateOrganizationRequest) {
		req.Metadata = map[string]string{"svix_app_id": "app_1"}
	})
	hook, _ := s.CreateWebhook("acme", receiver.URL, func(req *redialv1.CreateWebhookRequest) {
		req.ExternalId, req.Metadata = "ep_1", map[string]string{"svix_uid": "main"}
	})
	must(s.Node.DB.General.Exec(t.Context(), string(must(os.ReadFile("../../store/migrations/0033_svix_ids.sql")))))

	own, foreign := s.bearer("manage", "acme"), s.bearer("manage", "other")
	for _, app := range []string{"acme", "app_1"} {
		expect(t, app, s.call(200, "GET /app/"+app+"/", "").Get("[id,uid,metadata]").Raw, `["app_1","acme",{}]`)
		for _, endpoint := range []string{hook, "ep_1", "main"} {
			expect(t, endpoint, s.call(200, "GET /app/"+app+"/endpoint/"+endpoint, "", own...).Get("[id,uid,metadata]").Raw, `["ep_1","main",{}]`)
			s.call(404, "GET /app/"+app+"/endpoint/"+endpoint, "", foreign...)
			s.call(404, "GET /app/other/endpoint/"+endpoint, "")
		}
		s.call(202, "POST /app/"+app+"/msg", order+"}", s.bearer("publish", "acme")...)
		s.call(403, "POST /app/"+app+"/msg", order+"}", s.bearer("publish", "other")...)
		id := s.call(202, "POST /app/"+app+"/msg", order+"}", s.bearer("publish", "")...).Get("id").Str
		s.call(404, "GET /app/other/msg/"+id, "")
	}
	receiver.WaitFor(4)
	task := s.call(202, "POST /app/app_1/endpoint/ep_1/recover", `{"since":"2020-01-01T00:00:00Z"}`).Get("id").Str
	s.call(404, "GET /background-task/"+task, "", foreign...)
	expect(t, "another's tasks", s.call(200, "GET /background-task", "", foreign...).Get("data.#").Int(), 0)
	expect(t, "its own tasks", s.call(200, "GET /background-task", "", own...).Get("data.#").Int(), 1)
	s.call(403, "GET /app", "", own...)
	s.call(401, "GET /app", "", "Authorization", "Bearer wrong")
	s.call(404, "POST /app/operator/msg", order+"}")
	s.call(422, "PATCH /app/acme", `{"uid":"new"}`)
	s.call(200, "PUT /app/app_1/endpoint/ep_1", `{"url":"`+receiver.URL+`","uid":"renamed"}`)
	expect(t, "the renamed endpoint", s.call(200, "GET /app/acme/endpoint/renamed", "").Get("id").Str, "ep_1")
}

func TestARepeatOnAnotherNodeDoesNothingTwice(t *testing.T) {
	t.Parallel()
	s, receiver := newScene(t), testenv.NewReceiver(t)
	s.Clock.Set(time.Date(2031, time.March, 3, 9, 0, 0, 0, time.UTC))
	for i, c := range []struct {
		request, body   string
		status, withNew int // WithNew is the status under another key.
	}{
		{"POST /app", `{"name":"No uid"}`, 201, 201},
		{"POST /app", `{"name":"Acme","uid":"acme"}`, 201, 409},
		{"POST /app/acme/endpoint", `{"url":"` + receiver.URL + `"}`, 201, 201},
		{"POST /app/acme/endpoint", `{"url":"` + receiver.URL + `","uid":"main"}`, 201, 409},
		{"POST /app/acme/msg", order + `}`, 202, 202},
		{"POST /app/acme/msg", order + `,"eventId":"one"}`, 202, 409},
		{"POST /app/acme/msg", order + `,"eventId":"two","tags":["a","b","c","d","e"]}`, 202, 409},
		{"POST /app/acme/endpoint/main/recover", `{"since":"2031-03-03T08:00:00Z"}`, 202, 202},
	} {
		first := s.call(c.status, c.request, c.body, "Idempotency-Key", fmt.Sprint(i))
		expect(t, "a repeat of "+c.body, s.call(c.status, c.request, c.body, "Idempotency-Key", fmt.Sprint(i)).Raw, first.Raw)
		if s.call(c.withNew, c.request, c.body, "Idempotency-Key", fmt.Sprint("new", i)).Get("id").Str == first.Get("id").Str {
			t.Errorf("%s with a new key: got the same id", c.body)
		}
	}
	publisher := s.bearer("publish", "acme")
	for _, c := range []struct {
		key    string
		status int
	}{{"auto_1", 202}, {"auto_1", 202}, {"auto_2", 409}, {"mine", 409}, {"", 409}} {
		s.call(c.status, "POST /app/acme/msg", order+`,"eventId":"three"}`, append(publisher, "Idempotency-Key", c.key)...)
	}
	again := &redialv1.PublishEventRequest{OrganizationId: "acme", Type: "order.paid", Data: `{"id":1}`, IdempotencyKey: "three"}
	expect(t, "whether Redial's own API finds a duplicate", testenv.Call(t, s.Events.PublishEvent, again).GetDuplicate(), true)
	expect(t, "the calls of redial.publish that accept it", s.Count(`SELECT count(*) FROM redial.publish('acme', 'order.paid', '{"id":1}', idempotency_key => 'three')`), 1)
	s.call(201, "PUT /event-type/t", `{"name":"t","description":""}`)

	secretAfter := func(key string) string {
		s.call(204, "POST /app/acme/endpoint/main/secret/rotate", "{}", "Idempotency-Key", key)
		return s.call(200, "GET /app/acme/endpoint/main/secret", "").Raw
	}
	first := secretAfter("a")
	expect(t, "the secret after a repeat", secretAfter("a"), first)
	second := secretAfter("b")
	expect(t, "whether a new key keeps the secret", second == first, false)
	expect(t, "the secret after a repeat of an earlier rotation", secretAfter("a"), second)
	s.Clock.Advance(24 * time.Hour)
	expect(t, "the secret after a repeat on the next day", secretAfter("b"), second)
	expect(t, "the time of the last edit", s.call(200, "GET /app/acme/endpoint/main", "").Get("updatedAt").Raw, `"2031-03-03T09:00:00Z"`)
	s.call(409, "POST /app/acme/endpoint/main/secret/rotate", `{"gracePeriodSeconds":0}`, "Idempotency-Key", "b")

	const created, edited = `"2031-03-03T09:00:00Z"`, `"2031-03-04T09:00:00Z"`
	times := func(request, body string) string { return s.call(200, request, body).Get("[createdAt,updatedAt]").Raw }
	expect(t, "a type's times after a write that changes nothing", times("PATCH /event-type/t", "{}"), "["+created+","+created+"]")
	expect(t, "a type's times after an edit", times("PATCH /event-type/t", `{"deprecated":true}`), "["+created+","+edited+"]")
	expect(t, "a type's stored times", times("GET /event-type/t", ""), "["+created+","+edited+"]")
}

func TestListsArePagedBothWays(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.Clock.Set(time.Date(2031, time.March, 3, 9, 0, 0, 0, time.UTC))
	var apps, types, endpoints, messages []string
	for i := range 6 {
		apps = append(apps, s.call(201, fmt.Sprint("PUT /app/a", i), `{"name":"A"}`).Get("id").Str)
		// Together these are more than the adapter sorts at once.
		large := &redialv1.EventType{Name: fmt.Sprint("t", i*5%6), Example: `{"a":"` + strings.Repeat("x", 750<<10) + `"}`}
		testenv.Call(t, s.Events.PutEventType, &redialv1.PutEventTypeRequest{EventType: large})
		types = append(types, fmt.Sprint("t", i))
		endpoints = append(endpoints, s.call(201, "POST /app/a0/endpoint", `{"url":"http://127.0.0.1/","disabled":true}`).Get("id").Str)
	}
	for range 3 { // Each batch is of one microsecond, and more than the adapter reads at once.
		s.Clock.Advance(time.Second)
		batch := slices.Repeat([]*redialv1.PublishEventRequest{{OrganizationId: "a0", Type: "t0"}}, 60)
		results := testenv.Call(t, s.Events.PublishEvents, &redialv1.PublishEventsRequest{Events: batch}).GetResults()
		messages = append(messages, list.Map(results, (*redialv1.PublishEventResponse).GetEventId)...)
	}
	reversed := func(ids []string) []string {
		ids = slices.Clone(ids)
		slices.Reverse(ids)
		return ids
	}
	for path, want := range map[string][]string{
		"/app?limit=2": apps, "/app?limit=1": apps, "/app?limit=2&order=descending": reversed(apps),
		"/event-type?limit=4": types, "/event-type?limit=2&order=descending": reversed(types),
		"/app/a0/endpoint?limit=2": reversed(endpoints), "/app/a0/endpoint?limit=4&order=ascending": endpoints,
		"/app/a0/msg?limit=45": reversed(messages),
		"/app/a0/msg?limit=25&after=2031-03-03T09:00:01Z&before=2031-03-03T09:00:03Z": reversed(messages[60:120]),
	} {
		idsOf := func(page gjson.Result) []string {
			return list.Map(page.Get("data").Array(), func(item gjson.Result) string { return item.Get("[id,name].0").Str })
		}
		page := s.call(200, "GET "+path, "")
		got := idsOf(page)
		for !page.Get("done").Bool() && len(got) <= len(want) && !t.Failed() {
			page = s.call(200, "GET "+path+"&iterator="+page.Get("iterator").Str, "")
			got = append(got, idsOf(page)...)
		}
		expect(t, path, fmt.Sprint(got), fmt.Sprint(want))
		got = idsOf(page)
		for done := false; !done && len(got) <= len(want) && !t.Failed(); done = page.Get("done").Bool() {
			page = s.call(200, "GET "+path+"&iterator="+page.Get("prevIterator").Str, "")
			got = append(idsOf(page), got...)
		}
		expect(t, path+", backwards", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func TestWhatCannotBeHonouredIsRefusedByName(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	const endpoint = `{"url":"http://127.0.0.1/"`
	s.call(201, "PUT /app/acme", `{"name":"Acme","rateLimit":null}`)
	s.call(201, "PUT /app/acme/endpoint/main", endpoint+`,"disabled":true,"headers":{"X-A":"1"}}`)
	for _, c := range [][3]string{
		{"POST /app/acme/msg", order + `,"deliverAt":"2031-01-01T00:00:00Z"}`, "body deliverAt"},
		{"POST /app/acme/msg", order + `,"payloadRetentionPeriod":5}`, "body payloadRetentionPeriod"},
		{"POST /app/acme/msg", order + `,"transformationsParams":{"headers":{"content-type":"text/xml"}}}`, "body transformationsParams headers"},
		{"POST /app/acme/msg", order + `,"chanels":["eu"]}`, "body chanels"},
		{"POST /app/acme/msg", order + `,"channels":"eu"}`, "body channels"},
		{"POST /app/acme/msg", order + `,"channels":[""]}`, "body channels"},
		{"POST /app/acme/msg", `{"eventType":"a b","payload":{}}`, "body eventType"},
		{"POST /app/acme/msg", `{"eventType":"a"}`, "body payload"},
		{"POST /app/acme/msg", `{"eventType":"a","payload":{"a":"` + strings.Repeat("x", 1<<20) + `"}}`, "body payload"},
		{"POST /app/acme/msg", strings.Repeat("[", 1<<20), "body"},
		{"POST /app/new/msg", order + `,"application":{"name":"New","uid":"else"}}`, "body application uid"},
		{"POST /app", `{"name":"A","throttleRate":5}`, "body throttleRate"},
		{"POST /app", `{"name":"A","uid":"app_1"}`, "body uid"},
		{"POST /app", `{"name":"A","metadata":{"svix_app_id":"app_1"}}`, "body metadata"},
		{"POST /app/acme/endpoint", `{"url":"ftp://127.0.0.1/"}`, "body url"},
		{"POST /app/acme/endpoint", endpoint + `,"eventTypes":[]}`, "body eventTypes"},
		{"POST /app/acme/endpoint", endpoint + `,"eventTypes":["a"],"filterTypes":["b"]}`, "body eventTypes"},
		{"PATCH /app/acme/endpoint/main", `{"url":"http://127.0.0.2/"}`, "body url"},
		{"PATCH /app/acme/endpoint/main", `{"channels":[]}`, "body channels"},
		{"PATCH /app/acme", `{"uid":"renamed"}`, "body uid"},
		{"POST /event-type", `{"name":"a","description":"","featureFlag":"beta"}`, "body featureFlag"},
		{"POST /event-type", `{"name":"a","description":"","schemas":{"1":{},"2":{}}}`, "body schemas"},
		{"GET /app?limit=251", "", "query limit"},
		{"GET /app?exclude_apps_with_no_endpoints=true", "", "query exclude_apps_with_no_endpoints"},
		{"GET /app/acme/msg?colour=red", "", "query colour"},
		{"GET /app/acme/msg?iterator=msg_1", "", "query iterator"},
		{"GET /app/%ff", "", "path"},
	} {
		place := s.call(422, c[0], c[1]).Get("detail.0.loc").Array()
		expect(t, fmt.Sprintf("%s %.100s", c[0], c[1]), strings.Join(list.Map(place, gjson.Result.String), " "), c[2])
	}
	s.call(400, "POST /app/acme/endpoint/main/recover", `{"since":"2020-01-01T00:00:00Z"}`)
	s.call(403, "POST /auth/logout", "")
	s.call(413, "POST /app/acme/msg", strings.Repeat(" ", 16<<20+1))
	expect(t, "whether the route is named", strings.Contains(s.call(404, "GET /app/acme/integration", "").Get("detail").Str, "/integration"), true)
	expect(t, "the messages", s.call(200, "GET /app/acme/msg", "").Get("data.#").Int(), 0)
	s.call(202, "POST /app/new/msg", order+`,"application":{"name":"New","uid":"new"},"deliverAt":null,"tags":[]}`)
}

func TestAnEditThatWouldLoseSomethingIsRefused(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.CreateOrganization("acme")
	hook, _ := s.CreateWebhook("acme", "http://127.0.0.1/", func(req *redialv1.CreateWebhookRequest) {
		req.Headers, req.Events, req.Filter = map[string]string{"X-Key": "k"}, []string{"*"}, `type in ["a"]`
	})
	s.call(422, "PATCH /app/acme/endpoint/"+hook, `{"url":"https://127.0.0.1/"}`)
	s.call(422, "PATCH /app/acme/endpoint/"+hook, `{"filterTypes":["a","b"]}`)
	s.call(200, "PATCH /app/acme/endpoint/"+hook, `{"url":"http://127.0.0.1/new"}`)
}

func TestAnApplicationWithALongUIDTakesMessages(t *testing.T) {
	t.Parallel()
	s, uid := newScene(t), strings.Repeat("u", 200)
	s.call(201, "POST /app", `{"name":"Long","uid":"`+uid+`"}`)
	s.call(202, "POST /app/"+uid+"/msg", order+"}")
}
