package destination_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"
	"time"

	"github.com/redial-webhooks/redial/internal/destination"
	"github.com/redial-webhooks/redial/internal/destination/egress"
	"github.com/redial-webhooks/redial/internal/keyring"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// BenchmarkSend includes the work of the receiver, which runs in the same process.
func BenchmarkSend(b *testing.B) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
	defer server.Close()
	keys, err := keyring.New([]string{keyring.NewKey()})
	if err != nil {
		b.Fatal(err)
	}
	sealed, err := keys.Seal("whk_1", webhook.Credentials{Secrets: []webhook.Secret{{Key: make([]byte, 32)}}}, keyring.Box{})
	if err != nil {
		b.Fatal(err)
	}
	guard := egress.Guard{Allowed: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}}
	opener := destination.NewOpener(destination.Config{Keys: keys, Dialer: egress.Dialer{Guard: guard}})
	defer opener.Close()
	target, err := opener.Open(store.Webhook{ID: "whk_1", URL: server.URL, KeyID: sealed.KeyID, Credentials: sealed.Ciphertext})
	if err != nil {
		b.Fatal(err)
	}
	request := destination.Request{
		Event:    webhook.Event{ID: "evt_1"},
		Body:     bytes.Repeat([]byte("1"), 1024),
		Timeouts: webhook.Timeouts{Connect: time.Minute, Response: time.Minute},
	}

	b.ReportAllocs()
	for b.Loop() {
		if outcome := target.Send(b.Context(), request); !outcome.Succeeded() {
			b.Fatal(outcome.Error)
		}
	}
}
