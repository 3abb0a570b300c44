// Package sdk is Redial's Go client, a thin layer over the generated one. It adds a
// bearer token, errors that [errors.Is] can tell apart, iterators over pages, and
// publishing that is safe to retry. Start at [New] and [Client.Publish].
//
// To publish inside a database transaction, see [PublishTx] and [PublishPgxTx]. To
// receive webhooks, see the receiver package, and to test with no server, sdktest.
package sdk

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"connectrpc.com/connect"

	"github.com/redial-webhooks/redial/gen/redial/v1/redialv1connect"
)

// A Client calls one Redial server with one token. It is safe for concurrent use.
// A call has no timeout but its context's, and one that fails returns an [*Error].
type Client struct {
	Events        redialv1connect.EventServiceClient
	Operations    redialv1connect.OperationsServiceClient
	Organizations redialv1connect.OrganizationServiceClient
	Policies      redialv1connect.PolicyServiceClient
	Webhooks      redialv1connect.WebhookServiceClient

	retryFor time.Duration
}

// An Option changes how a [Client] makes its calls.
type Option func(*settings)

type settings struct {
	http     connect.HTTPClient
	retryFor time.Duration
}

// WithHTTPClient sends calls through a client of the caller's, such as an [*http.Client]
// with its own certificates or with tracing.
func WithHTTPClient(client connect.HTTPClient) Option {
	return func(s *settings) { s.http = client }
}

// WithRetryFor sets how long after its first try a publish or a recovery may still be
// tried again. The default is 30 seconds, and 0 means no retries.
func WithRetryFor(d time.Duration) Option {
	return func(s *settings) { s.retryFor = d }
}

// defaultHTTP keeps more idle connections than net/http's two, with which concurrent
// publishers would open a new one for most calls.
var defaultHTTP = &http.Client{Transport: &http.Transport{
	Proxy:               http.ProxyFromEnvironment,
	MaxIdleConnsPerHost: 100,
	IdleConnTimeout:     90 * time.Second,
	TLSHandshakeTimeout: 10 * time.Second,
}}

// New returns a client of the server at a URL, such as https://redial.example.com.
// The token is an admin key, an API key or a portal token. New makes no call.
func New(serverURL, token string, options ...Option) (*Client, error) {
	serverURL, token = strings.TrimSpace(serverURL), strings.TrimSpace(token)
	if u, err := url.Parse(serverURL); err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return nil, errors.New("the server's URL must begin with http:// or https:// and name a host, as in http://127.0.0.1:8080")
	}
	if token == "" {
		return nil, errors.New("the token is empty; give an admin key, an API key or a portal token")
	}
	s := settings{http: defaultHTTP, retryFor: 30 * time.Second}
	for _, option := range options {
		option(&s)
	}
	calls := connect.WithInterceptors(intercept(token))
	return &Client{
		Events:        redialv1connect.NewEventServiceClient(s.http, serverURL, calls),
		Operations:    redialv1connect.NewOperationsServiceClient(s.http, serverURL, calls),
		Organizations: redialv1connect.NewOrganizationServiceClient(s.http, serverURL, calls),
		Policies:      redialv1connect.NewPolicyServiceClient(s.http, serverURL, calls),
		Webhooks:      redialv1connect.NewWebhookServiceClient(s.http, serverURL, calls),
		retryFor:      s.retryFor,
	}, nil
}

func intercept(token string) connect.UnaryInterceptorFunc {
	return func(next connect.UnaryFunc) connect.UnaryFunc {
		return func(ctx context.Context, req connect.AnyRequest) (connect.AnyResponse, error) {
			req.Header().Set("Authorization", "Bearer "+token)
			res, err := next(ctx, req)
			var failure *connect.Error
			if errors.As(err, &failure) {
				return nil, newError(failure)
			}
			return res, err
		}
	}
}
