package portal

import (
	"regexp"
	"slices"
	"strings"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/web"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// The fields that hold a secret. A page shows at most [webhook.Mask] in them.
const (
	clientSecretField = "oauth2.client_secret"
	clientKeyField    = "tls.client_key"
	accessKeyField    = "sqs.secret_access_key"
	passwordField     = "kafka.password"
)

// secretNames says what a sentence calls each of those fields.
var secretNames = map[string]string{
	clientSecretField: "OAuth2 client secret",
	clientKeyField:    "client certificate's private key",
	accessKeyField:    "secret access key",
	passwordField:     "Kafka password",
}

// privateKey matches a key in PEM, even one whose end was not pasted.
var privateKey = regexp.MustCompile(`(?is)-*BEGIN [a-z0-9 ]*PRIVATE KEY.*?(END [a-z0-9 ]*PRIVATE KEY-*|$)`)

// typed reports whether a field holds more than the stars of a saved secret.
func (f *form) typed(name string) bool { return f.Text(name) != "" && f.Text(name) != webhook.Mask }

// secretFor returns a secret that belongs to another field. Its stars go when that field is emptied.
func (f *form) secretFor(name, owner string) string {
	if !f.AnyGiven(owner) && !f.typed(name) {
		return ""
	}
	return f.Text(name)
}

// withheld reports whether a secret was entered, which the page will not give back. One
// file often holds both a certificate and its key.
func (f *form) withheld(name string) bool {
	return f.typed(name) || name == clientKeyField && privateKey.MatchString(f.Text(certificateField))
}

// echo returns what a page may show of a field. A withheld secret leaves its field empty,
// since stars would make the next save keep the old secret.
func (f *form) echo(name string) string {
	if secretNames[name] != "" && f.withheld(name) {
		return ""
	}
	return strings.TrimSpace(privateKey.ReplaceAllString(f.Text(name), ""))
}

func (f *form) secretHint(name string) string {
	switch {
	case f.withheld(name):
		return "What you entered is never sent back to the browser. Enter it again."
	case f.AnyGiven(name):
		return "It is saved and hidden. Leave it as it is to keep it."
	}
	return "It is not shown again."
}

// withheldSecrets names the secrets that must be entered again.
func (f *form) withheldSecrets() (names []string) {
	for field, name := range secretNames {
		if f.withheld(field) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// certificateWarning returns "" unless a webhook's client certificate is near its end or past it.
func (v *visit) certificateWarning(hook *redialv1.Webhook) string {
	switch end := hook.GetClientCertificateExpiresAt().AsTime(); {
	case !webhook.CertificateEndsSoon(hook, v.Now()):
		return ""
	case end.After(v.Now()):
		return "The client certificate expires " + web.Relative(end, v.Now())
	default:
		return "The client certificate expired " + web.Relative(end, v.Now())
	}
}
