package egress

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"
)

const (
	// slowTunnel is how long a request for a tunnel may go unanswered before the proxy is probed.
	slowTunnel   = 500 * time.Millisecond
	probeTimeout = 2 * time.Second
)

// ErrProxyDown is the error of a dial that failed through the proxy's fault. It has no details,
// since they are the operator's business: the [Proxy] logs them.
var ErrProxyDown = errors.New("the egress proxy is not available")

var proxyPorts = map[string]string{"http": "80", "https": "443", "socks5": "1080"}

// ParseProxyURL reads a proxy's URL, and gives it a port. Its errors do not quote the URL,
// which may hold a password.
func ParseProxyURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || proxyPorts[u.Scheme] == "" || u.Hostname() == "" || (u.Path != "" && u.Path != "/") || u.RawQuery != "" || u.Fragment != "" {
		return nil, errors.New("must be http://, https:// or socks5://, then [user:password@]host[:port]; in a password, write / ? # and % as %2F %3F %23 and %25")
	}
	port := cmp.Or(u.Port(), proxyPorts[u.Scheme])
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return nil, errors.New("has a port that is not from 1 to 65535")
	}
	u.Host, u.Path = net.JoinHostPort(u.Hostname(), port), ""
	return u, nil
}

// A Proxy opens tunnels through the operator's proxy, and tells the proxy's own failures
// from those of the addresses behind it. It is safe for concurrent use.
type Proxy struct {
	url      *url.URL
	protocol protocol
	rootCAs  *x509.CertPool
	log      *slog.Logger

	probes   singleflight.Group
	failures atomic.Uint64
	down     atomic.Bool // As last logged.
}

// NewProxy returns the proxy at a URL from [ParseProxyURL], or nil for a nil URL. The
// authorities are for an https proxy, and nil means the system's.
func NewProxy(u *url.URL, rootCAs *x509.CertPool, log *slog.Logger) *Proxy {
	if u == nil {
		return nil
	}
	p := &Proxy{url: u, protocol: httpConnect, rootCAs: rootCAs, log: log}
	if u.Scheme == "socks5" {
		p.protocol = socks5
	}
	return p
}

// Failures counts the times that the proxy itself has failed. A nil proxy has had none.
func (p *Proxy) Failures() uint64 {
	if p == nil {
		return 0
	}
	return p.failures.Load()
}

// AtFault reports whether the proxy is to blame for an exchange that got no answer, given
// what [Proxy.Failures] returned before the exchange. A nil proxy never is.
//
// A tunnel that breaks or falls silent does not say which end failed, so AtFault may probe
// the proxy, which takes up to 2 s.
func (p *Proxy) AtFault(failuresBefore uint64, timedOut bool) bool {
	wanted := connects
	if timedOut {
		wanted = reacts
	}
	return p != nil && (p.Failures() != failuresBefore || !p.alive(wanted))
}

// tunnel opens a connection to an address that the guard has allowed.
func (p *Proxy) tunnel(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	// The proxy is probed during the wait, since it may have recovered by the end.
	slow := time.AfterFunc(slowTunnel, func() { p.alive(reacts) })
	defer slow.Stop()
	wasDown := p.down.Load()
	conn, err := p.connect(ctx)
	if err == nil {
		if err = exchange(ctx, conn, func() error { return p.protocol.open(conn, p.url.User, to) }); err != nil {
			conn.Close()
		}
	}
	_, refused := errors.AsType[refusal](err)
	_, unusable := errors.AsType[proxyFault](err)
	switch {
	case err == nil:
		p.answered()
		return conn, nil
	case refused:
		p.answered()
		return nil, err
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case conn == nil || unusable:
		p.failed(err)
		return nil, ErrProxyDown
	case !p.alive(answers):
		return nil, ErrProxyDown
	case wasDown: // The restart that mended the proxy has cut this connection.
		p.failures.Add(1)
		p.answered()
		return nil, ErrProxyDown
	}
	return nil, refusal("it closed the connection") // As some proxies do instead of answering.
}

// connect does not ask the guard, since the operator chose the address.
func (p *Proxy) connect(ctx context.Context) (net.Conn, error) {
	if p.url.Scheme == "https" {
		return (&tls.Dialer{Config: &tls.Config{RootCAs: p.rootCAs}}).DialContext(ctx, "tcp", p.url.Host)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", p.url.Host)
}

// A signOfLife is what a probe wants of the proxy. A caller asks for the least that clears the
// proxy of its symptom, since some proxies hang up on any request other than for a tunnel.
type signOfLife string

const (
	connects signOfLife = "connects" // It takes a connection.
	reacts   signOfLife = "reacts"   // It answers its protocol's greeting, or hangs up on it.
	answers  signOfLife = "answers"  // It answers the greeting.
)

// alive reports whether the proxy gives a sign of life. Callers share a probe that is under way.
func (p *Proxy) alive(wanted signOfLife) bool {
	_, err, _ := p.probes.Do(string(wanted), func() (any, error) {
		err := p.probe(wanted)
		if err != nil {
			p.failed(err)
		}
		return nil, err
	})
	return err == nil
}

func (p *Proxy) probe(wanted signOfLife) error {
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	conn, err := p.connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if wanted == connects {
		return nil
	}
	return exchange(ctx, conn, func() error {
		_, writeErr := conn.Write([]byte(p.protocol.greeting))
		_, readErr := conn.Read(make([]byte, 1))
		if err := cmp.Or(writeErr, readErr); err != nil && wanted == answers {
			return fmt.Errorf("it takes connections, but does not answer: %w", err)
		}
		return nil
	})
}

// exchange runs talk, and closes the connection if ctx ends first.
func exchange(ctx context.Context, conn net.Conn, talk func() error) error {
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	if err := talk(); stop() {
		return err
	}
	return fmt.Errorf("it gave no answer in time: %w", ctx.Err())
}

func (p *Proxy) failed(err error) {
	p.failures.Add(1)
	if !p.down.Swap(true) {
		p.log.Error("the egress proxy has failed, so deliveries wait", "proxy", p.url.Host, "error", err)
	}
}

func (p *Proxy) answered() {
	if p.down.Swap(false) {
		p.log.Info("the egress proxy works again", "proxy", p.url.Host)
	}
}
