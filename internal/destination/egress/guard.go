package egress

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"code.dny.dev/ssrf"
	"golang.org/x/net/publicsuffix"
)

// ErrBlocked is wrapped by every refusal of an address.
var ErrBlocked = errors.New("blocked address")

var (
	publicInternet = ssrf.New()
	// A NAT64 gateway passes connections to this network on to the IPv4 address in their last 32 bits.
	nat64 = netip.MustParsePrefix("64:ff9b::/96")
)

// A Guard keeps requests out of the operator's own network. Its zero value
// allows public HTTPS and nothing else.
type Guard struct {
	// Allowed lists the networks that may be reached although they are not
	// public. They alone may be reached over plain HTTP.
	Allowed []netip.Prefix
}

// ParseNetwork reads a CIDR. A bare address is a network of one.
func ParseNetwork(text string) (netip.Prefix, error) {
	if addr, err := netip.ParseAddr(text); err == nil {
		return addr.Prefix(addr.BitLen())
	}
	network, err := netip.ParsePrefix(text)
	if err != nil {
		return netip.Prefix{}, fmt.Errorf("%q is not a network such as 10.0.0.0/8 or fd00::/8", text)
	}
	return network.Masked(), nil
}

// Judge says whether a connection to addr may be made, with TLS or without.
func (g Guard) Judge(addr netip.Addr, secure bool) error {
	// A prefix never contains an address that has a zone or is in mapped form.
	addr = addr.WithZone("").Unmap()
	switch {
	case slices.ContainsFunc(g.Allowed, func(p netip.Prefix) bool { return p.Contains(addr) }):
		return nil
	case nat64.Contains(addr):
		return g.Judge(netip.AddrFrom4([4]byte(addr.AsSlice()[12:])), secure)
	case publicInternet.SafeAddr(addr) != nil:
		return fmt.Errorf("%w: %s is not a public address; the operator can allow its network in REDIAL_ALLOW_NETWORKS", ErrBlocked, addr)
	case !secure:
		return ErrNotSecure
	}
	return nil
}

// ErrNotSecure refuses an address that may be reached only with TLS.
var ErrNotSecure = fmt.Errorf("%w: use https; plain http reaches only the networks that the operator lists in REDIAL_ALLOW_NETWORKS", ErrBlocked)

// JudgeHost says what can be said of a host without looking it up.
func (g Guard) JudgeHost(host string, secure bool) error {
	if addr, err := netip.ParseAddr(host); err == nil {
		return g.Judge(addr, secure)
	}
	name := strings.TrimSuffix(host, ".")
	top := name[strings.LastIndexByte(name, '.')+1:]
	if top == "localhost" {
		if g.Judge(netip.IPv6Loopback(), secure) == nil {
			return nil
		}
		return g.Judge(netip.AddrFrom4([4]byte{127, 0, 0, 1}), secure)
	}
	// A private name such as billing.internal may lead to an allowed network. For
	// a name on the internet, http is a slip that is better caught now than by a
	// day of failed attempts.
	if _, onInternet := publicsuffix.PublicSuffix(top); !secure && (onInternet || len(g.Allowed) == 0) {
		return ErrNotSecure
	}
	return nil
}
