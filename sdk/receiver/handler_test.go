package receiver_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/redial-webhooks/redial/sdk/receiver"
)

const (
	secret   = "whsec_cmVjZWl2ZXItdGVzdHMtc2lnbmluZy1zZWNyZXQ="
	envelope = `{"type":"email.delivered","timestamp":"2026-03-01T12:00:00.000001Z","data":{"n": 1.10}}`
)

func signed(t *testing.T, secret, body string, at time.Time) *http.Request {
	t.Helper()
	signer, err := standardwebhooks.NewWebhook(secret)
	must(t, err)
	signature, err := signer.Sign("evt_1", at, []byte(body))
	must(t, err)
	req := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))
	req.Header.Set("Webhook-Id", "evt_1")
	req.Header.Set("Webhook-Timestamp", strconv.FormatInt(at.Unix(), 10))
	req.Header.Set("Webhook-Signature", signature)
	return req
}

func serve(t *testing.T, cfg receiver.HandlerConfig, req *http.Request) *httptest.ResponseRecorder {
	t.Helper()
	handler, err := receiver.NewHandler(cfg)
	must(t, err)
	res := httptest.NewRecorder()
	handler.ServeHTTP(res, req)
	return res
}

func TestABadRequestIsRefusedAndNotStored(t *testing.T) {
	t.Parallel()
	now := time.Now()
	changed := func(change func(*http.Request)) *http.Request {
		req := signed(t, secret, envelope, now)
		change(req)
		return req
	}
	for name, c := range map[string]struct {
		req    *http.Request
		status int
		says   string
	}{
		"another secret":   {signed(t, "whsec_b3RoZXI=", envelope, now), 401, "no matching signature"},
		"an old signature": {signed(t, secret, envelope, now.Add(-time.Hour)), 401, "too old"},
		"no signature":     {changed(func(r *http.Request) { r.Header.Del("Webhook-Signature") }), 401, "missing required headers"},
		"another id":       {changed(func(r *http.Request) { r.Header.Set("Webhook-Id", "evt_2") }), 401, "no matching signature"},
		"another body":     {changed(func(r *http.Request) { r.Body = io.NopCloser(strings.NewReader(envelope + " ")) }), 401, "no matching signature"},
		"a broken body":    {changed(func(r *http.Request) { r.Body = io.NopCloser(iotest.ErrReader(io.ErrUnexpectedEOF)) }), 408, "send it again"},
		"a GET":            {changed(func(r *http.Request) { r.Method = http.MethodGet }), 405, "POST"},
		"a huge body":      {signed(t, secret, envelope+strings.Repeat(" ", 2<<20), now), 413, "2 MiB"},
		"no envelope":      {signed(t, secret, `{"n":1}`, now), 400, "set DataOnly"},
		"a bad timestamp":  {signed(t, secret, `{"type":"a","timestamp":"noon","data":1}`, now), 400, "noon"},
	} {
		res := serve(t, receiver.HandlerConfig{Secret: secret, Store: func(context.Context, receiver.Event) error {
			t.Errorf("%s: the event was stored", name)
			return nil
		}}, c.req)
		if res.Code != c.status || !strings.Contains(res.Body.String(), c.says) {
			t.Errorf("%s: got %d %q, want %d and %q", name, res.Code, res.Body, c.status, c.says)
		}
	}
}

func TestAFailureToStoreIsLoggedAndNotAcknowledged(t *testing.T) {
	t.Parallel()
	var log strings.Builder
	res := serve(t, receiver.HandlerConfig{
		Secret: " " + secret + "\r\n", // As read from a file.
		Store:  func(context.Context, receiver.Event) error { return errors.New("disk full") },
		Log:    slog.New(slog.NewTextHandler(&log, nil)),
	}, signed(t, secret, envelope, time.Now()))

	if res.Code != http.StatusServiceUnavailable || strings.Contains(res.Body.String(), "disk") {
		t.Errorf("got %d %q, want 503 without the cause", res.Code, res.Body)
	}
	if !strings.Contains(log.String(), "disk full") {
		t.Errorf("the log lacks the cause: %s", &log)
	}
}

func TestAHandlerNeedsASecretAndAStore(t *testing.T) {
	t.Parallel()
	store := func(context.Context, receiver.Event) error { return nil }
	for says, cfg := range map[string]receiver.HandlerConfig{
		"empty":  {Store: store},
		"base64": {Secret: "whsec_!", Store: store},
		"Store":  {Secret: secret},
	} {
		if _, err := receiver.NewHandler(cfg); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got error %v, want one that says %q", err, says)
		}
	}
}
