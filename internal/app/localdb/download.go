package localdb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	embeddedpostgres "github.com/fergusstrange/embedded-postgres/v2"
)

// downloads are the releases that can be fetched, by major version; 0 stands for a new
// database. The library checks each release against a digest that is compiled in.
var downloads = map[int]embeddedpostgres.PostgresVersion{
	0:  embeddedpostgres.V17,
	15: embeddedpostgres.V15,
	16: embeddedpostgres.V16,
	17: embeddedpostgres.V17,
	18: embeddedpostgres.V18,
}

// systemsSupported are the systems on which the downloads run.
const systemsSupported = "Linux with glibc 2.36 or musl 1.2.4, or macOS 15, or later"

// rootCacheDir stands in for root's own cache, which no other user can enter.
var rootCacheDir = "/var/cache/redial"

// A downloader fetches PostgreSQL's programs into a cache.
type downloader struct {
	mirror      string
	sharedCache string        // A cache that other users may read. Empty means the user's own cache.
	patience    time.Duration // How long a download may go without a byte.
	reportEvery time.Duration
	log         *slog.Logger
}

func newDownloader(cfg Config) downloader {
	d := downloader{mirror: strings.TrimSpace(cfg.Mirror), patience: time.Minute, reportEvery: 2 * time.Second, log: cfg.Log}
	if os.Geteuid() == 0 {
		d.sharedCache = rootCacheDir
	}
	return d
}

// acquire returns the programs of a major version, and downloads them unless they are cached.
func (d downloader) acquire(ctx context.Context, version int) (bin string, release func() error, err error) {
	wanted, ok := downloads[version]
	if !ok {
		return "", nil, fmt.Errorf("none is known for PostgreSQL %d", version)
	}
	installation, err := d.fetch(ctx, wanted)
	if err != nil {
		return "", nil, fmt.Errorf("fetch PostgreSQL %s (REDIAL_POSTGRES_MIRROR sets the source): %w", wanted, err)
	}
	bin = filepath.Join(installation.Dir, "bin")
	if err := cmp.Or(d.share(ctx), checkRuns(ctx, bin)); err != nil {
		return "", nil, errors.Join(err, installation.Release())
	}
	return bin, installation.Release, nil
}

func (d downloader) fetch(ctx context.Context, version embeddedpostgres.PostgresVersion) (*embeddedpostgres.Installation, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	transport := &watchedTransport{downloader: d, stalled: func() { cancel(fmt.Errorf("nothing arrived for %v", d.patience)) }}
	provider := embeddedpostgres.DownloadProvider{BaseURL: d.mirror, CacheDir: d.sharedCache, Client: &http.Client{Transport: transport}}
	installation, err := provider.Acquire(ctx, embeddedpostgres.BinaryRequest{Version: version, GOOS: runtime.GOOS, GOARCH: runtime.GOARCH})
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return installation, nil
}

// share lets the user that PostgreSQL runs as into a cache that the library made private.
func (d downloader) share(ctx context.Context) error {
	if d.sharedCache == "" {
		return nil
	}
	if output, err := exec.CommandContext(ctx, "chmod", "-R", "a+rX", d.sharedCache).CombinedOutput(); err != nil {
		return fmt.Errorf("share %s: %w: %s", d.sharedCache, err, output)
	}
	return nil
}

// checkRuns finds out whether the system can load downloaded programs. The loader's own
// error lists missing symbols, and does not say that the system is too old.
func checkRuns(ctx context.Context, bin string) error {
	for _, name := range []string{"postgres", "initdb"} {
		program := filepath.Join(bin, name)
		switch err := exec.CommandContext(ctx, program, "--version").Run(); {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, fs.ErrPermission):
			return fmt.Errorf("%w; its file system may forbid running programs", err)
		case err != nil:
			return fmt.Errorf("its programs do not run on this system, which is probably too old for them. They need %s. Running %s shows the system's own error",
				systemsSupported, program)
		}
	}
	return nil
}

// A watchedTransport logs a download's progress, and calls stalled if the download stops
// making any. A limit on the whole download would cut off a slow connection that works.
type watchedTransport struct {
	downloader
	stalled func()
}

func (t *watchedTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Response == nil { // The target of a redirect may carry a token.
		t.log.InfoContext(req.Context(), "downloading PostgreSQL", "url", req.URL.Redacted())
	}
	defer time.AfterFunc(t.patience, t.stalled).Stop()
	res, err := http.DefaultTransport.RoundTrip(req)
	if err == nil && res.StatusCode == http.StatusOK {
		res.Body = &watchedBody{ReadCloser: res.Body, transport: t, size: res.ContentLength, reportedAt: time.Now()}
	}
	return res, err
}

type watchedBody struct {
	io.ReadCloser
	transport      *watchedTransport
	received, size int64 // The size is -1 if the server gave none.
	reportedAt     time.Time
}

func (b *watchedBody) Read(p []byte) (int, error) {
	defer time.AfterFunc(b.transport.patience, b.transport.stalled).Stop()
	n, err := b.ReadCloser.Read(p)
	b.received += int64(n)
	if errors.Is(err, io.EOF) || time.Since(b.reportedAt) >= b.transport.reportEvery {
		b.reportedAt = time.Now()
		b.transport.log.Info("downloading PostgreSQL", "progress", b.progress())
	}
	return n, err
}

func (b *watchedBody) progress() string {
	const megabyte = 1e6
	if b.size <= 0 {
		return fmt.Sprintf("%.1f MB", float64(b.received)/megabyte)
	}
	return fmt.Sprintf("%d%% of %.1f MB", 100*b.received/b.size, float64(b.size)/megabyte)
}
