package portal_test

import (
	"crypto/x509"
	"fmt"
	"net/http"
	"strings"
	"testing"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/app"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestAResendThatSucceedsEndsTheOriginalWithoutAReload(t *testing.T) {
	t.Parallel()
	b, f := newBrowser(t), newFixture(t)
	receiver := testenv.NewReceiver(t, http.StatusBadGateway)
	hook, _ := f.CreateWebhook("acme", receiver.URL)
	const data = "{\r\n\t\"n\": 1\r}"
	f.Publish("acme", "order.paid", data)
	f.Settle()
	answer := make(chan struct{})
	receiver.Handle(func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-answer:
		case <-r.Context().Done():
		}
	})

	b.open(f.link().GetUrl())
	b.open(f.at("deliveries/" + f.Deliveries(hook)[0].GetId()))
	b.follow("Resend")
	b.sees("PENDING Automatic")
	close(answer)
	b.awaits("CANCELLED Automatic")

	b.script(`navigator.clipboard.writeText = async (text) => { window.copied = text }`)
	b.click("Copy")
	if got, want := evaluate[string](b, "copied"), string(receiver.Requests()[0].Body); got != want || !strings.Contains(got, data) {
		t.Errorf("Copy gives %q, want %q", got, want)
	}
}

func TestAnAnswerThatWasCutSaysSo(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	receiver := testenv.NewReceiver(t)
	hook, _ := f.CreateWebhook("acme", receiver.URL, func(req *redialv1.CreateWebhookRequest) { req.BodyFormat = "data" })
	form := f.visitor().get(f.at("webhooks/" + hook + "/test"))
	form.press("Send test", nil).is(http.StatusOK, "Empty").lacks("cut short").lacks("left out")

	receiver.Handle(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Long", strings.Repeat("h", 3000))
		fmt.Fprint(w, strings.Repeat("b", 5000))
	})
	f.Publish("acme", "order.paid", "["+strings.Repeat(`{"id":1,"name":"a"},`, 899)+"{}]")
	f.Settle()
	form.get(f.at("deliveries/"+f.Deliveries(hook)[0].GetId())).is(http.StatusOK, "The body is cut short", "Some headers are left out", "Show indented")
}

func TestAFailureToConnectSaysWhatToMend(t *testing.T) {
	t.Parallel()
	named := strings.Replace(testenv.NewTLSReceiver(t).URL, "127.0.0.1", "example.com", 1)
	for name, c := range map[string]struct {
		url    string
		change func(*app.Config)
		want   []string
	}{
		"DNS": {"https://missing.example", func(*app.Config) {},
			[]string{"Host not found", "Check the URL's spelling", "the lookup of missing.example failed"}},
		"TLS": {named, func(c *app.Config) { c.RootCAs = x509.NewCertPool() },
			[]string{"TLS failed", "a secure connection could not be set up", "certificate"}},
		"a private address": {named, func(c *app.Config) { c.AllowNetworks = nil },
			[]string{"Address not allowed", "reached from the public internet", "127.0.0.1 is not a public address"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, c.change, func(c *app.Config) { c.Resolver = testenv.Resolver(t) })
			hook, _ := f.CreateWebhook("acme", c.url)
			f.Publish("acme", "order.paid", `{}`)
			f.Settle()

			overview := f.visitor().get(f.at("webhooks/"+hook)).is(http.StatusOK, c.want[:2]...).lacks("REDIAL_")
			overview.follow("order.paid").is(http.StatusOK, c.want...).lacks("REDIAL_")
		})
	}
}
