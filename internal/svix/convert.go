package svix

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"buf.build/go/protovalidate"
	"google.golang.org/protobuf/types/known/durationpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/certificate/pemtext"
	"github.com/redial-webhooks/redial/internal/destination/egress"
	"github.com/redial-webhooks/redial/internal/destination/httpdest"
	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/manifest"
	"github.com/redial-webhooks/redial/internal/signature"
	"github.com/redial-webhooks/redial/internal/svix/wire"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// Redial's limits, where Svix's are wider. An export keeps within them, since one entry past
// a limit would stop the whole file.
const (
	maxName          = 255
	maxDescription   = 1024
	maxSubscriptions = 100
	maxFilter        = 4096
	maxHeaders       = 20
)

// retention is how long Svix keeps a message.
const retention = 90 * 24 * time.Hour

// A conversion makes one entry, and records what the entry could not hold.
type conversion struct {
	export   *Export
	subject  string
	problems []string
	paused   bool
}

// note records a loss that no receiver would notice.
func (c *conversion) note(format string, args ...any) {
	c.export.addGap(c.subject, format, args...)
	c.problems = append(c.problems, fmt.Sprintf(format, args...))
}

// pause records a loss that changes what a receiver would get.
func (c *conversion) pause(format string, args ...any) {
	c.note(format, args...)
	c.paused, c.export.Gaps[len(c.export.Gaps)-1].Paused = true, true
}

// annotate puts the problems above the entry, for whoever mends the file.
func (c *conversion) annotate(e *manifest.Entry) *manifest.Entry {
	for _, problem := range c.problems {
		e.Comments = append(e.Comments, "From Svix: "+problem)
	}
	return e
}

// addDefaults makes later webhooks and organizations like those that are imported.
func (e *Export) addDefaults() {
	e.Defaults = manifest.NewEntry(&redialv1.Defaults{
		BodyFormat: string(webhook.FormatData),
		Signatures: []*redialv1.Signature{{Scheme: signature.Svix}},
		Retention:  durationpb.New(retention),
	})
}

// addApplication adds an organization and returns its id.
func (e *Export) addApplication(app wire.Application) string {
	c := conversion{export: e, subject: "application " + app.ID}
	uidFits := app.UID != webhook.Operator && protovalidate.Validate(&redialv1.CreateOrganizationRequest{OrganizationId: app.UID}) == nil
	org := new(redialv1.CreateOrganizationRequest)
	org.OrganizationId, org.ExternalId = wire.OrganizationNames(app.ID, app.UID, uidFits)
	if app.UID != "" && !uidFits {
		c.note("its uid %q cannot be an organization's id, so publish to %s", app.UID, app.ID)
	}
	if protovalidate.Validate(org) != nil {
		c.note("its uid is too long for an external id, and is left out")
		org.ExternalId = ""
	}
	org.Retention = durationpb.New(retention) // The defaults do not reach an organization that exists.
	org.Name = c.shorten("name", app.Name, maxName)
	org.Metadata = c.metadata(app.Metadata, wire.ApplicationIDKey, app.ID)
	e.Organizations = append(e.Organizations, c.annotate(manifest.NewEntry(org)))
	return org.GetOrganizationId()
}

func endpointName(ep wire.Endpoint, organization string) string {
	return "endpoint " + ep.ID + " of " + organization
}

func (e *Export) addEndpoint(app wire.Application, organization string, ep wire.Endpoint, d details) {
	c := conversion{export: e, subject: endpointName(ep, organization)}
	url, parsed, err := c.url(ep.URL)
	if err != nil {
		c.note("left out, since Redial refuses its %v", err)
		return
	}
	hook := &redialv1.CreateWebhookRequest{
		OrganizationId: organization,
		Url:            url,
		Description:    c.shorten("description", ep.Description, maxDescription),
		BodyFormat:     string(webhook.FormatData), // Svix sends the payload with nothing around it.
		Signatures:     []*redialv1.Signature{{Scheme: signature.Svix}},
		Channels:       ep.Channels,
		RateLimit:      cmp.Or(ep.PerSecond(), app.PerSecond()), // An application's limit is that of each endpoint.
		Metadata:       c.metadata(ep.Metadata, wire.EndpointUIDKey, ep.UID),
	}
	c.subscribe(hook, slices.Concat(ep.EventTypes, ep.FilterTypes))
	c.sign(hook, d.secret.Key)
	c.addHeaders(hook, parsed, d)
	c.authenticate(hook, d)
	if d.transformation.Enabled && strings.TrimSpace(d.transformation.Code) != "" {
		c.pause("its JavaScript transformation is not carried over, so the receiver would get the payload as it is published")
	}
	for _, feature := range d.unknown {
		c.unknown(feature)
	}
	if ep.Disabled {
		c.problems = append(c.problems, "it was disabled there, so resume it only if its owner asks")
	}
	hook.Status = string(webhook.Active)
	if c.paused || ep.Disabled {
		hook.Status = string(webhook.Paused)
	}
	// These are given even if empty, so that applying a later export also clears them.
	entry := manifest.NewEntry(hook, "description", "filter", "channels", "headers", "rate_limit")
	entry.ID = ep.ID
	e.Webhooks = append(e.Webhooks, c.annotate(entry))
}

// openGuard judges only a URL's form, and plain HTTP to a name on the internet.
var openGuard = egress.Guard{Allowed: []netip.Prefix{netip.MustParsePrefix("0.0.0.0/0"), netip.MustParsePrefix("::/0")}}

