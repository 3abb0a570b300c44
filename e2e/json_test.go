package e2e

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// A curlAnswer is what a call by plain HTTP got back.
type curlAnswer struct {
	status int
	header http.Header
	body   string
}

// field returns the JSON text at a path.
func (a curlAnswer) field(path string) string { return gjson.Get(a.body, path).Raw }

// text returns the string at a path.
func (a curlAnswer) text(path string) string { return gjson.Get(a.body, path).Str }

// curl calls a method as curl --json would, with any further headers as "Name: value",
// and fails the test unless the answer has the wanted status.
func (s *scene) curl(want int, method, body string, headers ...string) curlAnswer {
	s.t.Helper()
	req, err := http.NewRequestWithContext(s.t.Context(), http.MethodPost, s.URL+"/redial.v1."+method, strings.NewReader(body))
	if err != nil {
		s.t.Fatal(err)
	}
	for _, header := range append([]string{"Content-Type: application/json", "Authorization: Bearer " + testenv.AdminKey}, headers...) {
		name, value, _ := strings.Cut(header, ": ")
		req.Header.Set(name, value)
	}
	answer := fetchAnswer(s.t, req)
	if answer.status != want {
		s.t.Fatalf("%s %.200s: got %d %.500s, want %d", method, body, answer.status, answer.body, want)
	}
	return answer
}

func fetchAnswer(t *testing.T, req *http.Request) curlAnswer {
	t.Helper()
	req.Close = true
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	if err != nil {
		t.Fatal(err)
	}
	return curlAnswer{res.StatusCode, res.Header, string(body)}
}

func TestRequestsTakeEitherSpellingAndResponsesAreCamelCaseWithZeroValues(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")

	for _, fields := range []string{`"organization_id":"acme","max_in_flight":3`, `"organizationId":"acme","maxInFlight":"3"`} {
		answer := s.curl(http.StatusOK, "WebhookService/CreateWebhook", fmt.Sprintf(`{%s,"url":%q,"events":["*"]}`, fields, s.receiver.URL))
		for name, want := range map[string]string{
			"organizationId": `"acme"`, "maxInFlight": `3`, "status": `"active"`, "bodyFormat": `"envelope"`, "createdAt": `"2031-03-03T09:00:00Z"`,
			"description": `""`, "ordered": `false`, "rateLimit": `0`, "headers": `{}`, "failingSince": `null`,
		} {
			expect(t, name, answer.field("webhook."+name), want)
		}
	}
	expect(t, "an empty list", s.curl(http.StatusOK, "WebhookService/ListWebhookAttempts", `{"webhook_id":"`+s.hook+`"}`).body, `{"attempts":[],"nextPageToken":""}`)
	organization := s.curl(http.StatusOK, "OrganizationService/UpdateOrganization", `{"organization_id":"acme","retention":"1.5s"}`)
	expect(t, "a duration", organization.field("organization.retention"), `"1.500s"`)
}

func TestIDsAreAPrefixAnd26CharactersThatSortByTime(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	makeIDs := func() map[string]string {
		s.advance(instant)
		event := s.publish()
		s.replay(&redialv1.CreateWebhookReplayRequest{})
		key := testenv.Call(t, s.Organizations.CreateApiKey, &redialv1.CreateApiKeyRequest{OrganizationId: "acme", Name: "ci", Scope: "read"})
		return map[string]string{
			"evt": event, "dlv": s.latest().GetId(), "att": s.Attempts(s.hook)[0].GetId(),
			"rpl": s.replays()[0].GetId(), "key": key.GetApiKey().GetId(), "whk": s.another("acme", "once").hook,
		}
	}

	earlier, later := makeIDs(), makeIDs()

	for prefix, id := range earlier {
		if !regexp.MustCompile(`^`+prefix+`_[0-9A-Z]{26}$`).MatchString(id) || id >= later[prefix] {
			t.Errorf("got %s and then %s, want ids of the kind %s in that order", id, later[prefix], prefix)
		}
	}
}

