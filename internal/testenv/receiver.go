package testenv

import (
	"bytes"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// A Request is what a receiver got.
type Request struct {
	ID     string // Its webhook-id.
	URI    string
	Header http.Header
	Body   []byte
}

// Verify checks the request's signature with the official library.
func (r Request) Verify(secret string) error {
	verifier, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		return err
	}
	return verifier.Verify(r.Body, r.Header)
}

// A Receiver is an HTTP server on loopback that keeps what it is sent.
type Receiver struct {
	URL string

	tb       testing.TB
	mu       sync.Mutex
	handler  http.HandlerFunc
	requests []Request
}

// NewReceiver starts a receiver that answers as [Receiver.Answer] says.
func NewReceiver(tb testing.TB, statuses ...int) *Receiver {
	return newReceiver(tb, httptest.NewServer, statuses)
}

// NewTLSReceiver is [NewReceiver] on HTTPS, with a certificate that an [Env] trusts.
func NewTLSReceiver(tb testing.TB, statuses ...int) *Receiver {
	return newReceiver(tb, httptest.NewTLSServer, statuses)
}

func newReceiver(tb testing.TB, start func(http.Handler) *httptest.Server, statuses []int) *Receiver {
	r := &Receiver{tb: tb}
	r.Answer(statuses...)
	server := start(http.HandlerFunc(r.serve))
	tb.Cleanup(func() {
		server.CloseClientConnections() // This ends the context of a handler that hangs.
		server.Close()
	})
	r.URL = server.URL
	return r
}

// rootCAs holds the certificate that all of httptest's servers share.
var rootCAs = sync.OnceValue(func() *x509.CertPool {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	pool := x509.NewCertPool()
	pool.AddCert(server.Certificate())
	return pool
})

func (r *Receiver) serve(w http.ResponseWriter, req *http.Request) {
	body, err := io.ReadAll(req.Body)
	if err != nil || r.tb.Context().Err() != nil {
		panic(http.ErrAbortHandler)
	}
	req.Body = io.NopCloser(bytes.NewReader(body))
	r.mu.Lock()
	r.requests = append(r.requests, Request{ID: req.Header.Get("Webhook-Id"), URI: req.RequestURI, Header: req.Header, Body: body})
	handler := r.handler
	r.mu.Unlock()
	handler(w, req)
}

// Answer has the receiver give these statuses in turn, and then the last one for good.
// Given none, it answers 200.
func (r *Receiver) Answer(statuses ...int) {
	var mu sync.Mutex
	status := http.StatusOK
	r.Handle(func(w http.ResponseWriter, _ *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if len(statuses) > 0 {
			status, statuses = statuses[0], statuses[1:]
		}
		w.WriteHeader(status)
	})
}

// Handle has a function answer from now on. One that blocks must stop when the request's
// context ends.
func (r *Receiver) Handle(handler http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.handler = handler
}

// Requests returns the requests so far, answered or not, in the order of their arrival.
func (r *Receiver) Requests() []Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clip(r.requests)
}

// WaitFor returns the requests once there are at least n.
func (r *Receiver) WaitFor(n int) []Request {
	r.tb.Helper()
	Eventually(r.tb, fmt.Sprint(n, " requests to arrive"), func() bool { return len(r.Requests()) >= n })
	return r.Requests()
}
