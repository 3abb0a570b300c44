package portal_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/redial-webhooks/redial/internal/app"
	"github.com/redial-webhooks/redial/internal/testenv/webtest"
	"github.com/redial-webhooks/redial/internal/web"
)

func TestThePortalWearsTheOperatorsBrand(t *testing.T) {
	t.Parallel()
	const image = `<?xml version="1.0" encoding="ISO-8859-1"?><svg xmlns="http://www.w3.org/2000/svg"/>`
	logo, err := web.ReadLogo(strings.NewReader(image))
	if err != nil {
		t.Fatal(err)
	}
	f := newFixture(t, func(c *app.Config) {
		c.Brand = web.Brand{Name: "Parcel", Logo: logo, Accent: &web.Color{0x0f, 0x76, 0x6e}}
	})

	page := f.visitor().Get(f.at("webhooks")).Is(http.StatusOK, "Parcel").Lacks("Redial")
	page.Get(f.at("assets/accent.css")).Is(http.StatusOK, "--accent: #0f766e")
	served := page.Get(page.Resolve(webtest.Attribute(page.Find("img", ""), "src")))
	if served.Body != image || served.Header.Get("Content-Type") != "image/svg+xml" || !strings.Contains(served.Header.Get("Content-Security-Policy"), "sandbox") {
		t.Errorf("got the logo %q with the headers %v", served.Body, served.Header)
	}
}
