// Package gosdk tests the Go SDK against a real server, which its own module cannot import.
package gosdk

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
	"github.com/redial-webhooks/redial/sdk"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// A fixture is a server whose organization acme has one webhook, which gets data alone.
type fixture struct {
	*testenv.Env
	receiver *testenv.Receiver
	hook     string
}

func newFixture(t *testing.T) fixture {
	t.Helper()
	f := fixture{Env: testenv.New(t), receiver: testenv.NewReceiver(t)}
	f.CreateOrganization("acme")
	f.hook, _ = f.CreateWebhook("acme", f.receiver.URL, func(req *redialv1.CreateWebhookRequest) { req.BodyFormat = "data" })
	return f
}

// bodies returns all that the receiver is going to get, sorted.
func (f fixture) bodies() []string {
	f.Settle()
	var bodies []string
	for _, request := range f.receiver.Requests() {
		bodies = append(bodies, string(request.Body))
	}
	slices.Sort(bodies)
	return bodies
}

func newClient(t *testing.T, url string, options ...sdk.Option) *sdk.Client {
	t.Helper()
	client, err := sdk.New(url, testenv.AdminKey, options...)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

// A counter is an HTTP client that counts its calls.
type counter struct{ calls int }

func (c *counter) Do(req *http.Request) (*http.Response, error) {
	c.calls++
	return http.DefaultClient.Do(req)
}

func TestNewRefusesWhatCannotWork(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ url, token, want string }{
		{"", "key", "must begin with http://"},
		{"localhost:8080", "key", "must begin with http://"},
		{"https://redial.example.com", " \n", "the token is empty"},
	} {
		if _, err := sdk.New(c.url, c.token); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("New(%q, %q): got %v, want %q", c.url, c.token, err, c.want)
		}
	}
}

func TestNewTakesSettingsAsTheyArePasted(t *testing.T) {
	t.Parallel()
	client, err := sdk.New(" "+testenv.New(t).URL+"/\n", testenv.AdminKey+"\r\n")
	if err != nil {
		t.Fatal(err)
	}
	testenv.Call(t, client.Policies.GetPolicy, &redialv1.GetPolicyRequest{Name: "standard"})
}

func TestErrorsCanBeToldApart(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	client, ctx := newClient(t, f.URL), t.Context()
	event := testenv.Call(t, client.Events.PublishEvent, &redialv1.PublishEventRequest{OrganizationId: "acme", Type: "a.b", IdempotencyKey: "k"})
	f.Settle()
	resend := &redialv1.ResendWebhookDeliveryRequest{DeliveryId: f.Deliveries(f.hook)[0].GetId()}

	got := make(map[error]error)
	_, got[sdk.ErrIdempotencyKeyReused] = client.Publish(ctx, sdk.Event{OrganizationID: "acme", Type: "c.d", IdempotencyKey: "k"})
	_, got[sdk.ErrWebhookChanged] = client.Webhooks.UpdateWebhook(ctx, &redialv1.UpdateWebhookRequest{WebhookId: f.hook, Etag: "stale"})
	testenv.Call(t, client.Operations.HoldSending, &redialv1.HoldSendingRequest{})
	_, got[sdk.ErrSendingHeld] = client.Webhooks.TestWebhook(ctx, &redialv1.TestWebhookRequest{WebhookId: f.hook})
	f.SetStatus(f.hook, "paused")
	_, got[sdk.ErrWebhookPaused] = client.Webhooks.ResendWebhookDelivery(ctx, resend)
	f.SetStatus(f.hook, "active")
	testenv.Call(t, client.Operations.WithdrawEvents, &redialv1.WithdrawEventsRequest{EventIds: []string{event.GetEventId()}})
	_, got[sdk.ErrEventWithdrawn] = client.Webhooks.ResendWebhookDelivery(ctx, resend)
	for range 5 {
		_, got[sdk.ErrWebhookTooManySecrets] = client.Webhooks.RotateWebhookSecret(ctx, &redialv1.RotateWebhookSecretRequest{WebhookId: f.hook})
	}
	testenv.Call(t, client.Organizations.UpdateOrganization, &redialv1.UpdateOrganizationRequest{OrganizationId: "acme", DailyReplayQuota: new(int32(0))})
	_, got[sdk.ErrWebhookReplayQuotaExceeded] = client.Webhooks.CreateWebhookReplay(ctx, &redialv1.CreateWebhookReplayRequest{WebhookId: f.hook})

	for cause, err := range got {
		for reason := range got {
			if is := errors.Is(err, reason); is != errors.Is(cause, reason) {
				t.Errorf("errors.Is(%v, %v) = %t", err, reason, is)
			}
		}
	}
	quota, ok := errors.AsType[*sdk.Error](got[sdk.ErrWebhookReplayQuotaExceeded])
	if !ok || quota.Code != connect.CodeResourceExhausted || connect.CodeOf(quota) != quota.Code || quota.RetryAfter <= 0 || quota.RetryAfter > 24*time.Hour {
		t.Errorf("got %+v, want resource_exhausted with a wait until midnight", quota)
	}
}

func TestIteratorsFetchPagesOnlyAsTheyAreNeeded(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	var want []string
	for i := range 5 {
		want = slices.Insert(want, 0, f.Publish("acme", "a.b", fmt.Sprint(i)))
	}
	var count counter
	req := &redialv1.ListEventsRequest{OrganizationId: "acme", PageSize: 2}
	events := newClient(t, f.URL, sdk.WithHTTPClient(&count)).AllEvents(t.Context(), req)

	for _, c := range []struct{ take, calls int }{{2, 1}, {3, 2}, {99, 3}} {
		count.calls = 0
		var got []string
		for event, err := range events {
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, event.GetId())
			if len(got) == c.take {
				break
			}
		}
		if want := want[:min(c.take, len(want))]; !slices.Equal(got, want) || count.calls != c.calls {
			t.Errorf("got %v in %d calls, want %v in %d", got, count.calls, want, c.calls)
		}
	}
	if req.GetPageToken() != "" {
		t.Error("the caller's request was changed")
	}
}

func TestIteratorsTakeNilAndEndAfterAnError(t *testing.T) {
	t.Parallel()
	client := newClient(t, testenv.New(t).URL)
	var names []string
	for policy, err := range client.AllPolicies(t.Context(), nil) {
		if err != nil {
			t.Fatal(err)
		}
		names = append(names, policy.GetName())
	}
	slices.Sort(names)
	if !slices.Equal(names, []string{"standard", "strict"}) {
		t.Errorf("got policies %v, want the two built-in ones", names)
	}

	var codes []connect.Code
	for _, err := range client.AllAttempts(t.Context(), &redialv1.ListWebhookAttemptsRequest{WebhookId: "whk_unknown"}) {
		codes = append(codes, connect.CodeOf(err))
	}
	if !slices.Equal(codes, []connect.Code{connect.CodeNotFound}) {
		t.Errorf("got %v, want one not_found", codes)
	}
}
