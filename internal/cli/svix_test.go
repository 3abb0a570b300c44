package cli_test

import (
	"bufio"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	svix "github.com/svix/svix-webhooks/go"
	"google.golang.org/protobuf/proto"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func exportSvix(t *testing.T, url string, args ...string) result {
	t.Helper()
	return redial(t, "", "", []string{"SVIX_AUTH_TOKEN=" + svixToken, "REDIAL_SVIX_RATE=100000"}, append([]string{"export", "--from-svix", url}, args...)...)
}

func newEndpoint(id, url string, types ...string) mockEndpoint {
	return mockEndpoint{
		EndpointOut: svix.EndpointOut{Id: id, Url: url, FilterTypes: types},
		key:         "whsec_" + base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%24s", id)),
	}
}

// expectRequest checks a request as the endpoint's receiver would, with Svix's own verifier.
func (ep mockEndpoint) expectRequest(t *testing.T, got testenv.Request, payload string) {
	t.Helper()
	// A receiver written for Svix may know only the svix- headers.
	for _, name := range []string{"Webhook-Id", "Webhook-Timestamp", "Webhook-Signature"} {
		got.Header.Del(name)
	}
	verifier, err := svix.NewWebhook(ep.key)
	if err == nil {
		err = verifier.Verify(got.Body, got.Header)
	}
	if err != nil || string(got.Body) != payload {
		t.Errorf("%s got %s, want %s; verifying it gave %v", got.URI, got.Body, payload, err)
	}
	headers := map[string]string{"Content-Type": "application/json"}
	maps.Copy(headers, ep.headers)
	for name, value := range headers {
		if got.Header.Get(name) != value {
			t.Errorf("%s got %s: %q, want %q", got.URI, name, got.Header.Get(name), value)
		}
	}
}

func TestASvixAccountMovesWithOneExportAndOneApply(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	env, receiver := testenv.New(t), testenv.NewReceiver(t)
	mock := &mockSvix{eventTypes: []svix.EventTypeOut{{Name: "invoice.paid"}, {Name: "user.created"}}}
	mock.refuse = func(w http.ResponseWriter, _ *http.Request, number int) bool {
		status := map[int]int{100: http.StatusTooManyRequests, 700: http.StatusBadGateway}[number]
		if status != 0 {
			w.WriteHeader(status)
		}
		return status != 0
	}
	payloadFor := func(organization string) string {
		return `{"to":"` + organization + `", "total":1.10,"id":9007199254740993,"note":"<é&>"}`
	}
	type expectation struct {
		mockEndpoint
		payload string
	}
	expected := make(map[string]expectation) // By URI.
	var organizations []string
	webhooks := 0
	for i := range 200 {
		app := mockApp{ApplicationOut: svix.ApplicationOut{Id: fmt.Sprint("app_", i), Name: fmt.Sprint("Customer ", i)}}
		if i%2 == 0 {
			app.Uid = new(fmt.Sprint("customer-", i))
		}
		organization := cmp.Or(app.GetUid(), app.Id)
		organizations = append(organizations, organization)
		count := i % 3
		if i == 7 {
			count = 2*mockPageSize + 1
		}
		for j := range count {
			id := fmt.Sprintf("ep_%d_%d", i, j)
			ep := newEndpoint(id, receiver.URL+"/"+id+"?a=b%2Fc", [][]string{nil, {"user.created", "invoice.paid"}, {"user.created"}}[j%3]...)
			ep.headers = map[string]string{"X-Tenant": id, "X-Template": "${HOME}"}
			ep.Disabled = new(i%25 == 1)
			if !ep.GetDisabled() && j%3 != 2 {
				expected["/"+id+"?a=b%2Fc"] = expectation{ep, payloadFor(organization)}
			}
			app.endpoints, webhooks = append(app.endpoints, ep), webhooks+1
		}
		mock.apps = append(mock.apps, app)
	}

	svixURL := mock.start(t)
	export := exportSvix(t, svixURL)
	if export.code != 0 || strings.Contains(export.stderr, "ep_") || strings.Count(export.stderr, "REDIAL_ALLOW_NETWORKS") != 1 {
		t.Fatalf("got exit code %d and:\n%s", export.code, export.stderr)
	}
	mustApply(t, env.URL, export.stdout, fmt.Sprintf("%d created, 1 updated, 0 unchanged.", 2+200+webhooks))

	var events []*redialv1.PublishEventRequest
	for _, organization := range organizations {
		events = append(events, &redialv1.PublishEventRequest{OrganizationId: organization, Type: "invoice.paid", Data: payloadFor(organization)})
	}
	testenv.Call(t, env.Events.PublishEvents, &redialv1.PublishEventsRequest{Events: events})
	receiver.WaitFor(len(expected))
	env.Settle()
	for _, got := range receiver.Requests() {
		want, ok := expected[got.URI]
		delete(expected, got.URI)
		if !ok {
			t.Errorf("%s got a request that Svix would not have sent", got.URI)
			continue
		}
		want.expectRequest(t, got, want.payload)
	}
	mustApply(t, env.URL, export.stdout, fmt.Sprintf("0 created, 0 updated, %d unchanged.", 3+200+webhooks))

	// A later export of two applications, by uid and by id, finds the webhooks of the first.
	mustApply(t, env.URL, exportSvix(t, svixURL, "--org", "customer-2", "--org", "app_1").stdout, "0 created, 0 updated, 8 unchanged.")
}

func numbered(prefix string, n int) (names []string) {
	for i := range n {
		names = append(names, prefix+strconv.Itoa(i))
	}
	return names
}

func TestWhatCannotBeCarriedOverIsListedAndLeftPaused(t *testing.T) {
	t.Parallel()
	authority := testenv.NewAuthority(t).PEM
	with := func(routesAndAnswers ...string) func(*mockEndpoint) {
		return func(ep *mockEndpoint) {
			ep.features = make(map[string]string)
			for pair := range slices.Chunk(routesAndAnswers, 2) {
				ep.features[pair[0]] = pair[1]
			}
		}
	}
	cases := []struct {
		id     string
		edit   func(*mockEndpoint)
		status string // Empty if there is to be no webhook.
		listed string
	}{
		{"plain", func(ep *mockEndpoint) {
			ep.Uid, ep.RateLimit, ep.FilterTypes = new("main"), new(int32(5)), []string{"a.b"}
		}, "active", ""},
		{"bare_key", func(ep *mockEndpoint) { ep.key = strings.TrimPrefix(ep.key, "whsec_") }, "active", ""},
		{"dormant_code", func(ep *mockEndpoint) { ep.transformation.Code = new("function handler(w) {}") }, "active", ""},
		{"many_types", func(ep *mockEndpoint) { ep.FilterTypes = numbered("type.n", 150) }, "active", ""},
		{"disabled", func(ep *mockEndpoint) { ep.Disabled = new(true) }, "paused", ""},
		{"wordy", func(ep *mockEndpoint) { ep.Description = strings.Repeat("é", 2000) }, "active", "its description is cut"},
		{"noted", func(ep *mockEndpoint) { ep.Metadata = map[string]string{"a": "1", "b": strings.Repeat("x", 4096)} }, "active", `the metadata "b" is left out`},
		{"channels", func(ep *mockEndpoint) { ep.Channels = []string{"eu"} }, "active", ""},
		{"no_features", with("oauth-config", `{"enabled":false}`, "mtls-config", `{"enabled":false,"config":null}`, "ca", `{"cert":null}`), "active", ""},
		{"authority", with("ca", `{"cert":`+strconv.Quote(authority)+`}`), "active", ""},
		{"bad_authority", with("ca", `{"cert":"none"}`), "paused", "paused: its private authority"},
		{"oauth", with("oauth-config", `{"enabled":true,"config":{"clientId":"c1","tokenUrl":"https://example.com/t"}}`), "paused", `paused: it uses OAuth as the client "c1"`},
		{"bare_oauth", with("oauth-config", `{"clientId":"c2","tokenUrl":"https://example.com/t"}`), "paused", `paused: it uses OAuth as the client "c2"`},
		{"mtls", with("mtls-config", `{"enabled":true,"config":{"serverCaCert":`+strconv.Quote(authority)+`}}`), "paused", "paused: it uses mutual TLS"},
		{"bare_mtls", with("mtls-config", `{}`), "paused", "paused: it uses mutual TLS"},
		{"public_key", func(ep *mockEndpoint) { ep.key = "whpk1_" + strings.Repeat("A", 43) + "=" }, "paused", "paused: it is signed with an asymmetric key"},
		{"private_key", func(ep *mockEndpoint) { ep.key = "whsk1_" + strings.Repeat("A", 43) + "=" }, "paused", "paused: it is signed with an asymmetric key"},
		{"code", func(ep *mockEndpoint) { ep.transformation.Code, ep.transformation.Enabled = new("f()"), new(true) }, "paused", "paused: its JavaScript"},
		{"hidden", func(ep *mockEndpoint) { ep.sensitive = []string{"Authorization"} }, "paused", "paused: Svix does not reveal the value of the header Authorization"},
		{"reserved", func(ep *mockEndpoint) { ep.headers = map[string]string{"Idempotency-Key": "1"} }, "paused", "paused: the header Idempotency-Key is left out"},
		{"asymmetric", func(ep *mockEndpoint) { ep.key = "whpk_" + strings.Repeat("A", 43) + "=" }, "paused", "paused: it is signed with an asymmetric key"},
		{"long_key", func(ep *mockEndpoint) { ep.key = "whsec_" + strings.Repeat("A", 100) }, "paused", "paused: its secret"},
		{"http", func(ep *mockEndpoint) { ep.Url = "http://example.com/" }, "paused", "paused: its URL was plain HTTP"},
		{"all_types", func(ep *mockEndpoint) { ep.FilterTypes = numbered("type.n", 500) }, "paused", "paused: it subscribes to 500 types"},
		{"long_url", func(ep *mockEndpoint) { ep.Url += strings.Repeat("x", 3000) }, "", "left out, since Redial refuses its url"},
		{"deleted", func(*mockEndpoint) {}, "", "left out, since it was deleted"},
	}
	app := mockApp{
		ApplicationOut: svix.ApplicationOut{Id: "app_1", Uid: new("operator"), RateLimit: new(int32(70)), Metadata: map[string]string{"plan": "pro"}},
		destinations:   []map[string]string{{"id": "dest_1", "type": "sqs"}},
	}
	for _, c := range cases {
		ep := newEndpoint(c.id, "https://example.com/")
		c.edit(&ep)
		app.endpoints = append(app.endpoints, ep)
	}
	mock := &mockSvix{version2: true, apps: []mockApp{app}}
	mock.refuse = func(w http.ResponseWriter, req *http.Request, _ int) bool {
		switch {
		case strings.Contains(req.URL.Path, "/deleted/"):
			w.WriteHeader(http.StatusNotFound)
		case strings.HasSuffix(req.URL.Path, "/plain/transformation"):
			w.WriteHeader(http.StatusForbidden)
		default:
			return false
		}
		return true
	}

	env, export := testenv.New(t), exportSvix(t, mock.start(t))
	mustApply(t, env.URL, export.stdout, "25 created, 1 updated, 0 unchanged.")
	mustApply(t, env.URL, export.stdout, "0 created, 0 updated, 26 unchanged.")
	hooks := make(map[string]*redialv1.Webhook)
	for _, hook := range webhooksOf(t, env, "app_1") {
		hooks[hook.GetExternalId()] = hook
	}
	for _, c := range cases {
		if got := hooks[c.id].GetStatus(); got != c.status {
			t.Errorf("%s is %q, want %q", c.id, got, c.status)
		}
		if listed := strings.Contains(export.stderr, "endpoint "+c.id+" of app_1: "+c.listed); listed != (c.listed != "") {
			t.Errorf("for %s, want %q in:\n%s", c.id, c.listed, export.stderr)
		}
	}
	for _, want := range []string{`uid "operator"`, "dest_1 of app_1: left out", "transformations: unknown", "pauses 14 webhooks"} {
		if !strings.Contains(export.stderr, want) {
			t.Errorf("want %q in:\n%s", want, export.stderr)
		}
	}
	if plain := hooks["plain"]; plain.GetRateLimit() != 5 || plain.GetMetadata()["svix_uid"] != "main" || !slices.Equal(plain.GetEvents(), []string{"a.b"}) {
		t.Errorf("got %v", plain)
	}
	if noted := hooks["noted"]; noted.GetRateLimit() != 70 || noted.GetMetadata()["a"] != "1" {
		t.Errorf("got %v", noted)
	}
	for _, id := range []string{"authority", "mtls"} {
		if got := hooks[id].GetTls().GetCaCertificates(); strings.TrimSpace(got) != strings.TrimSpace(authority) {
			t.Errorf("%s trusts %q", id, got)
		}
	}
	if strings.Contains(export.stderr, "limit of 70") {
		t.Errorf("an application's rate limit holds for each endpoint in Svix too, but got:\n%s", export.stderr)
	}
	if filter := hooks["many_types"].GetFilter(); strings.Count(filter, `"type.n`) != 150 {
		t.Errorf("got the filter %q", filter)
	}
}

func TestAnExportKeepsToSvixsRateLimit(t *testing.T) {
	t.Parallel()
	var throttledAt atomic.Int32
	mock := &mockSvix{refuse: func(w http.ResponseWriter, req *http.Request, number int) bool {
		first := strings.HasSuffix(req.URL.Path, "/app") && throttledAt.CompareAndSwap(0, int32(number))
		if first {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		}
		return first
	}}
	url, start := mock.start(t), time.Now()
	if r := exportSvix(t, url, "--svix-rate", "4"); r.code != 0 {
		t.Fatal(r.stderr)
	}
	// These are lower bounds, which a slow machine cannot break.
	requests, n := mock.requests(), int(throttledAt.Load())
	if took := requests[n-1].Sub(start); took < time.Duration(n-1)*time.Second/4 {
		t.Errorf("%d requests came within %v, at 4 a second", n, took)
	}
	if waited := requests[n].Sub(requests[n-1]); waited < time.Second {
		t.Errorf("the retry came after %v, and Svix had asked for a second", waited)
	}
}

func TestAFailedExportFromSvixWritesNothing(t *testing.T) {
	t.Parallel()
	mock := &mockSvix{apps: []mockApp{{ApplicationOut: svix.ApplicationOut{Id: "app_1"}, endpoints: []mockEndpoint{newEndpoint("ep_1", "https://example.com/")}}}}
	mock.refuse = func(w http.ResponseWriter, req *http.Request, _ int) bool {
		secret := strings.HasSuffix(req.URL.Path, "/secret")
		if secret {
			http.Error(w, `{"code":"insufficient_access","detail":"Not for this key"}`, http.StatusForbidden)
		}
		return secret
	}
	url := mock.start(t)
	for _, c := range []struct {
		args    []string
		message string
	}{
		{nil, "ep_1/secret: Not for this key"},
		{[]string{"--svix-token", "wrong"}, "Invalid token"},
		{[]string{"--svix-token", " "}, "set SVIX_AUTH_TOKEN"},
	} {
		if r := exportSvix(t, url, c.args...); r.code != 4 || r.stdout != "" || !strings.Contains(r.stderr, c.message) {
			t.Errorf("%q: got exit code %d and:\n%s%s", c.args, r.code, r.stdout, r.stderr)
		}
	}
}

func TestAPausedEndpointIsOwedOnlyWhatSvixWouldHaveSentIt(t *testing.T) {
	t.Parallel()
	env, receiver := testenv.New(t), testenv.NewReceiver(t)
	channel, oddType := newEndpoint("channel", receiver.URL), newEndpoint("odd_type", receiver.URL+"/odd", "not a type")
	channel.Channels, channel.Disabled = []string{"eu"}, new(true)
	mock := &mockSvix{apps: []mockApp{{ApplicationOut: svix.ApplicationOut{Id: "app_1"}, endpoints: []mockEndpoint{channel, oddType}}}}
	mustApply(t, env.URL, exportSvix(t, mock.start(t)).stdout, "3 created, 1 updated, 0 unchanged.")
	for _, channels := range [][]string{{"us"}, {"us", "eu"}, nil} {
		data := fmt.Sprintf(`{"channels":%d}`, len(channels))
		testenv.Call(t, env.Events.PublishEvent, &redialv1.PublishEventRequest{OrganizationId: "app_1", Type: "a.b", Data: data, Channels: channels})
	}

	for _, hook := range webhooksOf(t, env, "app_1") {
		testenv.Call(t, env.Webhooks.RecoverWebhook, &redialv1.RecoverWebhookRequest{WebhookId: hook.GetId()})
	}
	receiver.WaitFor(1)
	env.Settle()

	if got := receiver.Requests(); len(got) != 1 || string(got[0].Body) != `{"channels":2}` {
		t.Errorf("got %d requests, the first with %s; want only the channel's event", len(got), got[0].Body)
	}
}

func TestHeaderNamesKeepTheCaseThatSvixSent(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	env, ep := testenv.New(t), newEndpoint("ep_1", "http://"+listener.Addr().String())
	ep.headers = map[string]string{"x-tenant-id": "7", "X-API-Version": "2", "user-agent": "ours"}
	mock := &mockSvix{apps: []mockApp{{ApplicationOut: svix.ApplicationOut{Id: "app_1"}, endpoints: []mockEndpoint{ep}}}}
	mustApply(t, env.URL, exportSvix(t, mock.start(t)).stdout, "2 created, 1 updated, 0 unchanged.")

	env.Publish("app_1", "a.b", "{}")
	conn, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	raw, err := bufio.NewReader(conn).ReadString('}')

	if !strings.Contains(raw, "\nx-tenant-id: 7\r") || !strings.Contains(raw, "\nX-API-Version: 2\r") || strings.Count(strings.ToLower(raw), "user-agent") != 1 {
		t.Errorf("got %v and:\n%s", err, raw)
	}
}

func TestWhatSvixRefusesToShowIsListedAsUnknown(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusForbidden, http.StatusNotFound} {
		mock := &mockSvix{apps: []mockApp{{ApplicationOut: svix.ApplicationOut{Id: "app_1"}, endpoints: []mockEndpoint{newEndpoint("ep_1", "https://example.com/")}}}}
		mock.refuse = func(w http.ResponseWriter, req *http.Request, _ int) bool {
			refused := strings.Contains(req.URL.Path, "/operational-webhook/") ||
				slices.Contains([]string{"oauth-config", "mtls-config", "ca", "transformation", "destination"}, path.Base(req.URL.Path))
			if refused {
				w.WriteHeader(status)
			}
			return refused
		}
		r := exportSvix(t, mock.start(t))
		if r.code != 0 || !strings.Contains(r.stdout, "status: active") {
			t.Fatalf("%d: got exit code %d and:\n%s%s", status, r.code, r.stdout, r.stderr)
		}
		for _, text := range []string{
			"OAuth: unknown for endpoint ep_1", "mutual TLS: unknown for endpoint ep_1", "private authorities: unknown for endpoint ep_1",
			"transformations: unknown for endpoint ep_1", "destinations: unknown for application app_1", "operational endpoints: unknown",
		} {
			if strings.Contains(r.stderr, text) != (status == http.StatusForbidden) {
				t.Errorf("%d: looked for %q in:\n%s", status, text, r.stderr)
			}
		}
		if strings.Contains(r.stdout, "OAuth") != (status == http.StatusForbidden) {
			t.Errorf("%d: looked for a comment on OAuth in:\n%s", status, r.stdout)
		}
	}
}