// url returns a URL that Redial can store, or an error if there is none.
func (c *conversion) url(original string) (string, httpdest.Endpoint, error) {
	if parsed, err := httpdest.ParseURL(egress.Guard{}, original); err == nil {
		return original, parsed, nil
	}
	if parsed, err := httpdest.ParseURL(openGuard, original); err == nil {
		c.export.addGap("endpoints", "some URLs are private or plain HTTP; apply names those that the server's REDIAL_ALLOW_NETWORKS does not cover")
		return original, parsed, nil
	}
	secure := original
	if scheme, rest, _ := strings.Cut(original, "://"); strings.EqualFold(scheme, "http") {
		secure = "https://" + rest
	}
	parsed, err := httpdest.ParseURL(egress.Guard{}, secure)
	if err == nil {
		c.pause("its URL was plain HTTP, which Redial does not send over the internet; check that the receiver answers on https")
	}
	return secure, parsed, err
}

func (c *conversion) subscribe(hook *redialv1.CreateWebhookRequest, types []string) {
	slices.Sort(types)
	for _, name := range slices.Compact(types) {
		if protovalidate.Validate(&redialv1.EventType{Name: name}) != nil {
			c.pause("it subscribes to %q, which Redial does not take as a type", name)
			continue
		}
		hook.Events = append(hook.Events, name)
	}
	switch filter := filterFor(hook.GetEvents()); {
	case len(types) == 0:
		hook.Events = []string{"*"}
	case len(hook.GetEvents()) == 0: // Every type was refused.
		hook.Events, hook.Filter = []string{"*"}, "false"
	case len(hook.GetEvents()) <= maxSubscriptions:
	case len(filter) <= maxFilter:
		hook.Events, hook.Filter = []string{"*"}, filter
	default:
		c.pause("it subscribes to %d types and only the first %d are kept; replace them by prefixes such as invoice.*", len(hook.GetEvents()), maxSubscriptions)
		hook.Events = hook.Events[:maxSubscriptions]
	}
}

// filterFor returns the filter that is true for these types.
func filterFor(types []string) string {
	return "type in [" + strings.Join(list.Map(types, strconv.Quote), ",") + "]"
}

// authenticate carries over a private authority. Svix reveals no client's secret or key.
func (c *conversion) authenticate(hook *redialv1.CreateWebhookRequest, d details) {
	oauth, usesOAuth := d.oauth.inUse()
	if usesOAuth {
		c.pause("it uses OAuth as the client %q, and Svix does not reveal the secret; add oauth2", oauth.ClientID)
	}
	mutual, usesMutualTLS := d.mutualTLS.inUse()
	if usesMutualTLS {
		c.pause("it uses mutual TLS, and Svix does not reveal the key; add client_certificate and client_key under tls")
	}
	text := cmp.Or(d.authority.Cert, mutual.ServerCACert)
	if strings.TrimSpace(text) == "" {
		return
	}
	authorities, err := pemtext.ParseAuthorities(text)
	if err != nil {
		c.pause("its private authority is left out (%v)", err)
		return
	}
	hook.Tls = &redialv1.TlsSettings{CaCertificates: authorities.CertificateText()}
}

// asymmetricKey matches the prefixes of Svix's public and private keys, in each version.
var asymmetricKey = regexp.MustCompile(`^wh[ps]k\d*_`)

func (c *conversion) sign(hook *redialv1.CreateWebhookRequest, key string) {
	if asymmetricKey.MatchString(key) {
		hook.Signatures = append(hook.Signatures, &redialv1.Signature{Scheme: signature.Ed25519})
		c.pause("it is signed with an asymmetric key, whose private half cannot be moved; give the receiver the new public key")
		return
	}
	secret := "whsec_" + strings.TrimPrefix(key, "whsec_") // Svix's prefix is optional.
	if _, err := webhook.ParseSecret(secret); err != nil {
		c.pause("its secret is not the base64 of 24 to 64 bytes; give the receiver the new secret")
		return
	}
	hook.Secret = secret
}

func (c *conversion) addHeaders(hook *redialv1.CreateWebhookRequest, parsed httpdest.Endpoint, d details) {
	headers := make(map[string]string)
	maps.Copy(headers, d.headers.Headers)
	for _, name := range d.headers.Sensitive {
		headers[name] = webhook.Mask
	}
	hook.Headers = make(map[string]string)
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		hook.Headers[name] = headers[name]
		switch err := httpdest.CheckHeaders(parsed, hook.GetHeaders(), signature.HeaderNames(hook.GetSignatures()...)); {
		case len(hook.GetHeaders()) > maxHeaders:
			delete(hook.Headers, name)
			c.pause("the header %s is left out, since a webhook has at most %d", name, maxHeaders)
		case err != nil:
			delete(hook.Headers, name)
			c.pause("the header %s is left out (%v)", name, err)
		case headers[name] == webhook.Mask:
			c.pause("Svix does not reveal the value of the header %s; put it in the place of the mask", name)
		}
	}
}

// metadata returns as much of Svix's metadata as fits beside one of Svix's ids, if there is one.
func (c *conversion) metadata(original map[string]string, idKey, id string) map[string]string {
	kept, size := make(map[string]string), 0
	if id != "" {
		kept[idKey], size = id, len(idKey)+len(id)
	}
	for _, key := range slices.Sorted(maps.Keys(original)) {
		grown := size + len(key) + len(original[key])
		if len(kept) == webhook.MaxMetadataKeys || grown > webhook.MaxMetadataBytes || strings.TrimSpace(key) == "" {
			c.note("the metadata %q is left out, since Redial keeps 20 named values and 4 KiB", key)
			continue
		}
		kept[key], size = original[key], grown
	}
	return kept
}

func (c *conversion) shorten(field, text string, limit int) string {
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	c.note("its %s is cut to %d characters", field, limit)
	return string([]rune(text)[:limit])
}
