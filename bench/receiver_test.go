package bench

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/redial-webhooks/redial/internal/testenv"
)

const secret = "whsec_cmVkaWFsLWJlbmNobWFyay1zaWduaW5nLXNlY3JldA=="

// An eventID holds no pointer, so that a million cost the collector nothing.
type eventID [30]byte

func toEventID(id string) (key eventID) {
	copy(key[:], id)
	return key
}

// start is what the times in a receipt count from.
var start = time.Now()

// A receiver verifies each request's signature, and notes when each event first came.
type receiver struct {
	url string

	mu         sync.Mutex
	arrived    map[eventID]time.Duration
	duplicates int
	failEvery  int // If it is not 0, one request in this many is answered with a 500.
}

func newReceiver(b *testing.B) *receiver {
	b.Helper()
	verifier, err := standardwebhooks.NewWebhook(secret)
	must(b, err)
	r := &receiver{arrived: make(map[eventID]time.Duration)}
	r.url = listen(b, func(w http.ResponseWriter, req *http.Request) {
		body := bytes.NewBuffer(make([]byte, 0, req.ContentLength+bytes.MinRead))
		if _, err := body.ReadFrom(req.Body); err != nil {
			return // The sender has been killed.
		}
		if err := verifier.Verify(body.Bytes(), req.Header); err != nil {
			b.Error(err)
		}
		w.WriteHeader(r.accept(toEventID(req.Header.Get("Webhook-Id"))))
	}).URL
	return r
}

func (r *receiver) accept(id eventID) (status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, seen := r.arrived[id]; seen {
		r.duplicates++
	} else {
		r.arrived[id] = time.Since(start)
	}
	if r.failEvery > 0 && len(r.arrived)%r.failEvery == 0 {
		return http.StatusInternalServerError
	}
	return http.StatusNoContent
}

// await waits for every one of the events, and returns how long each took from the start
// of its publish, and when the last came.
func (r *receiver) await(b *testing.B, receipts []receipt) (latencies []time.Duration, last time.Duration) {
	b.Helper()
	for _, sent := range receipts {
		var at time.Duration
		testenv.Eventually(b, "an acknowledged event to arrive", func() (ok bool) {
			r.mu.Lock()
			defer r.mu.Unlock()
			at, ok = r.arrived[sent.id]
			return ok
		})
		latencies, last = append(latencies, at-sent.at), max(last, at)
	}
	return latencies, last
}

func listen(b *testing.B, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	b.Cleanup(server.Close)
	return server
}

// newHanger starts a receiver that takes requests and never answers.
func newHanger(b *testing.B) *httptest.Server {
	return listen(b, func(_ http.ResponseWriter, req *http.Request) {
		_, _ = new(bytes.Buffer).ReadFrom(req.Body) // Only then is a hang-up noticed.
		select {
		case <-req.Context().Done():
		case <-b.Context().Done():
		}
	})
}
