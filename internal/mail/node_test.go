package mail_test

import (
	"net"
	"net/http"
	"os"
	"testing"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/app"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// pauseAWebhook starts a node, and has a webhook paused there by its first failure.
func pauseAWebhook(t *testing.T, configure func(*app.Config)) *testenv.Env {
	t.Helper()
	env := testenv.New(t, configure)
	testenv.Call(t, env.Policies.PutPolicy, &redialv1.PutPolicyRequest{Policy: &redialv1.Policy{
		Name: "once", NoRetries: true, PauseRules: []*redialv1.PauseRule{{FailedDeliveries: 1}},
	}})
	env.CreateOrganization("acme", func(o *redialv1.CreateOrganizationRequest) {
		o.Policy, o.OwnerEmails = "once", []string{"ann@example.com"}
	})
	env.CreateWebhook("acme", testenv.NewReceiver(t, http.StatusBadGateway).URL)
	env.Publish("acme", "order.paid", `{}`)
	return env
}

func TestANodeSendsNoticesWithSTARTTLSAndAPassword(t *testing.T) {
	t.Parallel()
	secure, ca := selfSigned(t, "relay", net.IPv4(127, 0, 0, 1))
	address, taken := server{tls: secure}.start(t)
	pauseAWebhook(t, func(c *app.Config) {
		c.SMTPURL = "smtp://redial:" + password + "@" + address + "?starttls=required&ca=" + ca
	})

	testenv.Eventually(t, "the notice", func() bool { return len(taken) > 0 })
	if got, want := <-taken, "as redial over TLS to ann"; got != want {
		t.Errorf("the notice came %q, want %q", got, want)
	}
}

func TestANoticeNamesTheBrand(t *testing.T) {
	t.Parallel()
	env := pauseAWebhook(t, func(c *app.Config) { c.Brand.Name = "Parcel & Co" })

	testenv.Eventually(t, "the notice", func() bool { return len(env.Mail.Messages()) > 0 })
	m := env.Mail.Messages()[0]
	expectText(t, m.Subject, true, "Your Parcel & Co webhook to")
	expectText(t, m.Text, true, "the Parcel & Co portal")
	expectText(t, m.HTML, true, "the Parcel &amp; Co portal")
}
