package console_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/app"
	"github.com/redial-webhooks/redial/internal/testenv"
	"github.com/redial-webhooks/redial/internal/testenv/webtest"
)

// signIn returns the answer to the sign-in form, without following it.
func (f *fixture) signIn(key, next string) webtest.View {
	f.t.Helper()
	v := webtest.NewVisitor(f.t)
	v.Client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return v.Post(f.at("sign-in"), url.Values{"key": {key}, "next": {next}})
}

func TestOnlyTheOperatorsKeysOpenTheConsole(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	customer := testenv.Call(t, f.Organizations.CreateApiKey, &redialv1.CreateApiKeyRequest{OrganizationId: "acme", Scope: "manage"})
	link := testenv.Call(t, f.Organizations.CreatePortalLink, &redialv1.CreatePortalLinkRequest{OrganizationId: "acme"})
	for key, status := range map[string]int{
		"":                                    http.StatusUnauthorized,
		"wrong":                               http.StatusUnauthorized,
		strings.Repeat("long", 5000):          http.StatusUnauthorized,
		customer.GetToken():                   http.StatusForbidden,
		link.GetToken():                       http.StatusForbidden,
		f.key("", "publish").GetToken():       http.StatusForbidden,
		f.key("", "support").GetToken():       http.StatusSeeOther,
		f.key("", "provision").GetToken():     http.StatusSeeOther,
		"\uFEFF " + testenv.AdminKey + "\r\n": http.StatusSeeOther,
	} {
		answer := f.signIn(key, "").Is(status)
		expect(t, "a cookie is set", answer.Header.Get("Set-Cookie") != "", status == http.StatusSeeOther)
	}
}

func TestSigningInLeadsToThePageThatWasWantedAndNowhereElse(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	webtest.NewVisitor(t).Get(f.at("organization?id=acme")).Is(http.StatusUnauthorized).Lacks("Acme Inc").
		Press("Sign in", url.Values{"key": {"wrong"}}).Is(http.StatusUnauthorized, "wrong or revoked").
		Press("Sign in", url.Values{"key": {testenv.AdminKey}}).Is(http.StatusOK, "Acme Inc")
	for _, next := range []string{"https://example.com", "//example.com", `/../\example.com`, "/%2e%2e/portal", "example.com"} {
		expect(t, next, f.signIn(testenv.AdminKey, next).Header.Get("Location"), "/console/")
	}
}

func TestTheCookieIsNoKeyAndEndsWithTheSession(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(c *app.Config) {
		c.PublicURL, c.Embedding.FrameAncestors = "https://hooks.example", []string{"https://app.example"}
	})
	answer := f.signIn(testenv.AdminKey, "")
	cookie, err := http.ParseSetCookie(answer.Header.Get("Set-Cookie"))
	if err != nil || !cookie.HttpOnly || !cookie.Secure || cookie.SameSite != http.SameSiteLaxMode || cookie.Path != "/console" || strings.Contains(cookie.Value, testenv.AdminKey) {
		t.Fatalf("got the cookie %v, %v", cookie, err)
	}
	with := func(value string) webtest.View {
		return webtest.NewVisitor(t).Do(http.MethodGet, f.at("organizations"), nil, http.Header{"Cookie": {cookie.Name + "=" + value}})
	}
	page := with(cookie.Value).Is(http.StatusOK)
	expect(t, "framing is forbidden", strings.HasSuffix(page.Header.Get("Content-Security-Policy"), "frame-ancestors 'none'"), true)
	expect(t, "caching", page.Header.Get("Cache-Control"), "no-store")

	testenv.Refused(t, connect.CodeUnauthenticated, f.As(cookie.Value).Organizations.ListOrganizations, &redialv1.ListOrganizationsRequest{})
	webtest.NewVisitor(t).Get(f.at("enter?token="+cookie.Value)).Is(http.StatusOK, "That link has expired")
	with(testenv.AdminKey).Is(http.StatusUnauthorized)
	with(cookie.Value[:len(cookie.Value)-4]).Is(http.StatusUnauthorized)
	f.Clock.Advance(12 * time.Hour)
	with(cookie.Value).Is(http.StatusUnauthorized, "Your session has ended")
}

func TestSigningOutOrRevokingTheKeyEndsASession(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	key := f.key("Dana", "provision")
	f.visitor(key.GetToken()).Get(f.at("")).Press("Sign out", nil).Is(http.StatusOK, "You are signed out").Get(f.at("")).Is(http.StatusUnauthorized)

	form := f.visitor(key.GetToken()).Get(f.at("organization/edit?id=acme"))
	f.visitor(testenv.AdminKey).Get(f.at("keys")).Press("Revoke for good", nil).Is(http.StatusOK, "The key is revoked").Lacks("Dana")
	form.Press("Save", url.Values{"name": {"Renamed"}}).Is(http.StatusUnauthorized, "revoked", "changed nothing")
}

func TestAFormFromAnotherSiteChangesNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	v, confirm := f.visitor(testenv.AdminKey), url.Values{"step": {"confirm"}, "key": {testenv.AdminKey}}
	for _, header := range []http.Header{{"Sec-Fetch-Site": {"cross-site"}}, {"Sec-Fetch-Site": {"same-site"}}, {"Origin": {"https://example.com"}}} {
		for _, page := range []string{"on-call/hold", "sign-in", "leave"} {
			v.Do(http.MethodPost, f.at(page), confirm, header).Is(http.StatusForbidden, "another site")
		}
	}
	v.Get(f.at("on-call")).Is(http.StatusOK, "There is no hold")
	v.Do(http.MethodPost, f.at("on-call/hold"), confirm, http.Header{"Origin": {f.URL}}).Is(http.StatusOK, "All sending is held")
}

func TestTheConsoleWorksUnderAPathOfThePublicURL(t *testing.T) {
	t.Parallel()
	proxy := httptest.NewUnstartedServer(nil)
	t.Cleanup(proxy.Close)
	f := newFixture(t, func(c *app.Config) { c.PublicURL = "http://" + proxy.Listener.Addr().String() + "/hooks" })
	node, err := url.Parse(f.URL)
	expect(t, "parsing the node's URL", err, nil)
	proxy.Config.Handler = http.StripPrefix("/hooks", httputil.NewSingleHostReverseProxy(node))
	proxy.Start()

	webtest.NewVisitor(t).Get(f.Node.Console.Link(testenv.AdminKey)).Is(http.StatusOK, "Overview").
		Follow("Organizations").Follow("Acme Inc").Press("Open the portal", nil).Is(http.StatusOK, "Acme Inc", "Add webhook")
}
