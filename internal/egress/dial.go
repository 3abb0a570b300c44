package egress

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"syscall"
)

var (
	// ErrConnectTimeout is the cause with which a caller ends a dial that has taken too long.
	ErrConnectTimeout = errors.New("connect timeout")
	// ErrProtocolRefused says that a TLS server does not speak the application protocol that it was offered.
	ErrProtocolRefused = errors.New("no application protocol")

	errHandshake = errors.New("TLS handshake failed")
)

// cipherSuites are the suites for TLS 1.2 that browsers offer. They are Go's defaults and
// AES with RSA key exchange, which is all that some older servers have.
var cipherSuites = func() []uint16 {
	ids := []uint16{
		tls.TLS_RSA_WITH_AES_128_GCM_SHA256, tls.TLS_RSA_WITH_AES_256_GCM_SHA384,
		tls.TLS_RSA_WITH_AES_128_CBC_SHA, tls.TLS_RSA_WITH_AES_256_CBC_SHA,
	}
	for _, suite := range tls.CipherSuites() {
		ids = append(ids, suite.ID)
	}
	return ids
}()

// A Dialer opens the connections that its guard allows. It ignores proxy settings,
// since behind a proxy the guard would judge only the proxy's address.
type Dialer struct {
	Guard    Guard
	RootCAs  *x509.CertPool // Nil means the system's authorities.
	Resolver *net.Resolver  // Nil means the system's resolver.
}

// Dial opens a connection without TLS to a host and port. [Diagnose] explains its errors.
func (d Dialer) Dial(ctx context.Context, address string) (net.Conn, error) {
	return d.connect(ctx, address, false)
}

// DialTLS is [Dialer.Dial] with TLS. It offers the server an application protocol, such as
// "http/1.1".
func (d Dialer) DialTLS(ctx context.Context, address, protocol string) (net.Conn, error) {
	conn, err := d.connect(ctx, address, true)
	if err != nil {
		return nil, err
	}
	host, _, _ := net.SplitHostPort(address) // The address has just been dialled.
	secured := tls.Client(conn, &tls.Config{
		ServerName:   host,
		RootCAs:      d.RootCAs,
		NextProtos:   []string{protocol},
		CipherSuites: cipherSuites,
		// IIS and Apache renegotiate to ask for an optional client certificate.
		Renegotiation: tls.RenegotiateFreelyAsClient,
	})
	if err := secured.HandshakeContext(ctx); err != nil {
		conn.Close()
		if strings.HasSuffix(err.Error(), ErrProtocolRefused.Error()) { // crypto/tls exports no type for an alert.
			err = ErrProtocolRefused
		}
		return nil, fmt.Errorf("%w: %w", errHandshake, err)
	}
	return secured, nil
}

func (d Dialer) connect(ctx context.Context, address string, secure bool) (net.Conn, error) {
	tcp := net.Dialer{
		Resolver: d.Resolver,
		// Control sees the address after the lookup, so DNS cannot change its answer later.
		Control: func(_, resolved string, _ syscall.RawConn) error {
			addr, err := netip.ParseAddrPort(resolved)
			if err != nil {
				return err
			}
			return d.Guard.Judge(addr.Addr(), secure)
		},
	}
	return tcp.DialContext(ctx, "tcp", address)
}
