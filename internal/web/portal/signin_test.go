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
	"github.com/redial-webhooks/redial/internal/testenv/webtest"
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
	old, form := f.link(), f.visitor().Get(f.at("webhooks/new"))
	f.Clock.Advance(24 * time.Hour)

	for _, address := range []string{f.at("events?tag=a"), old.GetUrl() + "&next=%2Fevents%3Ftag%3Da"} {
		webtest.NewVisitor(t).Get(address).Is(http.StatusOK, "Sign in to hooks for /events?tag=a.").
			Get(f.link().GetUrl()).Is(http.StatusOK, "No events match").
			Get(f.link().GetUrl()).Is(http.StatusOK, "No webhooks yet")
	}
	form.Do(http.MethodPost, form.URL.String(), nil, http.Header{"Referer": {form.URL.String()}}).
		Is(http.StatusUnauthorized, "changed nothing").Follow("Sign in").Is(http.StatusOK, "for /webhooks/new.")
}

func TestAClickAfterExpiryLeadsThroughTheSignInAndBackInABrowser(t *testing.T) {
	t.Parallel()
	b, operator := webtest.NewBrowser(t), httptest.NewUnstartedServer(nil)
	t.Cleanup(operator.Close)
	f := newFixture(t, func(c *app.Config) {
		c.Embedding.ReturnURL = &url.URL{Scheme: "http", Host: strings.Replace(operator.Listener.Addr().String(), "127.0.0.1", "localhost", 1)}
	})
	b.Open(f.link().GetUrl())
	f.Clock.Advance(24 * time.Hour)
	link := f.link().GetUrl()
	operator.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!DOCTYPE html><a href="%s">Go on</a>`, link)
	})
	operator.Start()

	b.Click("Events")
	until(t, b, `location.search === "?next=%%2Fevents"`)
	b.Click("Go on")

	until(t, b, `document.body.innerText.includes("No events yet")`)
}

func TestWithNoReturnURLThePageIsRememberedForTheNextLink(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	door := webtest.NewVisitor(t).Get(f.at("events?tag=a")).Is(http.StatusUnauthorized, "the page that you wanted")
	door.Get(f.link().GetUrl()).Is(http.StatusOK, "No events match")
	door.Follow("I have opened a new link").Is(http.StatusOK, "No events match")
}

func TestALinkLeadsToNothingButAPageOfThePortal(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	v := webtest.NewVisitor(t)
	v.Client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	for _, next := range []string{"https://elsewhere.example/events", "//elsewhere.example/events", `/\elsewhere.example`, "/../healthz", "/webhooks/%2e%2e", "/enter?token=x", "events"} {
		if got := v.Get(f.link().GetUrl() + "&next=" + url.QueryEscape(next)).Header.Get("Location"); got != "/portal/webhooks" {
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
	v := webtest.NewVisitor(t)
	v.Client.Transport = proxy.Client().Transport
	v.Get(f.link().GetUrl()).Is(http.StatusOK)

	for _, path := range []string{"", "/", "/portal", "/portal/", "/portal//webhooks", "/portal/webhooks/"} {
		v.Get(origin+"/hooks"+path).Is(http.StatusOK, "No webhooks yet")
	}
	form := v.Get(origin + "/hooks/portal/webhooks/new")
	_, values := form.Form("Add webhook")
	values.Set("url", testenv.NewReceiver(t).URL)
	v.Do(http.MethodPost, form.URL.String(), values, http.Header{"Origin": {origin}}).Is(http.StatusOK, "Webhook added")
}

func TestAFrameThatKeepsNoCookieOffersATab(t *testing.T) {
	t.Parallel()
	f := newFixture(t, func(c *app.Config) { c.Embedding.FrameAncestors = []string{"https://app.example.com"} })
	frame := webtest.NewVisitor(t)
	frame.Client.Jar = nil
	offer := frame.Do(http.MethodGet, f.link().GetUrl(), nil, http.Header{"Sec-Fetch-Dest": {"iframe"}}).Is(http.StatusUnauthorized, "in a new tab")
	offer.Visitor = webtest.NewVisitor(t)
	offer.Follow("Open the portal").Is(http.StatusOK, "No webhooks yet", "Sign out")
}
