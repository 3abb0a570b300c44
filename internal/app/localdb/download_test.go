package localdb

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// mirrored returns a downloader whose mirror is a handler, and what the downloader logs.
func mirrored(t *testing.T, patience time.Duration, handler http.HandlerFunc) (downloader, *strings.Builder) {
	t.Helper()
	mirror := httptest.NewServer(handler)
	t.Cleanup(mirror.Close)
	logged := new(strings.Builder)
	return downloader{mirror: mirror.URL, sharedCache: t.TempDir(), patience: patience, log: slog.New(slog.NewTextHandler(logged, nil))}, logged
}

func TestADownloadComesFromTheMirrorAndMustMatchItsDigest(t *testing.T) {
	t.Parallel()
	for version, release := range downloads {
		d, _ := mirrored(t, time.Minute, func(w http.ResponseWriter, r *http.Request) {
			if !strings.HasPrefix(r.URL.Path, fmt.Sprintf("/%s/postgresql-%[1]s-", release)) {
				w.WriteHeader(http.StatusNotFound)
			}
			_, _ = io.WriteString(w, "not PostgreSQL")
		})

		_, _, err := d.acquire(t.Context(), version)

		expectError(t, err, "SHA-256 mismatch", "REDIAL_POSTGRES_MIRROR")
	}
}

func TestTheDocsNameTheDownloadsThatAMirrorMustHold(t *testing.T) {
	t.Parallel()
	docs, err := os.ReadFile("../../../docs/operators/configuration.md")
	must(t, err)
	for _, release := range downloads {
		if !strings.Contains(string(docs), string(release)) {
			t.Errorf("the docs do not name the release %s", release)
		}
	}
}

func TestASlowDownloadShowsProgressAndRunsToItsEnd(t *testing.T) {
	t.Parallel()
	const patience, pieces, pieceSize = 4 * time.Second, 50, 20_000
	d, logged := mirrored(t, patience, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", fmt.Sprint(pieces*pieceSize))
		for range pieces {
			time.Sleep(patience / (pieces - 10)) // In all, longer than the patience.
			_, _ = w.Write(make([]byte, pieceSize))
		}
	})

	_, _, err := d.acquire(t.Context(), 0)

	expectError(t, err, "SHA-256 mismatch") // Only a whole download has its digest checked.
	if text := logged.String(); !strings.Contains(text, "100% of 1.0 MB") || strings.Count(text, "% of 1.0 MB") < 3 {
		t.Errorf("the log shows too little progress:\n%s", text)
	}
}

func TestAStalledDownloadIsCutOff(t *testing.T) {
	t.Parallel()
	for _, sent := range []int{0, 100_000} {
		d, _ := mirrored(t, 200*time.Millisecond, func(w http.ResponseWriter, r *http.Request) {
			_, _ = w.Write(make([]byte, sent)) // With no bytes, the headers stay unsent too.
			<-r.Context().Done()
		})

		_, _, err := d.acquire(t.Context(), 0)

		expectError(t, err, "nothing arrived for 200ms")
	}
}

func TestASystemTooOldForTheDownloadIsExplained(t *testing.T) {
	bin := fakePrograms(t, `echo "libc.so.6: version GLIBC_2.36 not found" >&2; exit 1`)

	err := checkRuns(t.Context(), bin)

	expectError(t, err, "too old", "glibc 2.36", "macOS 15", filepath.Join(bin, "postgres"))
	must(t, checkRuns(t.Context(), fakePrograms(t, "exit 0")))
}
