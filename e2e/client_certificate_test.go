package e2e

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// greetByCertificate answers with the name in the client's certificate, and its address.
func greetByCertificate(w http.ResponseWriter, r *http.Request) {
	name := "nobody"
	if len(r.TLS.PeerCertificates) > 0 {
		name = r.TLS.PeerCertificates[0].Subject.CommonName
	}
	fmt.Fprint(w, name, " at ", r.RemoteAddr)
}

func tlsOf(client, authority *testenv.Certificate) *redialv1.TlsSettings {
	return &redialv1.TlsSettings{ClientCertificate: client.PEM, ClientKey: client.KeyPEM, CaCertificates: authority.PEM}
}

func TestACertificateAndAnAuthorityServeOneWebhookOnly(t *testing.T) {
	t.Parallel()
	s, authority, expiry := newScene(t, "once"), testenv.NewAuthority(t), time.Now().Add(time.Hour)
	receiver := authority.NewReceiver(tls.VerifyClientCertIfGiven)
	receiver.Handle(greetByCertificate)
	with := func(settings *redialv1.TlsSettings) *scene {
		other := s.another("acme", "once")
		other.update(&redialv1.UpdateWebhookRequest{Url: &receiver.URL, Tls: settings})
		return other
	}
	ann, bob := with(tlsOf(authority.Issue("ann", expiry), authority)), with(tlsOf(authority.Issue("bob", expiry), authority))
	trusting, plain := with(&redialv1.TlsSettings{CaCertificates: authority.PEM}), with(nil)

	first := ann.sendTest().GetResponseBody()
	expectMention(t, first, "ann at")
	expectMention(t, bob.sendTest().GetResponseBody(), "bob at")
	expectMention(t, trusting.sendTest().GetResponseBody(), "nobody at")
	expectMention(t, plain.sendTest().String(), `"tls"`, "not trusted")
	expect(t, "a second request, on the first one's connection", ann.sendTest().GetResponseBody(), first)

	renewed := authority.Issue("renewed", expiry.Add(time.Hour))
	hook := ann.update(&redialv1.UpdateWebhookRequest{Tls: tlsOf(renewed, authority)})
	expectMention(t, ann.sendTest().GetResponseBody(), "renewed at")
	expect(t, "the expiry", hook.GetClientCertificateExpiresAt().AsTime(), renewed.Leaf.NotAfter)

	trusting.update(&redialv1.UpdateWebhookRequest{Url: &testenv.NewTLSReceiver(t).URL})
	expect(t, "a request under a public authority", trusting.sendTest().GetStatus(), "delivered")
}

func TestAChainAndItsKeyMayComeAsOneFileInAnyOrder(t *testing.T) {
	t.Parallel()
	s, root, expiry := newScene(t, "once"), testenv.NewAuthority(t), time.Now().Add(time.Hour)
	intermediate := root.Issue("intermediate", expiry)
	client := intermediate.Issue("ann", expiry)
	hook := s.update(&redialv1.UpdateWebhookRequest{
		Url: &root.NewReceiver(tls.RequireAndVerifyClientCert).URL,
		Tls: &redialv1.TlsSettings{ClientCertificate: client.KeyPEM + intermediate.PEM + client.PEM, CaCertificates: strings.ReplaceAll(root.PEM, "\n", " ")},
	})

	expect(t, "the attempt", s.sendTest().GetStatus(), "delivered")
	expect(t, "the certificates as read", hook.GetTls().GetClientCertificate(), client.PEM+intermediate.PEM)
	expect(t, "the key as read", hook.GetTls().GetClientKey(), "********")
}
