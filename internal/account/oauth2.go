package account

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/redial-webhooks/redial/internal/destination/egress"
	"github.com/redial-webhooks/redial/internal/destination/httpdest"
	"github.com/redial-webhooks/redial/internal/signature"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// checkOAuth2 checks the setting oauth2, and puts it in the form in which it is stored. The
// stored token URL is not judged again, so that a guard that has since become stricter does
// not stand in the way of other edits.
func (d *draft) checkOAuth2(guard egress.Guard, storedURL string) (err error) {
	o := d.Settings.GetOauth2()
	if proto.Size(o) == 0 {
		d.Settings.Oauth2 = nil
		return nil
	}
	if d.Kind != webhook.KindHTTP {
		return d.onlyFor(webhook.KindHTTP, "oauth2")
	}
	server := httpdest.Endpoint{URL: storedURL}
	if storedURL == "" || o.GetTokenUrl() != storedURL {
		if server, err = httpdest.ParseTokenURL(guard, o.GetTokenUrl()); err != nil {
			return err
		}
	}
	o.TokenUrl, o.ClientId, o.Audience = server.URL, strings.TrimSpace(o.GetClientId()), strings.TrimSpace(o.GetAudience())
	o.Scopes = strings.Fields(strings.Join(o.GetScopes(), " "))

	names := append(d.headerNames(), signature.HeaderNames(d.Settings.GetSignatures()...)...)
	switch {
	case o.GetClientId() == "":
		return webhook.Invalid("oauth2.client_id", "is required")
	case d.endpoint().HasUser():
		return webhook.Invalid("oauth2", "cannot stand beside the credentials in the URL; keep one of the two")
	case slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, "Authorization") }):
		return webhook.Invalid("oauth2", "cannot stand beside an Authorization header; keep one of the two")
	}
	_, err = d.mask("oauth2.client_secret", server.Host(), true)
	return err
}
