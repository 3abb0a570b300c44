package httpdest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/destination/egress"
	"github.com/redial-webhooks/redial/internal/webhook"
)

const (
	maxTokenAnswerBytes = 64 << 10
	// A token is renewed this long before its end, or a quarter of its life if that is less.
	renewalMargin = 30 * time.Second
	// assumedLifetime is that of a token whose server states none.
	assumedLifetime = time.Hour
)

// ParseTokenURL is [ParseURL] for a token server.
func ParseTokenURL(guard egress.Guard, pasted string) (Endpoint, error) {
	endpoint, err := ParseEndpoint(guard, pasted)
	if err == nil && endpoint.HasUser() {
		err = errors.New("has credentials in it; give them as client_id and client_secret")
	}
	if err != nil {
		return Endpoint{}, webhook.Invalid("oauth2.token_url", "%v", err)
	}
	return endpoint, nil
}

// A tokenSource holds one webhook's token. Unlike an [oauth2.TokenSource], it lets each caller
// wait with a deadline of its own, and can be told that a token was refused.
type tokenSource struct {
	config *clientcredentials.Config
	client *http.Client

	mu     sync.Mutex
	latest *grant
}

// A grant is one request for a token. Its other fields are set once done is closed.
type grant struct {
	done    chan struct{}
	token   string
	renewAt time.Time // Zero after an error.
	err     error
}

func newTokenSource(c *Client, settings *redialv1.OAuth2Settings) *tokenSource {
	config := &clientcredentials.Config{
		TokenURL:     settings.GetTokenUrl(),
		ClientID:     settings.GetClientId(),
		ClientSecret: settings.GetClientSecret(),
		Scopes:       settings.GetScopes(),
	}
	if audience := settings.GetAudience(); audience != "" {
		config.EndpointParams = url.Values{"audience": {audience}}
	}
	return &tokenSource{config: config, client: &http.Client{
		Transport: tokenTransport{c},
		// A redirect would take the secret to another host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// get returns a grant with a token, other than the one that a receiver has refused. All
// callers that need a new token meanwhile share one request.
func (s *tokenSource) get(ctx context.Context, timeouts webhook.Timeouts, refused *grant) (*grant, error) {
	s.mu.Lock()
	if s.latest == nil || s.latest == refused || s.latest.spent() {
		s.latest = &grant{done: make(chan struct{})}
		go s.fetch(s.latest, timeouts)
	}
	g := s.latest
	s.mu.Unlock()
	select {
	case <-g.done:
		return g, g.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (g *grant) spent() bool {
	select {
	case <-g.done:
		return time.Now().After(g.renewAt)
	default:
		return false
	}
}

var errSecretMissing = errors.New("no client secret")

// fetch has a context of its own, since it serves other attempts than the one that began it.
func (s *tokenSource) fetch(g *grant, timeouts webhook.Timeouts) {
	defer close(g.done)
	if s.config.ClientSecret == "" {
		g.err = errSecretMissing
		return
	}
	ctx := context.WithValue(context.Background(), oauth2.HTTPClient, s.client)
	ctx, cancel := withinAttempt(context.WithValue(ctx, connectTimeoutKey{}, timeouts.Connect), timeouts)
	defer cancel()
	switch token, err := s.config.Token(ctx); {
	case err != nil:
		g.err = errors.Join(err, context.Cause(ctx))
	case !httpguts.ValidHeaderFieldValue(token.AccessToken):
		g.err = errors.New("the token does not fit in a header")
	default:
		g.token, g.renewAt = token.AccessToken, renewalTime(time.Now(), token.Expiry)
	}
}

func renewalTime(now, expiry time.Time) time.Time {
	if expiry.IsZero() {
		expiry = now.Add(assumedLifetime)
	}
	return expiry.Add(-min(renewalMargin, expiry.Sub(now)/4))
}

// A tokenTransport makes the requests to token servers. They are rare, so it keeps no connection.
type tokenTransport struct{ client *Client }

func (t tokenTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Accept", "application/json")
	req.Header.Set("User-Agent", t.client.userAgent)
	resp, err := t.client.fresh.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode == http.StatusSwitchingProtocols { // Reading its body would ignore the timeout.
		resp.Body.Close()
		resp.Body = http.NoBody
	}
	// Some servers label their JSON as plain text, which the library would read as a form.
	if strings.HasPrefix(strings.ToLower(resp.Header.Get("Content-Type")), "text/plain") {
		resp.Header.Set("Content-Type", "application/json")
	}
	resp.Body = http.MaxBytesReader(nil, resp.Body, maxTokenAnswerBytes)
	return resp, nil
}

// errorCode matches codes such as invalid_client. Nothing else of a token server's answer is
// logged, since it may quote the secret.
var errorCode = regexp.MustCompile(`^[a-z]+(_[a-z]+){1,3}$`)

// noToken describes an attempt that got no token.
func (s *tokenSource) noToken(err error, timeouts webhook.Timeouts) webhook.Outcome {
	o := webhook.Outcome{Class: webhook.ClassRetry, Failure: webhook.FailureAuthentication}
	refusal, answered := errors.AsType[*oauth2.RetrieveError](err)
	network, unreached := errors.AsType[*url.Error](err)
	switch {
	case errors.Is(err, errSecretMissing):
		o.Error = "the webhook has no OAuth2 client secret, which is dropped when the token URL's host changes; give it again"
	case answered:
		status := refusal.Response.StatusCode
		o.Error = strings.TrimSpace(fmt.Sprintf("the token server answered %d %s", status, http.StatusText(status)))
		if errorCode.MatchString(refusal.ErrorCode) {
			o.Error += " (" + refusal.ErrorCode + ")"
		}
		if status == http.StatusTooManyRequests {
			o.Class = webhook.ClassThrottled
		} else if status < http.StatusInternalServerError {
			o.Error += "; check the token URL, the client's id and secret, the scopes and the audience"
		}
	case errors.Is(err, errOutOfTime):
		o.Class, o.Error = webhook.ClassThrottled, fmt.Sprintf("the token server did not answer within the attempt's %s", timeouts.Connect+timeouts.Response)
	case unreached:
		o = unanswered(network.Err, timeouts)
		o.Error = "the token server could not be reached: " + o.Error
		if o.Failure != webhook.FailureBlockedAddress {
			o.Failure = webhook.FailureAuthentication
		}
	default:
		o.Error = "the token server's answer holds no usable access_token; check the token URL"
	}
	o.Error = strings.ReplaceAll(o.Error, cmp.Or(s.config.ClientSecret, webhook.Mask), webhook.Mask)
	return o
}
