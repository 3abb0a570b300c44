package portal_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/app"
	"github.com/redial-webhooks/redial/internal/testenv"
	"github.com/redial-webhooks/redial/internal/testenv/webtest"
)

func TestAnExpiredLinkSaysHowToGetANewOne(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	link, inside := f.link(), f.visitor()
	f.Clock.Advance(24 * time.Hour)

	inside.Get(f.at("webhooks")).Is(http.StatusUnauthorized, "This link has expired", "To get a new link").Lacks("Acme")
	late := webtest.NewVisitor(t).Get(link.GetUrl()).Is(http.StatusUnauthorized, "This link has expired", "To get a new link")
	if late.URL.RawQuery != "" {
		t.Errorf("ended up at %s, want no token in the address", late.URL)
	}
	webtest.NewVisitor(t).Get(f.at("webhooks/whk_1")).Is(http.StatusUnauthorized, "You need a link", "To get a new link")
}

func TestOnlyAPortalTokenOpensThePortal(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	key := testenv.Call(t, f.Organizations.CreateApiKey, &redialv1.CreateApiKeyRequest{OrganizationId: "acme", Name: "ci", Scope: "manage"})
	for _, token := range []string{"", "rdl_portal_CUTSHORT", key.GetToken(), testenv.AdminKey} {
		webtest.NewVisitor(t).Get(f.at("enter?token=" + token)).Is(http.StatusUnauthorized)
		webtest.NewVisitor(t).Do(http.MethodGet, f.at("webhooks"), nil, http.Header{"Cookie": {"redial_portal=" + token}}).Is(http.StatusUnauthorized)
	}
}

func TestSigningOutForgetsTheLink(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.visitor().Get(f.URL+"/portal").Press("Sign out", nil).Is(http.StatusOK, "You are signed out").
		Get(f.at("webhooks")).Is(http.StatusUnauthorized)
}

func TestTheCookieAndThePagesAreLockedDown(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(c *app.Config) { c.PublicURL = "https://hooks.example.com" })
	v := webtest.NewVisitor(t)
	v.Client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	header := v.Get(f.at("enter?token=" + f.link().GetToken())).Is(http.StatusSeeOther).Header

	cookie, err := http.ParseSetCookie(header.Get("Set-Cookie"))
	if err != nil || !cookie.HttpOnly || !cookie.Secure || cookie.SameSite != http.SameSiteLaxMode || cookie.Path != "/portal" || cookie.MaxAge != 86400 {
		t.Errorf("got the cookie %v, %v", cookie, err)
	}
	policy := header.Get("Content-Security-Policy")
	if !strings.Contains(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("got the policy %q", policy)
	}
	if got := header.Get("Cache-Control"); got != "no-store" {
		t.Errorf("got Cache-Control %q, want no-store", got)
	}
}

func TestAFormFromAnotherSiteChangesNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	hook, _ := f.CreateWebhook("acme", testenv.NewReceiver(t).URL)
	v, pause, values := f.visitor(), f.at("webhooks/"+hook+"/settings"), url.Values{"organization": {"acme"}, "pause": {"on"}}

	for _, header := range []http.Header{
		{"Sec-Fetch-Site": {"cross-site"}},
		{"Sec-Fetch-Site": {"same-site"}},
		{"Origin": {"https://elsewhere.example"}},
		{"Origin": {"null"}},
	} {
		v.Do(http.MethodPost, pause, values, header).Is(http.StatusForbidden, "another site")
	}
	v.Get(pause + "?pause=on").Is(http.StatusOK)
	if got := f.Webhook(hook).GetStatus(); got != "active" {
		t.Errorf("the webhook is %s", got)
	}
	v.Do(http.MethodPost, pause, values, http.Header{"Origin": {f.URL}}).Is(http.StatusOK, "Webhook paused")
}

