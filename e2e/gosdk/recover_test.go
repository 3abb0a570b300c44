package gosdk

import (
	"errors"
	"net/http"
	"slices"
	"testing"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
	"github.com/redial-webhooks/redial/sdk"
)

func TestARetriedRecoveryStartsOneReplay(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.SetStatus(f.hook, "paused")
	f.Publish("acme", "a.b", "1")
	proxy, calls := lossyProxy(t, f.URL, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	client := newClient(t, proxy, sdk.WithRetryFor(testenv.Patience))

	res, err := client.Recover(t.Context(), f.hook)

	if err != nil || res.GetCount() != 1 || res.GetQuotaRemaining() != 19 || calls.Load() != 3 {
		t.Fatalf("got %v, %v after %d calls; want one event and one replay spent after 3", res, err, calls.Load())
	}
	if got := f.bodies(); !slices.Equal(got, []string{"1"}) {
		t.Errorf("got %q, want the missed event once", got)
	}
	_, err = client.Webhooks.CreateWebhookReplay(t.Context(), &redialv1.CreateWebhookReplayRequest{WebhookId: f.hook, RequestId: res.GetReplay().GetRequestId()})
	if !errors.Is(err, sdk.ErrRequestIDReused) {
		t.Errorf("a replay with the recovery's request id got %v, want %v", err, sdk.ErrRequestIDReused)
	}
}