func TestAMalformedRequestIsRefusedWithWhatIsWrong(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	const event = `"organization_id":"acme","type":"a.b"`

	for _, tc := range []struct{ method, body, mention string }{
		{"EventService/PublishEvent", `{` + event + `,"payload":{}}`, `"payload"`},
		{"EventService/PublishEvent", `{` + event + `,"data":{},"tag":"x"}`, `"tag"`},
		{"EventService/PublishEvent", `{` + event + `,"data":{},"data":{}}`, `duplicate field "data"`},
		{"EventService/PublishEvent", `{` + event + `,"data":{"n":1,}}`, "not valid JSON"},
		{"EventService/PublishEvent", `{` + event + `,"data":"hello"}`, "data: must be JSON"},
		{"EventService/PublishEvent", `{` + event + `,"timestamp":"yesterday"}`, "timestamp: must be an RFC 3339 time"},
		{"EventService/PublishEvent", `{` + event + `,"data":{},"tags":null,"timestamp":1700000000}`, "timestamp: must be an RFC 3339 time"},
		{"EventService/PublishEvent", `{` + event + `,"data":5}`, "data: must be an object"},
		{"EventService/PublishEvent", `{` + event + `,"tags":["a",1]}`, "tags[1]: must be a string"},
		{"EventService/PublishEvents", `{"events":[{` + event + `},{"orderingKey":7}]}`, "events[1]: ordering_key: must be a string"},
		{"OrganizationService/UpdateOrganization", `{"retention":"30d"}`, `retention: must be seconds followed by s, such as "2592000s"`},
		{"PolicyService/PutPolicy", `{"policy":{"pause_rules":[{"failing_for":"1h"}]}}`, "policy.pause_rules[0].failing_for: must be seconds"},
		{"PolicyService/PutPolicy", `{"policy":"standard"}`, "policy: must be an object"},
		{"WebhookService/CreateWebhookReplay", `{"since":"2031-03-01"}`, "since: must be an RFC 3339 time"},
		{"WebhookService/CreateWebhook", `{"events":"*"}`, "events: must be a list"},
		{"WebhookService/CreateWebhook", `{"headers":{"X-Version":2}}`, "headers: must be an object whose values are strings"},
		{"WebhookService/CreateWebhook", `{"max_in_flight":"3","ordered":"yes"}`, "ordered: must be true or false"},
		{"WebhookService/CreateWebhook", `{"rate_limit":1.5,"max_in_flight":1.5}`, "max_in_flight: must be a whole number"},
		{"EventService/PublishEvent", `{"type":"a.b"}`, "organization_id"},
		{"EventService/PublishEvents", `{"events":[{` + event + `},{` + event + `,"payload":1}]}`, "events[1]"},
		{"PolicyService/PutPolicy", `{"policy":{"name":"p","retries":3}}`, `"retries"`},
		{"WebhookService/UpdateWebhook", `{"webhook_id":"` + s.hook + `","enabled":false}`, `"enabled"`},
		{"WebhookService/GetWebhook", `{"webhook_id":"evt_1"}`, "webhook_id"},
		{"OrganizationService/CreateOrganization", `{"organization_id":"a b"}`, "organization_id"},
		{"OrganizationService/CreateOrganization", `{"organization_id":"` + strings.Repeat("a", 129) + `"}`, "organization_id"},
		{"OrganizationService/CreateOrganization", `{"organization_id":"a","owner_emails":["ann"]}`, "owner_emails[0]"},
	} {
		answer := s.curl(http.StatusBadRequest, tc.method, tc.body)
		expect(t, "code", answer.text("code"), "invalid_argument")
		expectMention(t, answer.text("message"), tc.mention)
	}
	form := s.curl(http.StatusUnsupportedMediaType, "EventService/PublishEvent", `{`+event+`}`, "Content-Type: application/x-www-form-urlencoded")
	expectMention(t, form.text("message"), "--json")
	s.expectDeliveries()
}

func TestAWildcardIsRefusedWhereOnlyAnExactTypeCanMatch(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	ofHook := `{"webhook_id":"` + s.hook + `","event_type":"order.*"}`

	for method, body := range map[string]string{
		"EventService/ListEvents":              `{"type":"*"}`,
		"WebhookService/ListWebhookAttempts":   ofHook,
		"WebhookService/ListWebhookDeliveries": ofHook,
	} {
		expectMention(t, s.curl(http.StatusBadRequest, method, body).text("message"), "type: must be one exact type")
	}
}

func TestDataWrittenAsPlainJSONReachesAnHTTPSReceiverByteForByteAfterA503(t *testing.T) {
	t.Parallel()
	s := newScene(t, "standard")
	secure := testenv.NewTLSReceiver(t)
	s.update(&redialv1.UpdateWebhookRequest{Url: &secure.URL})
	secure.Handle(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusServiceUnavailable)
	})

	published := make(map[string]string)
	for _, data := range append([]string{`{"data":{"data":"}"}}`}, fragileData...) {
		event := `{"type":"a.b", "data" : ` + data + ` ,"organization_id":"acme"}`
		published[s.curl(http.StatusOK, "EventService/PublishEvent", event).text("eventId")] = data
		published[s.curl(http.StatusOK, "EventService/PublishEvent", "\uFEFF\r\n"+event+"\r\n", "Content-Type: application/json; charset=utf-8").text("eventId")] = data
		published[s.curl(http.StatusOK, "EventService/PublishEvents", `{"events":[ `+event+`]}`).text("results.0.eventId")] = data
	}
	s.Settle()
	secure.Answer(http.StatusOK)
	s.advance(oneDay / 12)

	expect(t, "requests", len(secure.Requests()), 2*len(published))
	for _, request := range secure.Requests() {
		expect(t, "body", string(request.Body), `{"type":"a.b","timestamp":"2031-03-03T09:00:00.000000Z","data":`+published[request.ID]+`}`)
		expect(t, "verification", request.Verify(s.secret), nil)
	}
}

func TestAReplayIsAnswered202WithNothingAndThen429(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	s.updateOrganization(&redialv1.UpdateOrganizationRequest{DailyReplayQuota: new(int32(3))})
	const method = "WebhookService/CreateWebhookReplay"
	body := `{"webhook_id":"` + s.hook + `"}`

	expect(t, "the answer", s.curl(http.StatusAccepted, method, body).body, `{}`)
	s.curl(http.StatusOK, method, body, "Connect-Protocol-Version: 1")
	s.curl(http.StatusBadRequest, method, `{}`)
	s.pause()
	expect(t, "the answer while paused", s.curl(http.StatusAccepted, method, body).body, `{}`)

	refusal := s.curl(http.StatusTooManyRequests, method, body)
	expect(t, "Retry-After", refusal.header.Get("Retry-After"), "54000")
	expect(t, "reason", refusal.text("details.0.debug.reason"), "WebhookReplayQuotaExceeded")
}
