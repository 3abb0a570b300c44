package console_test

import (
	"net/http"
	"net/url"
	"os"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/app"
	"github.com/redial-webhooks/redial/internal/testenv"
	"github.com/redial-webhooks/redial/internal/testenv/webtest"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// A fixture is a node with the organizations acme and globex, whose webhooks get one attempt
// and are paused by their third failed delivery. Its clock stands still.
type fixture struct {
	*testenv.Env
	t *testing.T
}

func newFixture(t *testing.T, options ...func(*app.Config)) *fixture {
	t.Helper()
	f := &fixture{testenv.New(t, options...), t}
	f.Clock.Advance(0)
	testenv.Call(t, f.Policies.PutPolicy, &redialv1.PutPolicyRequest{Policy: &redialv1.Policy{
		Name:            "brief",
		NoRetries:       true,
		ResponseTimeout: durationpb.New(time.Minute), // Some receivers hold their answers while a page loads.
		PauseRules:      []*redialv1.PauseRule{{FailedDeliveries: 3}},
	}})
	f.addOrganization("acme", "Acme Inc")
	f.addOrganization("globex", "Globex")
	return f
}

func (f *fixture) addOrganization(id, name string) {
	f.t.Helper()
	f.CreateOrganization(id, func(o *redialv1.CreateOrganizationRequest) { o.Name, o.Policy = name, "brief" })
}

// at returns the address of a page.
func (f *fixture) at(path string) string { return f.URL + "/console/" + path }

// key returns a new key of the operator's.
func (f *fixture) key(name, scope string) *redialv1.CreateApiKeyResponse {
	f.t.Helper()
	return testenv.Call(f.t, f.Organizations.CreateApiKey, &redialv1.CreateApiKeyRequest{Name: name, Scope: scope})
}

// visitor returns one who has signed in.
func (f *fixture) visitor(key string) *webtest.Visitor {
	f.t.Helper()
	v := webtest.NewVisitor(f.t)
	v.Get(f.at("")).Press("Sign in", url.Values{"key": {key}}).Is(http.StatusOK, "Sign out")
	return v
}

// browser returns one that has signed in.
func (f *fixture) browser(key string) *webtest.Browser {
	f.t.Helper()
	b := webtest.NewBrowser(f.t)
	b.Open(f.URL + "/console")
	b.Fill("key", key)
	b.PressEnter("key")
	return b
}

// publish publishes events one at a time, each a second after the one before has been attempted.
func (f *fixture) publish(n int, organizationID, eventType string) (lastID string) {
	f.t.Helper()
	for range n {
		lastID = f.Publish(organizationID, eventType, `{"order":42}`)
		f.Settle()
		f.Clock.Advance(time.Second)
	}
	return lastID
}

// failing gives an organization a webhook whose receiver answers 503 to a number of events.
func (f *fixture) failing(organizationID string, events int) (string, *testenv.Receiver) {
	f.t.Helper()
	receiver := testenv.NewReceiver(f.t, http.StatusServiceUnavailable)
	id, _ := f.CreateWebhook(organizationID, receiver.URL)
	f.publish(events, organizationID, "order.paid")
	return id, receiver
}

// awaitTraffic waits until the totals have a number of attempts.
func (f *fixture) awaitTraffic(attempts int) {
	f.t.Helper()
	testenv.Eventually(f.t, "the totals to be saved", func() bool {
		return f.Count(`SELECT coalesce(sum(attempts), 0) FROM redial.traffic WHERE step = '1 hour'`) == attempts
	})
}

func (f *fixture) exec(statement string, args ...any) {
	f.t.Helper()
	if _, err := f.Node.DB.General.Exec(f.t.Context(), statement, args...); err != nil {
		f.t.Fatal(err)
	}
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}
