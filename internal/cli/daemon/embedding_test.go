package daemon

import (
	"log/slog"
	"slices"
	"strings"
	"testing"
)

func TestFrameAncestorsAreTakenAsPeopleWriteThem(t *testing.T) {
	var log strings.Builder
	typed := Embedding{PortalFrameAncestors: " https://App.example.com:443/, https://*.example.org http://localhost:3000,"}
	got, err := typed.embedding("http://hooks.example.com", slog.New(slog.NewTextHandler(&log, nil)))
	if want := []string{"https://app.example.com", "https://*.example.org", "http://localhost:3000"}; err != nil || !slices.Equal(got.FrameAncestors, want) {
		t.Errorf("got %q, %v, want %q", got.FrameAncestors, err, want)
	}
	if !strings.Contains(log.String(), "needs an https REDIAL_PUBLIC_URL") {
		t.Errorf("got the log %q, want a warning about plain HTTP", log.String())
	}
}

func TestBadEmbeddingIsRefusedByName(t *testing.T) {
	refused := func(e Embedding, name string) {
		t.Helper()
		if _, err := e.embedding("", slog.New(slog.DiscardHandler)); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("for %+v, got %v, want an error that names %s", e, err, name)
		}
	}
	for _, typed := range []string{"*", "app.example.com", "https://example.com/app", "https://example.com;sandbox", "ftp://example.com"} {
		refused(Embedding{PortalFrameAncestors: typed}, "REDIAL_PORTAL_FRAME_ANCESTORS")
	}
	for _, typed := range []string{"/login", "javascript:void(0)", "https://a:b@example.com", "https://example.com/?next=1"} {
		refused(Embedding{PortalReturnURL: typed}, "REDIAL_PORTAL_RETURN_URL")
	}
}
