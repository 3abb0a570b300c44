package daemon

import (
	"fmt"
	"net/url"
	"strings"

	"golang.org/x/net/idna"
)

var defaultPorts = map[string]string{"http": ":80", "https": ":443"}

// parseCORSOrigins returns a list of origins in the form in which browsers send them,
// since an origin in any other form would match nothing.
func parseCORSOrigins(text string) ([]string, error) {
	origins := splitList(text)
	for i, typed := range origins {
		if typed == "*" {
			continue
		}
		var ok bool
		origins[i], ok = parseOrigin(typed)
		if !ok {
			return nil, fmt.Errorf("REDIAL_CORS_ORIGINS: %q must be an origin with no path, such as https://app.example.com or https://*.example.com, or *", typed)
		}
	}
	return origins, nil
}

// parseOrigin reads an origin, whose host may begin with "*.".
func parseOrigin(typed string) (origin string, ok bool) {
	u, err := url.Parse(strings.TrimSuffix(strings.ToLower(typed), "/"))
	if err == nil {
		u.Host, err = idna.ToASCII(u.Host)
	}
	if err != nil || u.Hostname() == "" || u.String() != u.Scheme+"://"+u.Host || strings.Contains(strings.TrimPrefix(u.Host, "*."), "*") {
		return "", false
	}
	return strings.TrimSuffix(u.String(), defaultPorts[u.Scheme]), true
}
