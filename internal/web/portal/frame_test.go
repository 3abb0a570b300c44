package portal_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/app"
	"github.com/redial-webhooks/redial/internal/testenv"
	"github.com/redial-webhooks/redial/internal/testenv/webtest"
)

// inFrame runs scripts in one frame of a Firefox's tab.
func (b *firefox) inFrame(index int) *firefox {
	tree := b.call("browsingContext.getTree", fmt.Sprintf(`{"root":%q}`, b.context))
	return &firefox{b.t, b.conn, tree.Contexts[0].Children[index].Context}
}

func TestTwoOrganizationsWorkInFramesOfAnotherSite(t *testing.T) {
	t.Parallel()
	b := newFirefox(t)
	product := httptest.NewUnstartedServer(nil)
	t.Cleanup(product.Close)
	origin := strings.Replace("http://"+product.Listener.Addr().String(), "127.0.0.1", "localhost", 1)
	f := newFixture(t, func(c *app.Config) { c.Embedding.FrameAncestors = []string{origin} })
	f.CreateOrganization("other")
	receiver := testenv.NewReceiver(t, http.StatusBadGateway)
	hook, _ := f.CreateWebhook("acme", receiver.URL)
	f.Publish("acme", "order.paid", `{}`)
	f.Settle()
	acme := f.link().GetUrl() + "&next=/deliveries/" + f.Deliveries(hook)[0].GetId()
	other := f.link(func(req *redialv1.CreatePortalLinkRequest) { req.OrganizationId = "other" }).GetUrl() + "&next=/webhooks/new"
	product.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!DOCTYPE html><iframe src="%s"></iframe><iframe src="%s"></iframe>`, acme, other)
	})
	product.Start()
	b.Open(origin)
	first, second := b.inFrame(0), b.inFrame(1)

	const shows = `document.body.innerText.includes(%q)`
	until(t, first, shows+` && !document.querySelector(".top") && !location.search`, "Attempt 1")
	second.Script(fmt.Sprintf(`(window.url = document.getElementById("field-url"), url.value = %q, url.form.requestSubmit())`, receiver.URL))
	until(t, second, shows, "Webhook added")
	if n := len(f.webhooks()); n != 1 {
		t.Errorf("acme has %d webhooks after the other organization added one", n)
	}
	f.pass(time.Minute)
	until(t, first, shows, "Attempt 2")
	second.Script(`document.querySelector("[data-copy]").click()`)
	until(t, second, shows, "Copied")
}

func TestAFrameWorksInChromiumWithThirdPartyCookiesBlocked(t *testing.T) {
	t.Parallel()
	// The last two flags let the test's scripts reach into the frame.
	b := webtest.NewBrowser(t, chromedp.Flag("test-third-party-cookie-phaseout", true), chromedp.Flag("disable-site-isolation-trials", true), chromedp.Flag("disable-web-security", true))
	product := httptest.NewUnstartedServer(nil)
	t.Cleanup(product.Close)
	origin := strings.Replace("http://"+product.Listener.Addr().String(), "127.0.0.1", "localhost", 1)
	f := newFixture(t, func(c *app.Config) { c.Embedding.FrameAncestors = []string{origin} })
	link := f.link().GetUrl() + "&next=/webhooks/new"
	product.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!DOCTYPE html><iframe src="%s"></iframe>`, link)
	})
	product.Start()
	b.Open(origin)

	until(t, b, `!!(window.url = frames[0].document.getElementById("field-url"))`)
	b.Script(`(url.value = "https://example.com", url.form.requestSubmit())`)

	until(t, b, `frames[0].document.body.innerText.includes("Webhook added")`)
	if got := b.Script(`(d => (d.cookie = "probe=1; SameSite=None; Secure", d.cookie))(frames[0].document)`); got != "" {
		t.Errorf("the frame keeps the third-party cookie %q, so the test shows nothing", got)
	}
}

func TestALongBrandNameLeavesRoomForTheRestOfTheHeader(t *testing.T) {
	t.Parallel()
	b, f := webtest.NewBrowser(t), newFixture(t, func(c *app.Config) { c.Brand.Name = strings.Repeat("Worldwide ", 6) })
	b.Open(f.link(readOnly).GetUrl())
	for _, width := range []int64{360, 840, 1200} {
		webtest.Run(b, chromedp.EmulateViewport(width, 400))
		if webtest.Evaluate[bool](b, `[...document.querySelectorAll(".brand > *, .top nav, .account > *")].map(e => e.getBoundingClientRect())
			.some((a, i, all) => all.slice(i + 1).some(b => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom))`) {
			t.Errorf("parts of the header overlap at %d pixels", width)
		}
		b.Photograph(fmt.Sprint("long-brand-", width))
	}
}
