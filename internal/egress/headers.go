package egress

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/http/httpguts"

	"github.com/redial-webhooks/redial/internal/webhook"
)

const maxCustomHeaderBytes = 8 << 10

var (
	reservedHeaderPrefixes = []string{"webhook-", "content-", "proxy-"}
	reservedHeaders        = []string{
		"host", "expect", "connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade",
		// Either would let net/http repeat the request on every idle connection.
		"idempotency-key", "x-idempotency-key",
	}
)

// CheckHeaders says whether custom headers may be added to an endpoint's requests.
func CheckHeaders(headers map[string]string, endpoint Endpoint) error {
	size := 0
	seen := make(map[string]bool, len(headers))
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		lower := strings.ToLower(name)
		problem := ""
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			problem = "is not a header name; use letters, digits and hyphens"
		case isReserved(lower):
			problem = "is reserved for HTTP or for Redial; choose another name"
		case seen[lower]:
			problem = "is given twice, and names ignore case; keep one"
		case lower == "authorization" && endpoint.HasUser():
			problem = "cannot stand beside the credentials in the URL; keep one of the two"
		case strings.ContainsFunc(headers[name], unicode.IsControl):
			problem = "has a line break or another control character in its value; remove that"
		}
		if problem != "" {
			return webhook.Invalid("headers", "%.64q %s", name, problem)
		}
		seen[lower] = true
		size += len(name) + len(headers[name])
	}
	if size > maxCustomHeaderBytes {
		return webhook.Invalid("headers", "come to %d bytes, and the limit is 8 KiB (%d bytes)", size, maxCustomHeaderBytes)
	}
	return nil
}

func isReserved(name string) bool {
	return slices.Contains(reservedHeaders, name) ||
		slices.ContainsFunc(reservedHeaderPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
