package intake_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"

	"github.com/redial-webhooks/redial/internal/memory/intake"
	"github.com/redial-webhooks/redial/internal/webhook"
)

func post(contentType string, body []byte) *http.Request {
	r := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body))
	r.Header.Set("Content-Type", contentType)
	return r
}

func TestARequestIsReadWholeOrRefusedAndItsMemoryComesBack(t *testing.T) {
	undeclared := func(r *http.Request) *http.Request {
		r.ContentLength = -1
		return r
	}
	const limit = 16 << 20
	for name, c := range map[string]struct {
		request *http.Request
		size    int
		refusal error
	}{
		"small":                      {post("application/json", []byte("{}")), 2, nil},
		"at the limit":               {post("application/json", make([]byte, limit)), limit, nil},
		"past the limit":             {post("application/json", make([]byte, limit+1)), 0, webhook.ErrOverLimit},
		"past the limit, undeclared": {undeclared(post("application/json", make([]byte, limit+1))), 0, webhook.ErrOverLimit},
		"one gRPC message":           {post("application/grpc", []byte("\x00\x00\x00\x00\x01a")), 6, nil},
		"two gRPC messages":          {post("application/grpc", []byte("\x00\x00\x00\x00\x01a\x00\x00\x00\x00\x00")), 0, webhook.ErrInvalid},
	} {
		in := intake.New()
		call, body, err := in.Admit(t.Context(), c.request, "acme")
		if !errors.Is(err, c.refusal) || len(body) != c.size {
			t.Errorf("%s: got %d bytes and the error %v, want %d and %v", name, len(body), err, c.size, c.refusal)
		}
		if err == nil {
			call.Done()
		}
		for budget, b := range in.Budgets() {
			if used := b.Usage().UsedBytes; used != 0 {
				t.Errorf("%s: %d bytes of %s are still in use", name, used, budget)
			}
		}
	}
}

func TestACompressedRequestCountsAsItsInflatedSize(t *testing.T) {
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, err := w.Write(make([]byte, 1<<20))
	if err := errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	in := intake.New()
	if _, _, err := in.Admit(t.Context(), post("application/json", compressed.Bytes()), "acme"); err != nil {
		t.Fatal(err)
	}
	if got := in.Budgets()["work"].Usage().UsedBytes; got != 1<<20 {
		t.Errorf("got %d bytes of work, want 1 MiB", got)
	}
}

func TestLargeRequestsCrowdOutOnlyTheirOwnKind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := intake.New()
		for i, c := range []struct {
			organization string
			size         int
			want         error
		}{{"acme", 16 << 20, nil}, {"acme", 16 << 20, intake.ErrBusy}, {"acme", 100, nil}, {"globex", 8 << 20, nil}} {
			if _, _, err := in.Admit(t.Context(), post("application/json", make([]byte, c.size)), c.organization); !errors.Is(err, c.want) {
				t.Errorf("request %d: got %v, want %v", i, err, c.want)
			}
		}
	})
}
