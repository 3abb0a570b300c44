package account

import (
	"crypto/ed25519"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/redial-webhooks/redial/internal/destination/egress"
	"github.com/redial-webhooks/redial/internal/destination/httpdest"
	"github.com/redial-webhooks/redial/internal/destination/sqsdest"
	"github.com/redial-webhooks/redial/internal/expression/filter"
	"github.com/redial-webhooks/redial/internal/expression/transform"
	"github.com/redial-webhooks/redial/internal/keyring"
	"github.com/redial-webhooks/redial/internal/signature"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A WebhookChange holds the fields to write. A nil one is left as it is.
type WebhookChange struct {
	ExternalID  *string
	URL         *string
	SecretURL   *bool
	Description *string
	Events      *[]string
	Filter      *string
	Ordered     *bool
	RateLimit   *float64
	Headers     *map[string]string
	BodyFormat  *webhook.BodyFormat
	Policy      *string
	MaxInFlight *int32 // Zero means the default.
	Status      *webhook.Status

	// WriteSettings makes the changes to the webhook's other settings, which are then checked.
	WriteSettings func(*webhook.Settings)
}

// A draft is a webhook with its credentials decrypted, as a creation or an edit works on it.
type draft struct {
	webhook.Webhook
	webhook.Credentials
	sealed        keyring.Box // The credentials as they are stored; zero for a new webhook.
	createdPaused bool        // It is being created, and will be paused.
	noSignatures  bool        // It is being created, and refuses the default signatures.
}

func (d *draft) endpoint() httpdest.Endpoint {
	return httpdest.Endpoint{URL: d.URL, Password: d.URLPassword, Target: d.URLTarget}
}

func (d *draft) headerNames() []string {
	return slices.Sorted(maps.Keys(d.Headers))
}

// apply checks a change and makes it. The status is the health machine's to change.
func (d *draft) apply(c WebhookChange, guard egress.Guard) (err error) {
	if err := d.checkKind(c); err != nil {
		return err
	}
	setExternalID(&d.ExternalID, c.ExternalID)
	set(&d.Description, c.Description)
	set(&d.Policy, c.Policy)
	set(&d.Ordered, c.Ordered)
	set(&d.RateLimit, c.RateLimit)
	if c.Filter != nil {
		d.Filter = strings.TrimSpace(*c.Filter)
		if err := filter.Check(d.Filter); err != nil {
			return err
		}
	}
	set(&d.MaxInFlight, c.MaxInFlight)
	if d.MaxInFlight == 0 {
		d.MaxInFlight = webhook.DefaultMaxInFlight
	}
	if c.BodyFormat != nil && *c.BodyFormat != d.BodyFormat {
		return webhook.Invalid("body_format", "is fixed at creation, so that an event's body never changes; create a new webhook instead")
	}
	if c.Events != nil {
		if d.Events, err = webhook.ParseSubscriptions(*c.Events); err != nil {
			return err
		}
	}

	// Whoever may edit a webhook must not be able to send its stored credentials to
	// a host of their own, and read them there.
	moved, oldURL := false, d.URL
	if c.URL != nil && d.Kind == webhook.KindHTTP {
		next, err := httpdest.ParseURL(guard, *c.URL)
		if err != nil {
			return err
		}
		moved = d.URL != "" && next.Host() != d.endpoint().Host()
		if moved {
			d.Headers, d.URLPassword = nil, ""
		}
		if err := d.setEndpoint(next, moved); err != nil {
			return err
		}
	}
	if err := d.settleSecretURL(oldURL, moved, c.SecretURL); err != nil {
		return err
	}
	if c.Headers != nil {
		if err := d.setHeaders(*c.Headers, moved); err != nil {
			return err
		}
	}
	defer d.forgetRemoved(webhook.MaskedFields(d.Settings))
	tokenURL := d.Settings.GetOauth2().GetTokenUrl()
	queueURL, topic := d.Settings.GetSqs().GetQueueUrl(), proto.CloneOf(d.Settings.GetKafka())
	if c.WriteSettings != nil {
		c.WriteSettings(d.Settings)
	}
	if err := d.checkOAuth2(guard, tokenURL); err != nil {
		return err
	}
	if err := d.checkSQS(guard, queueURL); err != nil {
		return err
	}
	if err := d.checkKafka(guard, topic); err != nil {
		return err
	}
	return d.checkSettings()
}

// checkSettings checks the [webhook.Settings], and puts them in the form in which they are stored.
func (d *draft) checkSettings() (err error) {
	if err := d.checkTLS(); err != nil {
		return err
	}
	if err := checkMetadata(d.Settings.GetMetadata()); err != nil {
		return err
	}
	if d.Settings.Transform, err = transform.Parse(d.Settings.GetTransform()); err != nil {
		return err
	}
	return d.checkSignatures()
}

func (d *draft) checkSignatures() (err error) {
	if d.Settings.Signatures, err = signature.Parse(d.Settings.GetSignatures()); err != nil {
		return err
	}
	names := signature.HeaderNames(d.Settings.GetSignatures()...)
	if err := sqsdest.CheckAttributeNames(names); err != nil && d.Kind == webhook.KindSQS {
		return err
	}
	// The key outlives the scheme, so a receiver's public key still works if the scheme is put back.
	if d.PrivateKey == nil && signature.Has(d.Settings.GetSignatures(), signature.Ed25519) {
		if _, d.PrivateKey, err = ed25519.GenerateKey(nil); err != nil {
			return err
		}
	}
	return httpdest.CheckHeaders(d.endpoint(), d.Headers, names)
}

// encodeSettings gives the same bytes for the same settings, which the etag relies on.
func (d *draft) encodeSettings() ([]byte, error) {
	return proto.MarshalOptions{Deterministic: true}.MarshalAppend([]byte{}, d.Settings)
}

// parseSecret reads a secret in any of the forms that the webhook's signatures allow.
func (d *draft) parseSecret(text string) (webhook.Secret, error) {
	if signature.SignWithText(d.Settings.GetSignatures()) {
		return webhook.ImportSecret(text)
	}
	return webhook.ParseSecret(text)
}

const partlyMaskedProblem = "mixes text with the stars that stand for a whole hidden value; give the real value in full, or the stars alone to keep the stored value"

// partlyMasked reports whether a value is an edited mask, such as "Bearer ********", which
// would replace a credential with stars.
func partlyMasked(value string) bool {
	return value != webhook.Mask && strings.Contains(value, webhook.Mask)
}

func (d *draft) setEndpoint(next httpdest.Endpoint, moved bool) error {
	switch {
	case partlyMasked(next.Password):
		return webhook.Invalid("url", "its password %s", partlyMaskedProblem)
	case next.Password != webhook.Mask:
		d.URL, d.URLPassword = next.URL, next.Password
	case moved:
		d.URL = strings.Replace(next.URL, ":"+webhook.Mask+"@", "@", 1)
	case d.URLPassword == "":
		return webhook.Invalid("url", "its password is only stars, and none is stored; give the real password")
	default:
		d.URL = next.URL
	}
	return nil
}

func (d *draft) setHeaders(typed map[string]string, moved bool) error {
	stored := make(map[string]string)
	for name, value := range d.Headers {
		stored[strings.ToLower(name)] = value
	}
	d.Headers = make(map[string]string)
	for name, value := range typed {
		name, value = strings.TrimSpace(name), strings.Trim(value, " \t")
		if _, twice := d.Headers[name]; twice {
			return webhook.Invalid("headers", "%.64q is given twice; keep one", name)
		}
		switch old, known := stored[strings.ToLower(name)]; {
		case partlyMasked(value):
			return webhook.Invalid("headers", "%.64q %s", name, partlyMaskedProblem)
		case value != webhook.Mask:
			d.Headers[name] = value
		case known:
			d.Headers[name] = old
		case !moved:
			return webhook.Invalid("headers", "%.64q has only stars as its value, and none is stored; give the real value", name)
		}
	}
	return nil
}
