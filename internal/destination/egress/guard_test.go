package egress_test

import (
	"errors"
	"net/netip"
	"strings"
	"testing"

	"github.com/redial-webhooks/redial/internal/destination/egress"
)

// The guard is a pure function here: none of these addresses is dialled.

func allowing(t *testing.T, networks ...string) (guard egress.Guard) {
	t.Helper()
	for _, text := range networks {
		network, err := egress.ParseNetwork(text)
		if err != nil {
			t.Fatal(err)
		}
		guard.Allowed = append(guard.Allowed, network)
	}
	return guard
}

func TestSpecialRangesAreBlocked(t *testing.T) {
	for kind, addresses := range map[string]string{
		"unspecified":   "0.0.0.0 0.1.2.3 ::",
		"loopback":      "127.0.0.1 127.255.255.254 ::1",
		"private":       "10.0.0.1 172.16.0.1 172.31.255.255 192.168.0.1 100.64.0.1 fc00::1 fd12::1",
		"link-local":    "169.254.0.1 169.254.255.254 fe80::1 fe80::1%eth0",
		"multicast":     "224.0.0.1 255.255.255.255 ff02::1",
		"reserved":      "192.0.0.1 192.0.2.1 198.18.0.1 240.0.0.1 2001:db8::1",
		"IPv4, in IPv6": "::ffff:127.0.0.1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 64:ff9b::127.0.0.1 64:ff9b:1::11.0.0.0 2002:a00:1:: 2001::a00:1",
	} {
		for address := range strings.FieldsSeq(addresses) {
			err := egress.Guard{}.Judge(netip.MustParseAddr(address), true)
			if !errors.Is(err, egress.ErrBlocked) || !strings.Contains(err.Error(), "REDIAL_ALLOW_NETWORKS") {
				t.Errorf("%s (%s): got %v, want it blocked, with the way out", address, kind, err)
			}
		}
	}
}

func TestPublicAddressesNeedTLSAndAllowedNetworksDoNot(t *testing.T) {
	guard := allowing(t, "10.1.2.3/16", "192.168.0.7", "fe80::/10")
	for _, tc := range []struct {
		addresses     string
		secure, plain bool
	}{
		{"11.0.0.0 172.32.0.0 100.128.0.0 ::ffff:11.0.0.0 64:ff9b::11.0.0.0 2600::1", true, false},
		{"10.1.0.0 10.1.255.255 ::ffff:10.1.0.1 64:ff9b::10.1.0.1 192.168.0.7 fe80::1%eth0", true, true},
		{"10.2.0.0 192.168.0.8 127.0.0.1", false, false},
	} {
		for address := range strings.FieldsSeq(tc.addresses) {
			addr := netip.MustParseAddr(address)
			if secure, plain := guard.Judge(addr, true), guard.Judge(addr, false); (secure == nil) != tc.secure || (plain == nil) != tc.plain {
				t.Errorf("%s: got %v with TLS and %v without, want it allowed: %t and %t", address, secure, plain, tc.secure, tc.plain)
			}
		}
	}
}

func TestAMalformedNetworkIsRefusedByName(t *testing.T) {
	for _, text := range []string{"", "10.0.0/8", "10.0.0.0/33", "localhost"} {
		_, err := egress.ParseNetwork(text)
		expectRefusal(t, text, err, `"`+text+`"`)
	}
}

func expectRefusal(t *testing.T, input string, err error, mention string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), mention) {
		t.Errorf("%.80q: got error %v, want one that mentions %q", input, err, mention)
	}
}
