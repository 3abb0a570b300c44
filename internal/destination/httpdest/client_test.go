package httpdest_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redial-webhooks/redial/internal/destination/egress"
	"github.com/redial-webhooks/redial/internal/destination/httpdest"
	"github.com/redial-webhooks/redial/internal/testenv"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// send makes one attempt, with timeouts that only a hanging test reaches.
func send(t *testing.T, dialer egress.Dialer, url string) webhook.Outcome {
	t.Helper()
	return sendMessage(t, dialer, url, webhook.Message{Body: []byte("{}"), Timeouts: webhook.Timeouts{Connect: time.Minute, Response: time.Minute}})
}

func sendMessage(t *testing.T, dialer egress.Dialer, url string, m webhook.Message) webhook.Outcome {
	t.Helper()
	client := httpdest.NewClient(dialer, "")
	defer client.Close()
	receiver, err := client.Receiver(httpdest.Endpoint{URL: url}, httpdest.Headers{})
	if err != nil {
		t.Fatal(err)
	}
	return receiver.Send(t.Context(), m)
}

// secureReceiver starts a server whose certificate is for 127.0.0.1 and example.com.
// The dialer trusts it and may reach it.
func secureReceiver(t *testing.T, handler http.HandlerFunc, options ...func(*httptest.Server)) (string, egress.Dialer) {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	for _, option := range options {
		option(server)
	}
	server.StartTLS()
	t.Cleanup(server.Close)
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	return server.URL, egress.Dialer{Guard: allowing("127.0.0.1/32"), RootCAs: roots, Resolver: testenv.Resolver(t)}
}

func accept(http.ResponseWriter, *http.Request) {}

func expectFailure(t *testing.T, got webhook.Outcome, want webhook.FailureReason, mention string) {
	t.Helper()
	if got.Failure != want || !strings.Contains(got.Error, mention) {
		t.Errorf("got failure %q (%s), want %q with a mention of %q", got.Failure, got.Error, want, mention)
	}
}

func TestTheAddressThatANameLeadsToIsJudgedBeforeAnyConnection(t *testing.T) {
	var connections atomic.Int32
	url, dialer := secureReceiver(t, accept, func(s *httptest.Server) {
		s.Config.ConnContext = func(ctx context.Context, _ net.Conn) context.Context { connections.Add(1); return ctx }
	})
	named, guarded := strings.Replace(url, "127.0.0.1", "example.com", 1), dialer
	guarded.Guard = egress.Guard{}

	expectFailure(t, send(t, guarded, named), webhook.FailureBlockedAddress, "REDIAL_ALLOW_NETWORKS")
	expectFailure(t, send(t, guarded, strings.Replace(named, "https", "http", 1)), webhook.FailureBlockedAddress, "REDIAL_ALLOW_NETWORKS")
	expectFailure(t, send(t, dialer, named), "", "")

	if got := connections.Load(); got != 1 {
		t.Errorf("got %d connections, want only the allowed one", got)
	}
}

func TestAFailedLookupNamesTheHostAndNothingElse(t *testing.T) {
	got := send(t, egress.Dialer{Resolver: testenv.Resolver(t)}, "https://missing.example/secret")

	if want := "the lookup of missing.example failed: no such host"; got.Failure != webhook.FailureDNS || got.Error != want {
		t.Errorf("got failure %q (%s), want dns (%s)", got.Failure, got.Error, want)
	}
}

func TestCertificatesAreChecked(t *testing.T) {
	url, dialer := secureReceiver(t, accept)
	demanding, _ := secureReceiver(t, accept, func(s *httptest.Server) {
		s.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert, MaxVersion: tls.VersionTLS12}
	})

	expectFailure(t, send(t, dialer, strings.Replace(url, "127.0.0.1", "other.example", 1)), webhook.FailureTLS, "not other.example")
	expectFailure(t, send(t, dialer, demanding), webhook.FailureTLS, "handshake")
	dialer.RootCAs = x509.NewCertPool()
	expectFailure(t, send(t, dialer, url), webhook.FailureTLS, "unknown authority")
}

func TestAHandshakeThatHangsUsesUpTheConnectTimeout(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	m := webhook.Message{Timeouts: webhook.Timeouts{Connect: 50 * time.Millisecond}}

	expectFailure(t, sendMessage(t, egress.Dialer{Guard: allowing("127.0.0.1/32")}, "https://"+silent.Addr().String(), m), webhook.FailureConnectTimeout, "50ms")
}

func TestAtMost2KiBOfHeadersAreKeptAndRetryAfterIsStillRead(t *testing.T) {
	url, dialer := secureReceiver(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("A-Huge", strings.Repeat("x", 8000))
		for i := range 500 {
			w.Header().Set(fmt.Sprint("B-", i), "x")
		}
		w.Header().Set("Retry-After", "7")
		w.WriteHeader(http.StatusTooManyRequests)
	})

	got := send(t, dialer, url)

	size := 0
	for name, value := range got.Headers {
		size += len(name + ": " + value + "\r\n")
	}
	if size < 2000 || size > 2048 || got.RetryAfter != "7" {
		t.Errorf("got %d bytes of headers and Retry-After %q, want nearly 2,048 and 7", size, got.RetryAfter)
	}
}
