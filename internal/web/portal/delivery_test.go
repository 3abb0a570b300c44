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
	"github.com/redial-webhooks/redial/internal/testenv/webtest"
)

func TestAResendThatSucceedsEndsTheOriginalWithoutAReload(t *testing.T) {
	t.Parallel()
	b, f := webtest.NewBrowser(t), newFixture(t)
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

	b.Open(f.link().GetUrl())
	b.Open(f.at("deliveries/" + f.Deliveries(hook)[0].GetId()))
	b.Follow("Resend")
	b.Sees("PENDING Automatic")
	close(answer)
	b.Awaits("CANCELLED Automatic")

	b.Script(`navigator.clipboard.writeText = async (text) => { window.copied = text }`)
	b.Click("Copy")
	if got, want := webtest.Evaluate[string](b, "copied"), string(receiver.Requests()[0].Body); got != want || !strings.Contains(got, data) {
		t.Errorf("Copy gives %q, want %q", got, want)
	}
}

func TestAnAnswerThatWasCutSaysSo(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	receiver := testenv.NewReceiver(t)
	hook, _ := f.CreateWebhook("acme", receiver.URL, func(req *redialv1.CreateWebhookRequest) { req.BodyFormat = "data" })
	form := f.visitor().Get(f.at("webhooks/" + hook + "/test"))
	form.Press("Send test", nil).Is(http.StatusOK, "Empty").Lacks("cut short").Lacks("left out")

	receiver.Handle(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Long", strings.Repeat("h", 3000))
		fmt.Fprint(w, strings.Repeat("b", 5000))
	})
	f.Publish("acme", "order.paid", "["+strings.Repeat(`{"id":1,"name":"a"},`, 899)+"{}]")
	f.Settle()
	form.Get(f.at("deliveries/"+f.Deliveries(hook)[0].GetId())).Is(http.StatusOK, "The body is cut short", "Some headers are left out", "Show indented")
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

			overview := f.visitor().Get(f.at("webhooks/"+hook)).Is(http.StatusOK, c.want[:2]...).Lacks("REDIAL_")
			overview.Follow("order.paid").Is(http.StatusOK, c.want...).Lacks("REDIAL_")
		})
	}
}
