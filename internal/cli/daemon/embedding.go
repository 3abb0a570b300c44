package daemon

import (
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"regexp"
	"strings"

	"github.com/redial-webhooks/redial/internal/web/portal"
)

// Embedding holds the flags that put the portal inside the operator's own product.
type Embedding struct {
	PortalFrameAncestors string `env:"REDIAL_PORTAL_FRAME_ANCESTORS" placeholder:"ORIGIN,..." help:"The origins whose pages may show the portal in a frame. By default none may."`
	PortalReturnURL      string `env:"REDIAL_PORTAL_RETURN_URL" name:"portal-return-url" placeholder:"URL" help:"Your page that signs a customer in and gives them a portal link. Emailed and expired links lead there."`
}

var (
	// ancestor matches the origins that a content security policy can name.
	ancestor = regexp.MustCompile(`^https?://(\*\.)?[a-z0-9-]+(\.[a-z0-9-]+)*(:\d+)?$`)
	// secureURL matches the public URLs at which browsers keep a Secure cookie.
	secureURL = regexp.MustCompile(`(?i)^(https:|http://(localhost|127\.0\.0\.1|\[::1\])([:/]|$)|$)`)
)

func (e Embedding) embedding(publicURL string, log *slog.Logger) (embedding portal.Embedding, err error) {
	// A content security policy puts spaces between origins, so people do too.
	for typed := range strings.FieldsSeq(strings.ReplaceAll(e.PortalFrameAncestors, ",", " ")) {
		origin, ok := parseOrigin(typed)
		if !ok || !ancestor.MatchString(origin) {
			return embedding, fmt.Errorf("REDIAL_PORTAL_FRAME_ANCESTORS: %q must be an origin with no path, such as https://app.example.com or https://*.example.com", typed)
		}
		embedding.FrameAncestors = append(embedding.FrameAncestors, origin)
	}
	if len(embedding.FrameAncestors) > 0 && !secureURL.MatchString(publicURL) {
		log.Warn("REDIAL_PORTAL_FRAME_ANCESTORS needs an https REDIAL_PUBLIC_URL: over plain HTTP, browsers keep no cookie for a frame in another site")
	}
	if text := strings.TrimSpace(e.PortalReturnURL); text != "" {
		u, err := url.Parse(text)
		if err != nil || u.Hostname() == "" || u.User != nil || (u.Scheme != "http" && u.Scheme != "https") {
			return embedding, errors.New("REDIAL_PORTAL_RETURN_URL must be a URL with no password, such as https://app.example.com/webhooks")
		}
		if u.Query().Has("next") {
			return embedding, errors.New("REDIAL_PORTAL_RETURN_URL must not have the parameter next, which the portal adds")
		}
		embedding.ReturnURL = u
	}
	return embedding, nil
}