// pagesAndChanges gives acme one of everything, and returns the addresses that name them.
func pagesAndChanges(f *fixture) (hook string, pages, changes []string) {
	hook, _ = f.CreateWebhook("acme", testenv.NewReceiver(f.t).URL+"/private")
	event := f.Publish("acme", "order.paid", `{"private":true}`)
	testenv.Call(f.t, f.Webhooks.CreateWebhookReplay, &redialv1.CreateWebhookReplayRequest{WebhookId: hook})
	f.Settle()
	w, d := "webhooks/"+hook, "deliveries/"+f.Deliveries(hook)[0].GetId()
	pages = []string{w, w + "/settings", w + "/secret?reveal", w + "/test", w + "/delete", w + "/replays?preview=on", d, d + "/payload", "events/" + event}
	changes = []string{
		w + "/settings", w + "/secret", w + "/test", w + "/resume", w + "/recover", w + "/replays",
		w + "/replays/" + f.replays(hook)[0].GetId() + "/cancel", d + "/resend", w + "/delete",
	}
	return hook, pages, changes
}

// anyChange is a form that every change accepts.
func anyChange(t *testing.T, organization string) url.Values {
	return url.Values{"organization": {organization}, "url": {testenv.NewReceiver(t).URL}, "events": {"*"}, "overlap": {"1h"}, "since": {"2020-01-01T00:00"}}
}

func TestAnotherOrganizationsIDsAreNotFound(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	_, pages, changes := pagesAndChanges(f)
	f.CreateOrganization("rival")
	owner, rival := f.visitor(), f.visitor(func(req *redialv1.CreatePortalLinkRequest) { req.OrganizationId = "rival" })

	for _, path := range pages {
		owner.Get(f.at(path)).Is(http.StatusOK)
		rival.Get(f.at(path)).Is(http.StatusNotFound).Lacks("private")
	}
	for _, path := range changes {
		rival.Post(f.at(path), anyChange(t, "rival")).Is(http.StatusNotFound).Lacks("private")
	}
	rival.Get(f.at("webhooks")).Is(http.StatusOK, "No webhooks yet")
	rival.Get(f.at("events")).Is(http.StatusOK, "No events yet")
}

func TestAReadOnlyLinkIsRefusedEveryChange(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	hook, _, changes := pagesAndChanges(f)
	v, before := f.visitor(readOnly), f.Webhook(hook).String()

	for _, path := range append(changes, "webhooks/new") {
		v.Post(f.at(path), anyChange(t, "acme")).Is(http.StatusForbidden, "Your link is read-only")
	}
	if after := f.Webhook(hook).String(); after != before {
		t.Errorf("the webhook was %s, and is %s", before, after)
	}
}

func TestAFormLeftOpenDoesNotActForTheNextLinksOrganization(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.CreateOrganization("other")
	v := f.visitor()
	tab := v.Get(f.at("webhooks/new"))
	v.Get(f.link(func(req *redialv1.CreatePortalLinkRequest) { req.OrganizationId = "other" }).GetUrl())

	tab.Press("Add webhook", url.Values{"url": {testenv.NewReceiver(t).URL}}).Is(http.StatusConflict, "another organization")
}

func TestThePortalWorksBehindAProxyThatAddsAPath(t *testing.T) {
	t.Parallel()
	proxy := httptest.NewUnstartedServer(nil)
	t.Cleanup(proxy.Close)
	f := newFixture(t, func(c *app.Config) { c.PublicURL = "http://" + proxy.Listener.Addr().String() + "/hooks/" })
	node, err := url.Parse(f.URL)
	if err != nil {
		t.Fatal(err)
	}
	proxy.Config.Handler = http.StripPrefix("/hooks", httputil.NewSingleHostReverseProxy(node))
	proxy.Start()

	f.visitor().Get(proxy.URL+"/hooks/portal/").Follow("Add webhook").
		Press("Add webhook", url.Values{"url": {testenv.NewReceiver(t).URL}}).Is(http.StatusOK, "Webhook added")
}

func TestTheServersOwnAddressLeadsToThePortal(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	v := webtest.NewVisitor(t)
	v.Get(f.URL).Is(http.StatusUnauthorized, "You need a link")
	for _, other := range []webtest.View{v.Get(f.URL + "/nowhere"), v.Post(f.URL, nil)} {
		if strings.HasPrefix(other.URL.Path, "/portal") {
			t.Errorf("got %s, want only GET / redirected", other.URL)
		}
	}
}
