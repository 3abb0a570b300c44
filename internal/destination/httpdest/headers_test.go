package httpdest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/redial-webhooks/redial/internal/destination/httpdest"
)

func TestReservedHeadersAreRefusedInAnyCase(t *testing.T) {
	for name := range strings.FieldsSeq(`webhook-id WEBHOOK-anything Host Content-Encoding content-length Proxy-Authorization
		Connection Keep-Alive TE Trailer Transfer-Encoding Upgrade Expect Idempotency-Key X-Idempotency-Key`) {
		expectRefusal(t, name, httpdest.CheckHeaders(httpdest.Endpoint{}, map[string]string{name: "x"}, nil), `"`+name+`" is reserved`)
	}
}

func TestMalformedHeadersAreRefusedWithWhatIsWrong(t *testing.T) {
	withUser := httpdest.Endpoint{URL: "https://ann@example.com"}
	for mention, headers := range map[string]map[string]string{
		"not a header name":   {"X-Token:": "a"},
		"given twice":         {"X-Token": "a", "x-token": "b"},
		"line break":          {"X-Token": "a\r\nX-More: b"},
		"control character":   {"X-Token": "a\u0085"},
		"in the URL":          {"authorization": "Bearer a"},
		"must be a JSON type": {"Content-Type": "text/plain"},
		"in UTF-8":            {"content-type": "application/json; charset=latin1"},
		"8 KiB":               {"A": strings.Repeat("a", 4096), "B": strings.Repeat("b", 4095)},
	} {
		expectRefusal(t, fmt.Sprint(headers), httpdest.CheckHeaders(withUser, headers, nil), mention)
	}
}

func TestOrdinaryHeadersAreAcceptedUpTo8KiB(t *testing.T) {
	for _, headers := range []map[string]string{
		{"Authorization": "Bearer a", "User-Agent": "Acme", "X-Webhook-Token": "é", "X_Empty": ""},
		{"Content-Type": "Application/JSON; charset=UTF-8"},
		{"content-type": "application/vnd.acme.v2+json; version=2"},
		{"A": strings.Repeat("a", 8191)},
	} {
		if err := httpdest.CheckHeaders(httpdest.Endpoint{URL: "https://example.com"}, headers, nil); err != nil {
			t.Error(err)
		}
	}
}
