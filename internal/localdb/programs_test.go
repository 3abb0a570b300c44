package localdb

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	embeddedpostgres "github.com/fergusstrange/embedded-postgres/v2"
)

func TestADownloadComesFromTheMirrorAndMustMatchItsDigest(t *testing.T) {
	t.Parallel()
	for version, release := range downloads {
		var asked atomic.Bool
		mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			asked.Store(strings.HasPrefix(r.URL.Path, "/"+string(release)+"/"))
			_, _ = io.WriteString(w, "not PostgreSQL")
		}))
		t.Cleanup(mirror.Close)

		_, _, err := download(t.Context(), embeddedpostgres.DownloadProvider{BaseURL: mirror.URL, CacheDir: t.TempDir()}, version, slog.New(slog.DiscardHandler))

		expectError(t, err, "SHA-256 mismatch", "REDIAL_DATABASE_URL")
		if !asked.Load() {
			t.Errorf("the mirror was not asked for %s", release)
		}
	}
}
