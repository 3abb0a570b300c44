package httpdest

import (
	"maps"
	"mime"
	"net/http"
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
	// defaultHeaders are in every request. A custom header may replace them, and a signature may not.
	defaultHeaders = []string{"accept", "content-type", "user-agent"}
)

// Headers are a webhook's custom headers.
type Headers struct {
	Values   map[string]string
	KeepCase bool // Otherwise x-api-key is sent as X-Api-Key.
}

func (h Headers) addTo(header http.Header) {
	for name, value := range h.Values {
		if !h.KeepCase || slices.Contains(defaultHeaders, strings.ToLower(name)) {
			name = http.CanonicalHeaderKey(name)
		}
		header[name] = []string{value}
	}
}

// CheckHeaders says whether an endpoint's requests can carry the given custom headers,
// together with signatures in the headers that signatureNames lists.
func CheckHeaders(endpoint Endpoint, custom map[string]string, signatureNames []string) error {
	taken := make(map[string]string) // For each name in lower case, why it cannot be used again.
	if endpoint.HasUser() {
		taken["authorization"] = "cannot stand beside the credentials in the URL; keep one of the two"
	}
	for _, name := range signatureNames {
		problem := problemWithName(name, taken)
		if slices.Contains(defaultHeaders, strings.ToLower(name)) {
			problem = reservedProblem
		}
		if problem != "" {
			return webhook.Invalid("signatures", "the header %.64q %s", name, problem)
		}
		taken[strings.ToLower(name)] = "already carries one of the webhook's signatures; keep one of the two"
	}

	size := 0
	for _, name := range slices.Sorted(maps.Keys(custom)) {
		if problem := problemWithName(name, taken); problem != "" {
			return webhook.Invalid("headers", "%.64q %s", name, problem)
		}
		if problem := problemWithValue(name, custom[name]); problem != "" {
			return webhook.Invalid("headers", "%.64q %s", name, problem)
		}
		taken[strings.ToLower(name)] = "is given twice, and names ignore case; keep one"
		size += len(name) + len(custom[name])
	}
	if size > maxCustomHeaderBytes {
		return webhook.Invalid("headers", "come to %d bytes, and the limit is 8 KiB (%d bytes)", size, maxCustomHeaderBytes)
	}
	return nil
}

const reservedProblem = "is reserved for HTTP or for Redial; choose another name"

func problemWithName(name string, taken map[string]string) string {
	lower := strings.ToLower(name)
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(lower, prefix) }
	switch {
	case !httpguts.ValidHeaderFieldName(name):
		return "is not a header name; use letters, digits and hyphens"
	case slices.Contains(reservedHeaders, lower), slices.ContainsFunc(reservedHeaderPrefixes, hasPrefix) && !isContentType(name):
		return reservedProblem
	}
	return taken[lower]
}

func problemWithValue(name, value string) string {
	switch {
	case strings.ContainsFunc(value, unicode.IsControl):
		return "has a line break or another control character in its value; remove that"
	case isContentType(name) && !isJSON(value):
		return "must be a JSON type in UTF-8, such as application/json or application/cloudevents+json, since every body is"
	}
	return ""
}

// isContentType reports whether a header's name is Content-Type, in any case.
func isContentType(name string) bool { return strings.EqualFold(name, "Content-Type") }

func isJSON(contentType string) bool {
	mediaType, parameters, err := mime.ParseMediaType(contentType)
	_, subtype, _ := strings.Cut(mediaType, "/")
	return err == nil &&
		(subtype == "json" || subtype == "x-json" || strings.HasSuffix(subtype, "+json")) &&
		slices.Contains([]string{"", "utf-8", "utf8"}, strings.ToLower(parameters["charset"]))
}
