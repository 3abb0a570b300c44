package portal_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/redial-webhooks/redial/internal/app"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestLinksLeadThroughTheOperatorsSignInAndBack(t *testing.T) {
	t.Parallel()
	operator := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "Sign in to %s for %s.", r.FormValue("product"), r.FormValue("next"))
	}))
	t.Cleanup(operator.Close)
	f := newFixture(t, func(c *app.Config) {
		c.Embedding.ReturnURL = &url.URL{Scheme: "http", Host: operator.Listener.Addr().String(), RawQuery: "product=hooks"}
	})
	old, form := f.link(), f.visitor().get(f.at("webhooks/new"))
	f.Clock.Advance(24 * time.Hour)

	for _, address := range []string{f.at("events?tag=a"), old.GetUrl() + "&next=%2Fevents%3Ftag%3Da"} {
		newVisitor(t).get(address).is(http.StatusOK, "Sign in to hooks for /events?tag=a.").
			get(f.link().GetUrl()).is(http.StatusOK, "No events match").
			get(f.link().GetUrl()).is(http.StatusOK, "No webhooks yet")
	}
	form.do(http.MethodPost, form.url.String(), nil, http.Header{"Referer": {form.url.String()}}).
		is(http.StatusUnauthorized, "changed nothing").follow("Sign in").is(http.StatusOK, "for /webhooks/new.")
}

func TestAClickAfterExpiryLeadsThroughTheSignInAndBackInABrowser(t *testing.T) {
	t.Parallel()
	b, operator := newBrowser(t), httptest.NewUnstartedServer(nil)
	t.Cleanup(operator.Close)
	f := newFixture(t, func(c *app.Config) {
		c.Embedding.ReturnURL = &url.URL{Scheme: "http", Host: strings.Replace(operator.Listener.Addr().String(), "127.0.0.1", "localhost", 1)}
	})
	b.open(f.link().GetUrl())
	f.Clock.Advance(24 * time.Hour)
	link := f.link().GetUrl()
	operator.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!DOCTYPE html><a href="%s">Go on</a>`, link)
	})
	operator.Start()

	b.click("Events")
	until(t, b, `location.search === "?next=%%2Fevents"`)
	b.click("Go on")

	until(t, b, `document.body.innerText.includes("No events yet")`)
}

func TestWithNoReturnURLThePageIsRememberedForTheNextLink(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	door := newVisitor(t).get(f.at("events?tag=a")).is(http.StatusUnauthorized, "the page that you wanted")
	door.get(f.link().GetUrl()).is(http.StatusOK, "No events match")
	door.follow("I have opened a new link").is(http.StatusOK, "No events match")
}

func TestALinkLeadsToNothingButAPageOfThePortal(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	v := newVisitor(t)
	v.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	for _, next := range []string{"https://elsewhere.example/events", "//elsewhere.example/events", `/\elsewhere.example`, "/../healthz", "/webhooks/%2e%2e", "/enter?token=x", "events"} {
		if got := v.get(f.link().GetUrl() + "&next=" + url.QueryEscape(next)).header.Get("Location"); got != "/portal/webhooks" {
			t.Errorf("next=%s leads to %s", next, got)
		}
	}
}

func TestThePortalStaysUnderAnHTTPSProxysPath(t *testing.T) {
	t.Parallel()
	proxy := httptest.NewUnstartedServer(nil)
	t.Cleanup(proxy.Close)
	origin := "https://" + proxy.Listener.Addr().String()
	f := newFixture(t, func(c *app.Config) { c.PublicURL = origin + "/hooks" })
	node, err := url.Parse(f.URL)
	if err != nil {
		t.Fatal(err)
	}
	proxy.Config.Handler = http.StripPrefix("/hooks", &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(node) }})
	proxy.StartTLS()
	v := newVisitor(t)
	v.client.Transport = proxy.Client().Transport
	v.get(f.link().GetUrl()).is(http.StatusOK)

	for _, path := range []string{"", "/", "/portal", "/portal/", "/portal//webhooks", "/portal/webhooks/"} {
		v.get(origin+"/hooks"+path).is(http.StatusOK, "No webhooks yet")
	}
	form := v.get(origin + "/hooks/portal/webhooks/new")
	_, values := form.form("Add webhook")
	values.Set("url", testenv.NewReceiver(t).URL)
	v.do(http.MethodPost, form.url.String(), values, http.Header{"Origin": {origin}}).is(http.StatusOK, "Webhook added")
}

func TestAFrameThatKeepsNoCookieOffersATab(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(c *app.Config) { c.Embedding.FrameAncestors = []string{"https://app.example.com"} })
	frame := newVisitor(t)
	frame.client.Jar = nil
	offer := frame.do(http.MethodGet, f.link().GetUrl(), nil, http.Header{"Sec-Fetch-Dest": {"iframe"}}).is(http.StatusUnauthorized, "in a new tab")
	offer.visitor = newVisitor(t)
	offer.follow("Open the portal").is(http.StatusOK, "No webhooks yet", "Sign out")
}
