package account

import (
	"maps"
	"slices"
	"strings"

	"github.com/redial-webhooks/redial/internal/egress"
	"github.com/redial-webhooks/redial/internal/filter"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A WebhookChange holds the fields to write. A nil one is left as it is.
type WebhookChange struct {
	URL         *string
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
}

// settings are a webhook with its credentials decrypted, as an edit works on it.
type settings struct {
	webhook.Webhook
	webhook.Credentials
}

func (s *settings) endpoint() egress.Endpoint {
	return egress.Endpoint{URL: s.URL, Password: s.URLPassword}
}

func (s *settings) headerNames() []string {
	return slices.Sorted(maps.Keys(s.Headers))
}

// apply checks a change and makes it. The status is the health machine's to change.
func (s *settings) apply(c WebhookChange, guard egress.Guard) (err error) {
	set(&s.Description, c.Description)
	set(&s.Policy, c.Policy)
	set(&s.Ordered, c.Ordered)
	set(&s.RateLimit, c.RateLimit)
	if c.Filter != nil {
		s.Filter = strings.TrimSpace(*c.Filter)
		if err := filter.Check(s.Filter); err != nil {
			return err
		}
	}
	if set(&s.MaxInFlight, c.MaxInFlight); s.MaxInFlight == 0 {
		s.MaxInFlight = webhook.DefaultMaxInFlight
	}
	if c.BodyFormat != nil && *c.BodyFormat != s.BodyFormat {
		return webhook.Invalid("body_format", "is fixed at creation, so that an event's body never changes; create a new webhook instead")
	}
	if c.Events != nil {
		if s.Events, err = webhook.ParseSubscriptions(*c.Events); err != nil {
			return err
		}
	}

	// Whoever may edit a webhook must not be able to send its stored credentials to
	// a host of their own, and read them there.
	moved := false
	if c.URL != nil {
		next, err := guard.ParseURL(*c.URL)
		if err != nil {
			return err
		}
		if moved = s.URL != "" && next.Host() != s.endpoint().Host(); moved {
			s.Headers, s.URLPassword = nil, ""
		}
		if err := s.setEndpoint(next, moved); err != nil {
			return err
		}
	}
	if c.Headers != nil {
		if err := s.setHeaders(*c.Headers, moved); err != nil {
			return err
		}
	}
	return egress.CheckHeaders(s.Headers, s.endpoint())
}

func (s *settings) setEndpoint(next egress.Endpoint, moved bool) error {
	switch {
	case next.Password != webhook.Mask:
		s.URL, s.URLPassword = next.URL, next.Password
	case moved:
		s.URL = strings.Replace(next.URL, ":"+webhook.Mask+"@", "@", 1)
	case s.URLPassword == "":
		return webhook.Invalid("url", "its password is the mask, but none is stored; give the real password")
	default:
		s.URL = next.URL
	}
	return nil
}

func (s *settings) setHeaders(typed map[string]string, moved bool) error {
	stored := make(map[string]string)
	for name, value := range s.Headers {
		stored[strings.ToLower(name)] = value
	}
	s.Headers = make(map[string]string)
	for name, value := range typed {
		name, value = strings.TrimSpace(name), strings.Trim(value, " \t")
		if _, twice := s.Headers[name]; twice {
			return webhook.Invalid("headers", "%.64q is given twice; keep one", name)
		}
		switch old, known := stored[strings.ToLower(name)]; {
		case value != webhook.Mask:
			s.Headers[name] = value
		case known:
			s.Headers[name] = old
		case !moved:
			return webhook.Invalid("headers", "%.64q has the mask as its value, but none is stored; give the real value", name)
		}
	}
	return nil
}
