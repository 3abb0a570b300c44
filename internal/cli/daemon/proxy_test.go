package daemon

import (
	"log/slog"
	"strings"
	"testing"
)

func TestAProxyURLIsReadAsPeopleTypeIt(t *testing.T) {
	for text, want := range map[string]string{
		"HTTP://proxy.internal/":       "http://proxy.internal:80",
		"https://ann:p%2Fw@proxy":      "https://ann:p%2Fw@proxy:443",
		"socks5://[2001:db8::1]":       "socks5://[2001:db8::1]:1080",
		"http://ann:p@w@10.0.0.1:3128": "http://ann:p%40w@10.0.0.1:3128",
	} {
		if got, err := parseEgressProxy(" "+text+"\r\n", slog.New(slog.DiscardHandler)); err != nil || got.String() != want {
			t.Errorf("%q: got %v and error %v, want %s", text, got, err, want)
		}
	}
}

func TestABadProxyURLIsRefusedByNameWithoutItsPassword(t *testing.T) {
	for _, text := range []string{"proxy:3128", "ftp://ann:hunter2@proxy", "http://ann:hunter2/x@proxy", "http://ann:hunter2@proxy:70000", "http://proxy/proxy.pac"} {
		_, err := parseEgressProxy(text, slog.New(slog.DiscardHandler))
		if err == nil || !strings.HasPrefix(err.Error(), "REDIAL_EGRESS_PROXY ") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got error %v", text, err)
		}
	}
}

func TestHTTPSProxyAloneIsWarnedOf(t *testing.T) {
	t.Setenv("https_proxy", "")
	for _, c := range []struct {
		ambient, own string
		warns        bool
	}{{"http://proxy", "", true}, {"http://proxy", "http://proxy", false}, {"", "", false}} {
		t.Setenv("HTTPS_PROXY", c.ambient)
		var log strings.Builder
		_, err := parseEgressProxy(c.own, slog.New(slog.NewTextHandler(&log, nil)))
		if err != nil || strings.Contains(log.String(), "HTTPS_PROXY is set") != c.warns {
			t.Errorf("%+v: got the log %q and error %v", c, log.String(), err)
		}
	}
}
