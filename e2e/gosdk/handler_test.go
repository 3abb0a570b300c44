package gosdk

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
	"github.com/redial-webhooks/redial/sdk/receiver"
)

const (
	secret   = "whsec_cmVjZWl2ZXItdGVzdHMtc2lnbmluZy1zZWNyZXQ="
	envelope = `{"type":"email.delivered","timestamp":"2026-03-01T12:00:00.000001Z","data":{"n": 1.10}}`
)

var (
	noon  = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	quiet = slog.New(slog.DiscardHandler)
)

func serve(t *testing.T, cfg receiver.HandlerConfig, req *http.Request) *httptest.ResponseRecorder {
	t.Helper()
	handler, err := receiver.NewHandler(cfg)
	must(t, err)
	res := httptest.NewRecorder()
	handler.ServeHTTP(res, req)
	return res
}

// subscribe has a real server send the organization "acme"'s events to a handler.
func subscribe(t *testing.T, cfg receiver.HandlerConfig, bodyFormat string) (env *testenv.Env, webhookID string) {
	t.Helper()
	cfg.Secret, cfg.Log = secret, quiet
	handler, err := receiver.NewHandler(cfg)
	must(t, err)
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	env = testenv.New(t)
	env.CreateOrganization("acme")
	env.PutPolicy("quick", 10*time.Millisecond)
	webhookID, _ = env.CreateWebhook("acme", server.URL, func(req *redialv1.CreateWebhookRequest) {
		req.Secret, req.Policy, req.BodyFormat = secret, "quick", bodyFormat
	})
	return env, webhookID
}

func TestRedialSendsAnEventUntilItIsStored(t *testing.T) {
	t.Parallel()
	const data = `{"big": 9007199254740993, "price":1.10, "text":"<\u0000>"}`
	occurred := noon.Add(time.Microsecond)
	for format, want := range map[string]receiver.Event{
		"envelope": {Type: "email.delivered", Timestamp: occurred},
		"data":     {},
	} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			offered := make(chan receiver.Event, 3)
			env, webhookID := subscribe(t, receiver.HandlerConfig{DataOnly: format == "data", Store: func(_ context.Context, event receiver.Event) error {
				offered <- event
				if len(offered) == 1 {
					return errors.New("disk full")
				}
				return nil
			}}, format)

			id := testenv.Call(t, env.Events.PublishEvent, &redialv1.PublishEventRequest{
				OrganizationId: "acme", Type: "email.delivered", Data: data, Timestamp: timestamppb.New(occurred),
			}).GetEventId()
			testenv.Eventually(t, "two attempts", func() bool { return len(env.Attempts(webhookID)) == 2 })
			testenv.Call(t, env.Webhooks.TestWebhook, &redialv1.TestWebhookRequest{WebhookId: webhookID})

			attempts := env.Attempts(webhookID)
			if first, second := attempts[1].GetResponseStatusCode(), attempts[0].GetResponseStatusCode(); first != 503 || second != 204 || len(offered) != 3 {
				t.Fatalf("got the statuses %d and %d and %d events, want 503, 204 and 3", first, second, len(offered))
			}
			for range 2 {
				if got := <-offered; got.ID != id || got.Type != want.Type || !got.Timestamp.Equal(want.Timestamp) || string(got.Data) != data || got.Test {
					t.Errorf("got %s %q at %v with the data %s and Test %t", got.ID, got.Type, got.Timestamp, got.Data, got.Test)
				}
			}
			if !(<-offered).Test {
				t.Error("the test request is not marked as one")
			}
		})
	}
}
