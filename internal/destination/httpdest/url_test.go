package httpdest_test

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/redial-webhooks/redial/internal/destination/egress"
	"github.com/redial-webhooks/redial/internal/destination/httpdest"
)

func TestURLsWorkAsPeoplePasteThem(t *testing.T) {
	longest := "https://u:p@example.com/" + strings.Repeat("a", 2048-len("https://u:p@example.com/"))
	for pasted, want := range map[string]httpdest.Endpoint{
		" HTTPS://Example.COM/Hooks \r\n":    {URL: "https://example.com/Hooks"},
		"\u00a0https://example.com":          {URL: "https://example.com"},
		"https://example.com:8443/a#b":       {URL: "https://example.com:8443/a"},
		"https://example.com:?q=1":           {URL: "https://example.com?q=1"},
		"https://my_app.example.com./":       {URL: "https://my_app.example.com./"},
		"https://Bücher.example/é":           {URL: "https://xn--bcher-kva.example/%C3%A9"},
		"https://[2600:0::1]:444/":           {URL: "https://[2600::1]:444/"},
		"https://example.com/a|b/%2f/100%":   {URL: "https://example.com/a%7Cb/%2f/100%25"},
		"https://example.com//../?a[]=b c+d": {URL: "https://example.com//../?a[]=b%20c+d"},
		"https://example.com/@ann?to=b@c":    {URL: "https://example.com/@ann?to=b@c"},
		"https://token@example.com":          {URL: "https://token@example.com"},
		"https://a@b:p@s:s%2F%@example.com":  {URL: "https://a%40b:********@example.com", Password: "p@s:s/%"},
		longest:                              {URL: strings.Replace(longest, ":p@", ":********@", 1), Password: "p"},
	} {
		got, err := httpdest.ParseURL(egress.Guard{}, pasted)
		if got != want || err != nil {
			t.Errorf("%.80q: got %+v and error %v, want %+v", pasted, got, err, want)
		}
		if again, err := httpdest.ParseURL(egress.Guard{}, got.URL); again.URL != got.URL {
			t.Errorf("%.80q, written back as it is read, became %.80q (error %v)", got.URL, again.URL, err)
		}
	}
}

func TestABadURLIsRefusedWithWhatIsWrongAndNothingSecret(t *testing.T) {
	for mention, urls := range map[string][]string{
		"https://":              {"", "example.com/secret", "ftp://example.com", "https:/example.com"},
		"use https":             {"http://example.com/secret", "http://11.0.0.0", "http://billing.internal"},
		"REDIAL_ALLOW_NETWORKS": {"https://10.0.0.1", "https://[::1]", "https://LOCALHOST.", "https://a.localhost", "https://example.com@127.0.0.1", "https://１２７。０。０。１"},
		"ends in a number":      {"https://2130706433", "https://0x7f.1", "https://0177.0.0.1", "https://127.0.0.1."},
		"host name":             {"https://", "https://a b.example", "https://a..example", `https://a\b.example`, "https://" + strings.Repeat("a", 64) + ".example"},
		"IPv6":                  {"https://[11.0.0.0]", "https://[fe80::1%25eth0]"},
		"port":                  {"https://example.com:0", "https://example.com:65536", "https://ann:secret/@example.com"},
		"control character":     {"https://example.com/secret\r\nHost: b", "https://example.com/\x00"},
		"2,048":                 {"https://example.com/" + strings.Repeat("a", 2029), "https://example.com/" + strings.Repeat("é", 400)},
	} {
		for _, url := range urls {
			_, err := httpdest.ParseURL(egress.Guard{}, url)
			expectRefusal(t, url, err, mention)
			if err != nil && strings.Contains(err.Error(), "secret") {
				t.Errorf("the error %q quotes the URL", err)
			}
		}
	}
}

func TestPlainHTTPIsSavedOnlyWhereItMayLeadToAnAllowedNetwork(t *testing.T) {
	guard := allowing("10.0.0.0/8", "127.0.0.1/32")
	for url, want := range map[string]bool{
		"http://10.0.0.1": true, "http://localhost:3000": true, "http://billing.internal": true, "http://receiver": true,
		"http://192.168.0.1": false, "http://example.com": false,
	} {
		if _, err := httpdest.ParseURL(guard, url); (err == nil) != want {
			t.Errorf("%s: got error %v, want it accepted: %t", url, err, want)
		}
	}
}

func TestAnEndpointsHostIncludesItsPort(t *testing.T) {
	for url, want := range map[string]string{
		"": "", "https://u@example.com/a": "example.com:443", "http://example.com": "example.com:80", "https://[2600::1]:8": "[2600::1]:8",
	} {
		if got := (httpdest.Endpoint{URL: url}).Host(); got != want {
			t.Errorf("%q: got %q, want %q", url, got, want)
		}
	}
}

func allowing(networks ...string) (guard egress.Guard) {
	for _, network := range networks {
		guard.Allowed = append(guard.Allowed, netip.MustParsePrefix(network))
	}
	return guard
}

func expectRefusal(t *testing.T, input string, err error, mention string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), mention) {
		t.Errorf("%.80q: got error %v, want one that mentions %q", input, err, mention)
	}
}
