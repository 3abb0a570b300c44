package gosdk

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"connectrpc.com/connect"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
	"github.com/redial-webhooks/redial/sdk"
)

// newPullEnv returns a server with a pull webhook that retries once, and its consumer's settings.
func newPullEnv(t *testing.T) (*testenv.Env, sdk.ConsumerConfig) {
	t.Helper()
	env := testenv.New(t)
	env.CreateOrganization("acme")
	env.PutPolicy("quick", 10*time.Millisecond)
	hook, secret := env.CreatePullWebhook("acme", testenv.WithPolicy("quick"))
	return env, sdk.ConsumerConfig{WebhookID: hook, Secret: secret, Lease: 10 * time.Minute, Log: slog.New(slog.DiscardHandler)}
}

func consume(ctx context.Context, client *sdk.Client, cfg sdk.ConsumerConfig) <-chan error {
	ended := make(chan error, 1)
	go func() { ended <- client.Consume(ctx, cfg) }()
	return ended
}

// outcomes waits for n attempts, and returns each one's type and error, sorted.
func outcomes(t *testing.T, env *testenv.Env, hook string, n int) (all []string) {
	t.Helper()
	testenv.Eventually(t, "the attempts", func() bool { return len(env.Attempts(hook)) >= n })
	for _, a := range env.Attempts(hook) {
		all = append(all, a.GetEventType()+": "+a.GetError())
	}
	slices.Sort(all)
	return all
}

// A flaky is an HTTP client of which every other call finds the server away.
type flaky struct{ calls atomic.Int32 }

func (f *flaky) Do(req *http.Request) (*http.Response, error) {
	if f.calls.Add(1)%2 == 1 {
		return nil, errors.New("the network is down")
	}
	return http.DefaultClient.Do(req)
}

func TestAConsumerSettlesWhatItsHandlerSaysAndOutlastsOutages(t *testing.T) {
	t.Parallel()
	env, cfg := newPullEnv(t)
	cfg.Handle = func(_ context.Context, m sdk.Message) error {
		switch m.Type {
		case "fails":
			return fmt.Errorf("cannot use %s\x00\xff", m.Data)
		case "panics":
			panic("no")
		}
		return nil
	}
	ended := consume(t.Context(), newClient(t, env.URL, sdk.WithHTTPClient(new(flaky))), cfg)
	for _, eventType := range []string{"works", "fails", "panics"} {
		env.Publish("acme", eventType, `[1.10]`)
	}

	const failed, panicked = "fails: cannot use [1.10]\uFFFD\uFFFD", "panics: panic: no"
	if got, want := outcomes(t, env, cfg.WebhookID, 5), []string{failed, failed, panicked, panicked, "works: "}; !slices.Equal(got, want) {
		t.Errorf("got the attempts %q, want %q", got, want)
	}
	testenv.Call(t, env.Webhooks.DeleteWebhook, &redialv1.DeleteWebhookRequest{WebhookId: cfg.WebhookID})
	if err := <-ended; connect.CodeOf(err) != connect.CodeNotFound {
		t.Errorf("after the webhook's deletion: got %v, want not_found", err)
	}
}

func TestAStoppedConsumerFinishesWhatItHasAndTakesNoMore(t *testing.T) {
	t.Parallel()
	env, cfg := newPullEnv(t)
	for range 5 {
		env.Publish("acme", "a", "{}")
	}
	begun, release := make(chan struct{}, 5), make(chan struct{})
	cfg.Concurrency, cfg.Handle = 2, func(ctx context.Context, _ sdk.Message) error {
		begun <- struct{}{}
		<-release
		return ctx.Err()
	}
	ctx, stop := context.WithCancel(t.Context())
	ended := consume(ctx, newClient(t, env.URL), cfg)
	<-begun
	<-begun
	stop()
	close(release)

	if err := <-ended; err != nil {
		t.Errorf("got %v from a consumer that was stopped", err)
	}
	if got := outcomes(t, env, cfg.WebhookID, 0); !slices.Equal(got, []string{"a: ", "a: "}) {
		t.Errorf("got the attempts %q, want two successes", got)
	}
	if left := len(env.Pull(cfg.WebhookID, 10)); left != 3 {
		t.Errorf("got %d events that were left for others, want 3", left)
	}
}

func TestAConsumerHandlesNothingThatItCannotVerify(t *testing.T) {
	t.Parallel()
	env, cfg := newPullEnv(t)
	_, cfg.Secret = env.CreatePullWebhook("acme")
	cfg.Handle = func(context.Context, sdk.Message) error { return errors.New("it was handled") }
	env.Publish("acme", "a", "{}")
	ctx, stop := context.WithCancel(t.Context())
	ended := consume(ctx, newClient(t, env.URL), cfg)

	if got := outcomes(t, env, cfg.WebhookID, 2); !strings.Contains(got[0], "check the receiver's secret") {
		t.Errorf("got the attempts %q, want them to blame the secret", got)
	}
	stop()
	if err := <-ended; err != nil {
		t.Errorf("got %v from a consumer that was stopped while it waited", err)
	}
}