func TestTheCatalogAndTheDefaultsMoveFromSvix(t *testing.T) {
	t.Parallel()
	const newest = `{"$defs":{"n":{"description":"${HOME}","maximum":9007199254740993}},"$ref":"#/$defs/n","examples":[10]}`
	schemas := func(versionsAndTexts ...string) map[string]any {
		versions := make(map[string]any)
		for pair := range slices.Chunk(versionsAndTexts, 2) {
			versions[pair[0]] = json.RawMessage(pair[1])
		}
		return versions
	}
	cases := []struct {
		from   svix.EventTypeOut
		want   *redialv1.EventType
		listed string
	}{
		{svix.EventTypeOut{Name: "versions", Schemas: schemas("2", `{"examples":[2]}`, "10", newest)}, &redialv1.EventType{Schema: newest, Example: "10"}, "only version 10"},
		{svix.EventTypeOut{Name: "refused", Schemas: schemas("1", `{"$ref":"other.json","example":1}`)}, &redialv1.EventType{Example: "1"}, "its schema is left out"},
		{svix.EventTypeOut{Name: "misfit", Schemas: schemas("1", `{"type":"object","example":1}`)}, &redialv1.EventType{Schema: `{"type":"object","example":1}`, Example: "{}"}, "its example is left out"},
		{svix.EventTypeOut{Name: "null", Schemas: schemas("1", `null`)}, &redialv1.EventType{Example: "{}"}, ""},
		{svix.EventTypeOut{Name: "old", Description: "Text.", Deprecated: true}, &redialv1.EventType{Description: "Text.", Deprecated: true, Example: "{}"}, ""},
		{svix.EventTypeOut{Name: "beta", FeatureFlag: new("beta")}, &redialv1.EventType{Hidden: true, Example: "{}"}, "hidden from every customer"},
		{svix.EventTypeOut{Name: "archived", Archived: new(true)}, &redialv1.EventType{Hidden: true, Example: "{}"}, ""},
	}
	mock := &mockSvix{apps: []mockApp{{ApplicationOut: svix.ApplicationOut{Id: "app_1", Uid: new(strings.Repeat("u", 256))}}}}
	for _, c := range cases {
		mock.eventTypes = append(mock.eventTypes, c.from)
	}
	env, export := testenv.New(t), exportSvix(t, mock.start(t))
	env.CreateOrganization("app_1") // As an earlier import left it.
	mustApply(t, env.URL, export.stdout, "7 created, 2 updated, 0 unchanged.")
	mustApply(t, env.URL, export.stdout, "0 created, 0 updated, 9 unchanged.")

	stored := make(map[string]*redialv1.EventType)
	for _, got := range testenv.Call(t, env.Events.ListEventTypes, &redialv1.ListEventTypesRequest{}).GetEventTypes() {
		stored[got.GetName()] = got
	}
	for _, c := range cases {
		got := stored[c.from.Name]
		c.want.Name, c.want.Etag, c.want.CreatedAt, c.want.UpdatedAt = c.from.Name, got.GetEtag(), got.GetCreatedAt(), got.GetUpdatedAt()
		if !proto.Equal(got, c.want) {
			t.Errorf("got %v, want %v", got, c.want)
		}
		if strings.Contains(export.stderr, "event type "+c.from.Name+": "+c.listed) != (c.listed != "") {
			t.Errorf("for %s, want %q in:\n%s", c.from.Name, c.listed, export.stderr)
		}
	}

	env.CreateOrganization("newcomer")
	for _, id := range []string{"app_1", "newcomer"} {
		org := testenv.Call(t, env.Organizations.GetOrganization, &redialv1.GetOrganizationRequest{OrganizationId: id}).GetOrganization()
		if got := org.GetRetention().AsDuration(); got != 90*24*time.Hour {
			t.Errorf("%s keeps events for %v", id, got)
		}
	}
	receiver := testenv.NewReceiver(t)
	_, secret := env.CreateWebhook("app_1", receiver.URL)
	env.Publish("app_1", "old", `{"a":1}`)
	mockEndpoint{key: secret}.expectRequest(t, receiver.WaitFor(1)[0], `{"a":1}`)
}
