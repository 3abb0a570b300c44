package portal_test

import (
	"net/http"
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

// A fixture is a node with the organization acme, whose webhooks get two attempts a minute
// apart and are paused by their second failed delivery. Its clock stands still.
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
		RetryDelays:     []*durationpb.Duration{durationpb.New(time.Minute)},
		ResponseTimeout: durationpb.New(time.Minute), // Some receivers delay their answers while a page loads.
		PauseRules:      []*redialv1.PauseRule{{FailedDeliveries: 2}},
	}})
	f.CreateOrganization("acme", func(o *redialv1.CreateOrganizationRequest) { o.Name, o.Policy = "Acme Inc", "brief" })
	return f
}

// link returns a link to acme's portal that works for a day.
func (f *fixture) link(options ...func(*redialv1.CreatePortalLinkRequest)) *redialv1.CreatePortalLinkResponse {
	f.t.Helper()
	req := &redialv1.CreatePortalLinkRequest{OrganizationId: "acme", Ttl: durationpb.New(24 * time.Hour)}
	for _, option := range options {
		option(req)
	}
	return testenv.Call(f.t, f.Organizations.CreatePortalLink, req)
}

func readOnly(req *redialv1.CreatePortalLinkRequest) { req.ReadOnly = true }

// at returns the address of a page.
func (f *fixture) at(path string) string { return f.URL + "/portal/" + path }

func (f *fixture) describe(name, description, example string) {
	f.t.Helper()
	testenv.Call(f.t, f.Events.PutEventType, &redialv1.PutEventTypeRequest{
		EventType: &redialv1.EventType{Name: name, Description: description, Example: example},
	})
}

// pass moves the clock on, between doing what was due and what has become due.
func (f *fixture) pass(d time.Duration) {
	f.t.Helper()
	f.Settle()
	f.Clock.Advance(d)
	f.Settle()
}

func (f *fixture) webhooks() []*redialv1.Webhook {
	f.t.Helper()
	return testenv.Call(f.t, f.Webhooks.ListWebhooks, &redialv1.ListWebhooksRequest{OrganizationId: "acme"}).GetWebhooks()
}

func (f *fixture) replays(webhookID string) []*redialv1.Replay {
	f.t.Helper()
	return testenv.Call(f.t, f.Webhooks.ListWebhookReplays, &redialv1.ListWebhookReplaysRequest{WebhookId: webhookID}).GetReplays()
}

func (f *fixture) secret(webhookID string) string {
	f.t.Helper()
	return testenv.Call(f.t, f.Webhooks.GetWebhookSecret, &redialv1.GetWebhookSecretRequest{WebhookId: webhookID}).GetSecret()
}

// visitor returns one who has followed a link.
func (f *fixture) visitor(options ...func(*redialv1.CreatePortalLinkRequest)) *webtest.Visitor {
	f.t.Helper()
	v := webtest.NewVisitor(f.t)
	v.Get(f.link(options...).GetUrl()).Is(http.StatusOK)
	return v
}
