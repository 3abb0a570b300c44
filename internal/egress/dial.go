package egress

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"syscall"
	"time"
)

var errHandshake = errors.New("TLS handshake failed")

// connectTimeoutKey carries the connect timeout to the dialer. net/http lets a
// dial outlive its request, and passes on only the context's values.
type connectTimeoutKey struct{}

// A dialer opens the connections that the guard allows.
type dialer struct {
	guard    Guard
	resolver *net.Resolver
	tls      *tls.Config
}

func (d dialer) dialPlain(ctx context.Context, network, address string) (net.Conn, error) {
	return d.dial(ctx, network, address, false)
}

func (d dialer) dialTLS(ctx context.Context, network, address string) (net.Conn, error) {
	return d.dial(ctx, network, address, true)
}

func (d dialer) dial(ctx context.Context, network, address string, secure bool) (net.Conn, error) {
	timeout, _ := ctx.Value(connectTimeoutKey{}).(time.Duration)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	tcp := net.Dialer{
		Resolver: d.resolver,
		// This sees the address after the lookup, so DNS cannot change its answer.
		Control: func(_, resolved string, _ syscall.RawConn) error {
			addr, err := netip.ParseAddrPort(resolved)
			if err != nil {
				return err
			}
			return d.guard.Judge(addr.Addr(), secure)
		},
	}
	conn, err := tcp.DialContext(ctx, network, address)
	if err != nil || !secure {
		return conn, err
	}

	config := d.tls.Clone()
	config.ServerName, _, _ = net.SplitHostPort(address) // It has just been dialled.
	secured := tls.Client(conn, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		conn.Close()
		return nil, fmt.Errorf("%w: %w", errHandshake, err)
	}
	return secured, nil
}
