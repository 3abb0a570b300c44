package gosdk

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"connectrpc.com/connect"

	"github.com/redial-webhooks/redial/internal/testenv"
	"github.com/redial-webhooks/redial/sdk"
)

func TestPublishSendsAnyJSONValue(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	client := newClient(t, f.URL)
	const raw = `{"b": 1.10, "a": 12345678901234567890}`
	for _, data := range []any{nil, "text", 42, []int{1}, map[string]string{"html": "<&>"}, json.RawMessage(raw)} {
		if res, err := client.Publish(t.Context(), sdk.Event{OrganizationID: "acme", Type: "a.b", Data: data}); err != nil || res.GetDeliveryCount() != 1 {
			t.Errorf("%v: got %v, %v; want one delivery", data, res, err)
		}
	}
	if got, want := f.bodies(), []string{`"text"`, `42`, `[1]`, raw, `{"html":"<&>"}`, `{}`}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestABadEventIsNamedAndNotRetried(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	for _, c := range []struct {
		data  any
		calls int
		want  string
	}{
		{[]byte(`{}`), 0, "events[1].data: a []byte would be sent as base64"},
		{make(chan int), 0, "events[1].data: json: unsupported type"},
		{json.RawMessage("\"\xff\""), 0, "events[1].data: is not valid UTF-8"},
		{json.RawMessage(`{oops}`), 1, "events[1].data: must be JSON"},
	} {
		var count counter
		_, err := newClient(t, f.URL, sdk.WithHTTPClient(&count)).PublishBatch(t.Context(), []sdk.Event{
			{OrganizationID: "acme", Type: "a.b"},
			{OrganizationID: "acme", Type: "a.b", Data: c.data},
		})
		if err == nil || !strings.Contains(err.Error(), c.want) || count.calls != c.calls {
			t.Errorf("got %v after %d calls, want %q after %d", err, count.calls, c.want, c.calls)
		}
	}
	if got := f.bodies(); len(got) > 0 {
		t.Errorf("got %q, want nothing of a refused batch", got)
	}
}

// lossyProxy passes every call on to a server, but answers the first two itself.
func lossyProxy(t *testing.T, server string, lose http.HandlerFunc) (proxyURL string, calls *atomic.Int32) {
	t.Helper()
	target, err := url.Parse(server)
	if err != nil {
		t.Fatal(err)
	}
	forward, calls := httputil.NewSingleHostReverseProxy(target), new(atomic.Int32)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if calls.Add(1) > 2 {
			forward.ServeHTTP(w, req)
			return
		}
		lost := httptest.NewRecorder()
		forward.ServeHTTP(lost, req)
		if lost.Code != http.StatusOK {
			t.Errorf("the server answered %d, and so had not stored the event", lost.Code)
		}
		lose(w, req)
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL, calls
}

func TestARetryNeverDoublesAnEvent(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]http.HandlerFunc{
		"a gateway's error":    func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) },
		"a dropped connection": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"half an answer": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/proto")
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, "\n")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			patient := sdk.WithRetryFor(testenv.Patience)
			event := func(n int) sdk.Event { return sdk.Event{OrganizationID: "acme", Type: "a.b", Data: n} }

			proxy, calls := lossyProxy(t, f.URL, lose)
			one, err := newClient(t, proxy, patient).Publish(t.Context(), event(1))
			if err != nil || one.GetDuplicate() || calls.Load() != 3 {
				t.Fatalf("got %v, %v after %d calls; want a new event after 3", one, err, calls.Load())
			}
			proxy, calls = lossyProxy(t, f.URL, lose)
			two, err := newClient(t, proxy, patient).PublishBatch(t.Context(), []sdk.Event{event(2), event(2)})
			if err != nil || len(two) != 2 || two[1].GetDuplicate() || calls.Load() != 3 {
				t.Fatalf("got %v, %v after %d calls; want two new events after 3", two, err, calls.Load())
			}

			if got, want := f.bodies(), []string{"1", "2", "2"}; !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestTheCallersOwnKeyReportsADuplicate(t *testing.T) {
	t.Parallel()
	client := newClient(t, newFixture(t).URL)
	for _, want := range []bool{false, true} {
		res, err := client.Publish(t.Context(), sdk.Event{OrganizationID: "acme", Type: "a.b", IdempotencyKey: "k"})
		if err != nil || res.GetDuplicate() != want {
			t.Errorf("got %v, %v; want duplicate to be %t", res, err, want)
		}
	}
}

func TestRetriesEndWithTheirTimeOrTheContext(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	var calls atomic.Int32
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if calls.Add(1) == 3 {
			cancel()
		}
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer down.Close()

	_, err := newClient(t, down.URL, sdk.WithRetryFor(0)).Publish(ctx, sdk.Event{Type: "a.b"})
	if connect.CodeOf(err) != connect.CodeUnavailable || calls.Load() != 1 {
		t.Errorf("got %v after %d calls, want unavailable after 1", err, calls.Load())
	}
	_, err = newClient(t, down.URL, sdk.WithRetryFor(time.Hour)).Publish(ctx, sdk.Event{Type: "a.b"})
	if !errors.Is(err, context.Canceled) || calls.Load() != 3 {
		t.Errorf("got %v after %d calls, want it cancelled after 3", err, calls.Load())
	}
}
