package signature

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// The schemes that a webhook can have beside the standard signature.
const (
	Svix    = "svix"
	Stripe  = "stripe"
	GitHub  = "github"
	Shopify = "shopify"
	Ed25519 = "ed25519"
)

// svixHeaders repeat the values of standardHeaders, in the same order.
var svixHeaders = []string{"svix-id", "svix-timestamp", "svix-signature"}

// A textScheme signs with the text of a secret, not with the key that the text encodes,
// and puts the result in one header.
type textScheme struct {
	header string
	// sign gets the live secrets, newest first.
	sign func(secrets []secret, timestamp string, body []byte) string
}

var textSchemes = map[string]textScheme{
	Stripe: {"Stripe-Signature", func(secrets []secret, timestamp string, body []byte) string {
		value, prefix := []byte("t="+timestamp), []byte(timestamp+".")
		for _, s := range secrets {
			value = hex.AppendEncode(append(value, ",v1="...), mac(s.text, prefix, body))
		}
		return string(value)
	}},
	GitHub: {"X-Hub-Signature-256", func(secrets []secret, _ string, body []byte) string {
		return "sha256=" + hex.EncodeToString(mac(secrets[0].text, nil, body))
	}},
	Shopify: {"X-Shopify-Hmac-Sha256", func(secrets []secret, _ string, body []byte) string {
		return base64.StdEncoding.EncodeToString(mac(secrets[0].text, nil, body))
	}},
}

// Parse checks a webhook's signatures as someone typed them, and returns them as they
// are stored. Whether their headers can be sent is for the destination to say.
func Parse(typed []*redialv1.Signature) ([]*redialv1.Signature, error) {
	var parsed []*redialv1.Signature
	for i, t := range typed {
		s := &redialv1.Signature{Scheme: strings.ToLower(strings.TrimSpace(t.GetScheme())), Header: strings.TrimSpace(t.GetHeader())}
		field := fmt.Sprintf("signatures[%d]", i)
		switch {
		case signsWithText(s): // It may be repeated, under different headers.
		case s.GetScheme() != Svix && s.GetScheme() != Ed25519:
			return nil, webhook.Invalid(field+".scheme", "%.64q must be svix, stripe, github, shopify or ed25519", t.GetScheme())
		case s.GetHeader() != "":
			return nil, webhook.Invalid(field+".header", "only the header of stripe, github or shopify can be renamed; leave it out for %s", s.GetScheme())
		case Has(parsed, s.GetScheme()):
			return nil, webhook.Invalid(field+".scheme", "%s is given twice; keep one", s.GetScheme())
		}
		parsed = append(parsed, s)
	}
	return parsed, nil
}

// Has reports whether one of the signatures has the given scheme.
func Has(signatures []*redialv1.Signature, scheme string) bool {
	return slices.ContainsFunc(signatures, func(s *redialv1.Signature) bool { return s.GetScheme() == scheme })
}

// SignWithText reports whether one of the signatures uses a secret's text as its key.
func SignWithText(signatures []*redialv1.Signature) bool {
	return slices.ContainsFunc(signatures, signsWithText)
}

func signsWithText(s *redialv1.Signature) bool {
	_, ok := textSchemes[s.GetScheme()]
	return ok
}

// HeaderNames returns the headers that the signatures add to the standard ones.
func HeaderNames(signatures ...*redialv1.Signature) []string {
	var names []string
	for _, s := range signatures {
		if scheme, ok := textSchemes[s.GetScheme()]; ok {
			names = append(names, cmp.Or(s.GetHeader(), scheme.header))
		} else if s.GetScheme() == Svix {
			names = append(names, svixHeaders...)
		}
	}
	return names
}
