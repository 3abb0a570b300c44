package e2e

import (
	"crypto/tls"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/fieldmaskpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestCredentialsInSettingsAreHiddenKeptAndDroppedWithTheirHost(t *testing.T) {
	t.Parallel()
	s, authority := newScene(t, "once"), testenv.NewAuthority(t)
	first, second := authority.NewReceiver(tls.VerifyClientCertIfGiven), authority.NewReceiver(tls.VerifyClientCertIfGiven)
	first.Handle(greetByCertificate)
	second.Handle(greetByCertificate)
	const stored = `SELECT sum(length(credentials)) FROM redial.webhooks`
	without := s.Count(stored)
	hook := s.update(&redialv1.UpdateWebhookRequest{
		Url: &first.URL, Oauth2: oauth2At(newTokenServer(t, 3600).URL), Tls: tlsOf(authority.Issue("ann", time.Now().Add(time.Hour)), authority),
	})
	masks := func() string { return hook.GetOauth2().GetClientSecret() + "," + hook.GetTls().GetClientKey() }
	expect(t, "the credentials as read", masks(), "********,********")
	expect(t, "rows with a credential in the clear", s.Count(`
		SELECT count(*) FROM redial.webhooks, unnest($1::text[]) AS secret
		WHERE position(secret::bytea IN settings || credentials) > 0`, []string{clientSecret, "PRIVATE KEY"}), 0)

	writtenBack := s.update(&redialv1.UpdateWebhookRequest{Oauth2: hook.GetOauth2(), Tls: hook.GetTls()})
	expect(t, "the etag once the masks are written back", writtenBack.GetEtag(), hook.GetEtag())
	hook.Oauth2.TokenUrl += "/v2"
	s.update(&redialv1.UpdateWebhookRequest{Url: new(first.URL + "/v2"), Oauth2: hook.GetOauth2()})
	expectMention(t, s.sendTest().GetResponseBody(), "ann at")

	hook = s.update(&redialv1.UpdateWebhookRequest{Url: &second.URL})
	expect(t, "the credentials at a new receiver", masks(), "********,")
	expectMention(t, s.sendTest().GetResponseBody(), "nobody at")

	elsewhere := newTokenServer(t, 3600)
	hook.Oauth2.TokenUrl = elsewhere.URL
	hook = s.update(&redialv1.UpdateWebhookRequest{Oauth2: hook.GetOauth2(), Tls: hook.GetTls()})
	expect(t, "the credentials at a new token server", masks(), ",")
	expectMention(t, s.sendTest().String(), `"authentication"`, "give it again")
	expect(t, "requests to the new token server", len(elsewhere.Requests()), 0)

	s.update(&redialv1.UpdateWebhookRequest{Oauth2: oauth2At(elsewhere.URL)})
	expect(t, "an attempt once the secret is given again", s.sendTest().GetStatus(), "delivered")

	hook = s.update(&redialv1.UpdateWebhookRequest{Tls: &redialv1.TlsSettings{}, UpdateMask: &fieldmaskpb.FieldMask{Paths: []string{"oauth2"}}})
	expect(t, "the settings are gone", hook.GetOauth2() == nil && hook.GetTls() == nil && hook.GetClientCertificateExpiresAt() == nil, true)
	expect(t, "bytes of credentials", s.Count(stored), without)
}

func TestARequestIDCoversTheCredentialsInSettings(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once")
	req := &redialv1.CreateWebhookRequest{OrganizationId: "acme", RequestId: "r1", Url: s.receiver.URL, Events: []string{"*"}, Oauth2: oauth2At(s.receiver.URL)}
	id := testenv.Call(t, s.Webhooks.CreateWebhook, req).GetWebhook().GetId()
	expect(t, "the webhook of a repeat", testenv.Call(t, s.Webhooks.CreateWebhook, req).GetWebhook().GetId(), id)

	req.Oauth2.ClientSecret = "another"
	expectReason(t, testenv.Refused(t, connect.CodeAlreadyExists, s.Webhooks.CreateWebhook, req), "RequestIdReused")
}

func TestBadOAuth2AndTLSSettingsAreRefusedByName(t *testing.T) {
	t.Parallel()
	type (
		request = redialv1.UpdateWebhookRequest
		oauth2  = redialv1.OAuth2Settings
		pems    = redialv1.TlsSettings
	)
	s, authority := newScene(t, "once"), testenv.NewAuthority(t)
	url, client := s.receiver.URL, authority.Issue("ann", time.Now().Add(time.Hour))
	for want, req := range map[string]*request{
		"oauth2.token_url: must begin":                 {Oauth2: oauth2At("")},
		"oauth2.token_url: blocked address":            {Oauth2: oauth2At("https://10.0.0.1/token")},
		"oauth2.token_url: has credentials":            {Oauth2: oauth2At("https://ann:pw@example.com")},
		"oauth2.client_id: is required":                {Oauth2: &oauth2{TokenUrl: url, ClientSecret: "s"}},
		"oauth2.client_secret: is required":            {Oauth2: &oauth2{TokenUrl: url, ClientId: "a", ClientSecret: " "}},
		"oauth2.client_secret: is only stars":          {Oauth2: &oauth2{TokenUrl: url, ClientId: "a", ClientSecret: "********"}},
		"oauth2.client_secret: mixes":                  {Oauth2: &oauth2{TokenUrl: url, ClientId: "a", ClientSecret: "********x"}},
		"oauth2: cannot stand beside an Authorization": {Oauth2: oauth2At(url), Headers: map[string]string{"authorization": "x"}},
		"oauth2: cannot stand beside the credentials":  {Oauth2: oauth2At(url), Url: new(strings.Replace(url, "//", "//ann:pw@", 1))},
		"tls.client_key: is required":                  {Tls: &pems{ClientCertificate: client.PEM}},
		"tls.client_key: is not the key":               {Tls: &pems{ClientCertificate: client.PEM, ClientKey: authority.KeyPEM}},
		"tls.client_key: holds no private key":         {Tls: &pems{ClientCertificate: client.PEM, ClientKey: client.PEM}},
		"tls.client_certificate: is required":          {Tls: &pems{ClientKey: client.KeyPEM}},
		"tls.client_certificate: holds a private key":  {Tls: &pems{ClientCertificate: client.KeyPEM, ClientKey: client.PEM}},
		"tls.client_certificate: expired":              {Tls: tlsOf(authority.Issue("old", time.Now().Add(-time.Hour)), authority)},
		"tls.ca_certificates: is not PEM":              {Tls: &pems{CaCertificates: "ca.pem"}},
		"tls.ca_certificates: holds a private key":     {Tls: &pems{CaCertificates: authority.PEM + authority.KeyPEM}},
	} {
		req.WebhookId = s.hook
		expectMention(t, testenv.Refused(t, connect.CodeInvalidArgument, s.Webhooks.UpdateWebhook, req).Error(), want)
	}
}
