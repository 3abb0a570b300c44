package sdktest_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"connectrpc.com/connect"

	"github.com/redial-webhooks/redial/sdk"
	"github.com/redial-webhooks/redial/sdk/receiver"
	"github.com/redial-webhooks/redial/sdk/sdktest"
)

func TestAFakeRecordsNothingOfACallThatFails(t *testing.T) {
	t.Parallel()
	fake, event := sdktest.NewFake(), sdk.Event{OrganizationID: "acme", Type: "a.b", Data: map[string]string{"a": "<"}}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := fake.Client.Publish(cancelled, event); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v under a cancelled context", err)
	}
	if _, err := fake.Client.Recover(t.Context(), "whk_1"); connect.CodeOf(err) != connect.CodeUnimplemented {
		t.Errorf("got %v from another call, want unimplemented", err)
	}
	fake.Fail(connect.CodeUnavailable)
	if _, err := fake.Client.Publish(t.Context(), event); connect.CodeOf(err) != connect.CodeUnavailable {
		t.Errorf("got %v, want unavailable", err)
	}
	fake.Fail(0)
	res, err := fake.Client.Publish(t.Context(), event)
	if got := fake.Events(); err != nil || len(got) != 1 || got[0].ID != res.GetEventId() || string(got[0].Data) != `{"a":"<"}` {
		t.Errorf("got %v and the events %+v, want the last one alone", err, got)
	}
}

func TestASignersRequestsMeetAReceiversChecks(t *testing.T) {
	t.Parallel()
	signer, bare := sdktest.NewSigner(), sdktest.NewSigner()
	bare.DataOnly = true
	for name, c := range map[string]struct {
		signer   *sdktest.Signer
		cfg      receiver.HandlerConfig
		signedAt time.Time
		status   int
	}{
		"the secret":     {signer, receiver.HandlerConfig{Secret: signer.Secret}, time.Time{}, 204},
		"the public key": {signer, receiver.HandlerConfig{PublicKey: signer.PublicKey()}, time.Time{}, 204},
		"the data alone": {bare, receiver.HandlerConfig{Secret: bare.Secret, DataOnly: true}, time.Time{}, 204},
		"another secret": {bare, receiver.HandlerConfig{Secret: signer.Secret}, time.Time{}, 401},
		"an old request": {signer, receiver.HandlerConfig{Secret: signer.Secret}, time.Now().Add(-time.Hour), 401},
	} {
		var got receiver.Event
		c.cfg.Store = func(_ context.Context, event receiver.Event) error {
			got = event
			return nil
		}
		handler, err := receiver.NewHandler(c.cfg)
		if err != nil {
			t.Fatal(err)
		}
		res := httptest.NewRecorder()
		handler.ServeHTTP(res, c.signer.Request(t, "/", sdktest.Message{ID: "evt_1", Type: "a.b", Data: []int{1}, SignedAt: c.signedAt, Test: true}))
		stored := got.ID == "evt_1" && string(got.Data) == "[1]" && got.Test
		if res.Code != c.status || stored != (c.status == http.StatusNoContent) {
			t.Errorf("%s: got %d %s and the event %+v, want %d", name, res.Code, res.Body, got, c.status)
		}
	}
}
