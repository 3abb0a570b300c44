package httpdest

import (
	"errors"
	"net/netip"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/redial-webhooks/redial/internal/destination/egress"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// No request is sent: the test compares what was saved with what net/http makes of it.
func FuzzSavedURLIsStableAndGoesOutUnchanged(f *testing.F) {
	for _, seed := range []string{
		" HTTPS://Example.com:8443/a|b/%2F?x=%zz&y=é#fragment ",
		"https://user:p%40ss:word@bücher.example/hooks",
		"https://a_b.example.com.?",
		"https://[2001:DB8::1]:1/[x]",
		"https://:@example.com//a/../b",
		"http://127.0.0.1:80",
		"https://0x7f.1/",
		"https://aℵ.example",
	} {
		f.Add(seed)
	}
	guard := egress.Guard{Allowed: []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("2001:db8::/32")}}
	f.Fuzz(func(t *testing.T, pasted string) {
		endpoint, err := ParseURL(guard, pasted)
		if err != nil {
			if !errors.Is(err, webhook.ErrInvalid) {
				t.Fatalf("got error %v, want a refusal", err)
			}
			return
		}
		if !utf8.ValidString(endpoint.URL) || strings.ContainsFunc(endpoint.URL, isControl) {
			t.Fatalf("%q cannot be stored", endpoint.URL)
		}
		if again, err := ParseURL(guard, endpoint.URL); err != nil || again.URL != endpoint.URL {
			t.Fatalf("saving %q again gives %q and error %v", endpoint.URL, again.URL, err)
		}

		receiver, err := new(Client).Receiver(endpoint, Headers{})
		if err != nil {
			t.Fatalf("no request can be made to %q: %v", endpoint.URL, err)
		}
		req := receiver.request(t.Context(), webhook.Message{})
		parts := urlParts.FindStringSubmatch(endpoint.URL)
		host, target := parts[3], parts[4]
		if !strings.HasPrefix(target, "/") {
			target = "/" + target
		}
		if req.URL.Host != host || req.URL.RequestURI() != target {
			t.Errorf("%q goes out as %q to %q", endpoint.URL, req.URL.RequestURI(), req.URL.Host)
		}
		if password, _ := req.URL.User.Password(); password != "" && password != webhook.Mask {
			t.Errorf("%q shows its password", endpoint.URL)
		}
	})
}
