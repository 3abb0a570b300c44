package egress

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redial-webhooks/redial/internal/webhook"
)

var (
	errConnectTimeout  = errors.New("connect timeout")
	errResponseTimeout = errors.New("response timeout")
)

// Config says where a [Sender] may connect, and whom it trusts.
type Config struct {
	Guard    Guard
	RootCAs  *x509.CertPool // Nil means the system's.
	Resolver *net.Resolver  // Nil means the system's.
}

// A Sender makes requests over HTTP/1.1. It is safe for concurrent use.
type Sender struct {
	pooled *http.Transport
	fresh  *http.Transport // Never reuses a connection.
}

// NewSender returns a sender. It ignores proxy settings, since behind a proxy
// the guard would judge only the proxy's address.
func NewSender(c Config) *Sender {
	d := dialer{guard: c.Guard, resolver: c.Resolver, tls: &tls.Config{
		RootCAs:    c.RootCAs,
		NextProtos: []string{"http/1.1"},
	}}
	pooled := &http.Transport{
		DialContext:            d.dialPlain,
		DialTLSContext:         d.dialTLS,
		DisableCompression:     true,
		MaxResponseHeaderBytes: 64 << 10,
		MaxIdleConns:           2048,
		MaxIdleConnsPerHost:    256,
		IdleConnTimeout:        30 * time.Second,
	}
	fresh := pooled.Clone()
	fresh.DisableKeepAlives = true
	return &Sender{pooled: pooled, fresh: fresh}
}

// Close closes the idle connections.
func (s *Sender) Close() { s.pooled.CloseIdleConnections() }

// Send makes one attempt. Whatever the receiver does, it returns within the two
// timeouts and keeps only an excerpt of the answer. Redirects are not followed.
func (s *Sender) Send(ctx context.Context, r Request) webhook.Outcome {
	start := time.Now()
	ctx, cancel := context.WithCancelCause(context.WithValue(ctx, connectTimeoutKey{}, r.ConnectTimeout))
	defer cancel(nil)

	var connected, reused, answered atomic.Bool
	timer := time.AfterFunc(r.ConnectTimeout, func() {
		if connected.Load() {
			cancel(errResponseTimeout)
		} else {
			cancel(errConnectTimeout)
		}
	})
	defer timer.Stop()
	// Once only: a second connection must not buy the receiver more time.
	startResponseTimer := sync.OnceFunc(func() {
		timer.Reset(r.ResponseTimeout)
		connected.Store(true)
	})
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(info httptrace.GotConnInfo) {
			reused.Store(info.Reused)
			startResponseTimer()
		},
		GotFirstResponseByte: func() { answered.Store(true) },
	})

	outcome, err := exchange(ctx, s.pooled, r)
	if err != nil && reused.Load() && !answered.Load() && ctx.Err() == nil {
		// The receiver had probably closed the connection while it was idle.
		outcome, err = exchange(ctx, s.fresh, r)
	}
	if err != nil {
		outcome = failure(r, errors.Join(err, context.Cause(ctx)))
	}
	outcome.Duration = time.Since(start)
	return outcome
}

// exchange avoids [http.Client], which would turn a redirect with a malformed
// Location into an error.
func exchange(ctx context.Context, transport *http.Transport, r Request) (webhook.Outcome, error) {
	req, err := r.build(ctx, time.Now())
	if err != nil {
		return webhook.Outcome{}, err
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return webhook.Outcome{}, err
	}
	defer resp.Body.Close()
	return answer(resp), nil
}
