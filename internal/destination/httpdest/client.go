// Package httpdest is the HTTP kind of destination. It checks a webhook's URL and headers
// when they are saved, posts a message to them, and says what came of the request.
//
// Start at [Receiver.Send].
package httpdest

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"time"

	"github.com/redial-webhooks/redial/internal/egress"
)

// DefaultUserAgent has the name/version form that some firewalls insist on. It stays the
// same from release to release, because receivers' firewalls may match it whole.
const DefaultUserAgent = "Redial/1.0"

// A Client holds the HTTP/1.1 connections that all receivers share. It is safe for
// concurrent use.
type Client struct {
	userAgent string
	pooled    *http.Transport
	fresh     *http.Transport // Never reuses a connection.
}

// NewClient returns a client. An empty userAgent means [DefaultUserAgent].
func NewClient(dialer egress.Dialer, userAgent string) *Client {
	pooled := &http.Transport{
		DialContext: forTransport(dialer.Dial),
		DialTLSContext: forTransport(func(ctx context.Context, address string) (net.Conn, error) {
			return dialer.DialTLS(ctx, address, "http/1.1")
		}),
		DisableCompression:     true,
		MaxResponseHeaderBytes: 64 << 10,
		MaxIdleConns:           2048,
		MaxIdleConnsPerHost:    256,
		IdleConnTimeout:        30 * time.Second,
	}
	fresh := pooled.Clone()
	fresh.DisableKeepAlives = true
	return &Client{userAgent: cmp.Or(userAgent, DefaultUserAgent), pooled: pooled, fresh: fresh}
}

// Close closes the idle connections.
func (c *Client) Close() { c.pooled.CloseIdleConnections() }

// connectTimeoutKey carries the connect timeout to the dialer. net/http lets a dial
// outlive its request, and passes on only the context's values.
type connectTimeoutKey struct{}

func forTransport(dial func(context.Context, string) (net.Conn, error)) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, _, address string) (net.Conn, error) {
		timeout, _ := ctx.Value(connectTimeoutKey{}).(time.Duration)
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		return dial(ctx, address)
	}
}
