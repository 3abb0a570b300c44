package daemon

import (
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strings"

	"github.com/redial-webhooks/redial/internal/destination/egress"
)

// parseEgressProxy returns nil if there is no proxy.
func parseEgressProxy(text string, log *slog.Logger) (*url.URL, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		if os.Getenv("HTTPS_PROXY") != "" || os.Getenv("https_proxy") != "" {
			log.Warn("HTTPS_PROXY is set, but deliveries ignore it and connect directly; to send them through a proxy, set REDIAL_EGRESS_PROXY")
		}
		return nil, nil
	}
	proxy, err := egress.ParseProxyURL(text)
	if err != nil {
		return nil, fmt.Errorf("REDIAL_EGRESS_PROXY %w", err)
	}
	return proxy, nil
}
