package localdb

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	embeddedpostgres "github.com/fergusstrange/embedded-postgres/v2"

	"github.com/redial-webhooks/redial/internal/store"
)

// downloads are the releases that can be fetched, by major version. The library
// checks each against a digest of its own. 0 is the one for a new database.
var downloads = map[int]embeddedpostgres.PostgresVersion{
	0:  embeddedpostgres.V17,
	15: embeddedpostgres.V15,
	16: embeddedpostgres.V16,
	17: embeddedpostgres.V17,
	18: embeddedpostgres.V18,
}

// findPrograms returns a directory with initdb and postgres of a major version, or of
// any that will do if that is 0. Call release once they have stopped.
func findPrograms(ctx context.Context, cfg Config, version int) (bin string, release func() error, err error) {
	for _, dir := range candidates(ctx) {
		if found := versionIn(ctx, dir); found >= store.MinVersion && (version == 0 || found == version) {
			return dir, func() error { return nil }, nil
		}
	}
	provider := embeddedpostgres.DownloadProvider{BaseURL: cfg.Mirror}
	if os.Geteuid() == 0 {
		provider.CacheDir = rootCacheDir
	}
	return download(ctx, provider, version, cfg.Log)
}

// candidates returns the directories in which the machine's own programs may be.
func candidates(ctx context.Context) []string {
	var dirs []string
	if initdb, err := exec.LookPath("initdb"); err == nil {
		dirs = append(dirs, filepath.Dir(initdb))
	}
	if output, err := exec.CommandContext(ctx, "pg_config", "--bindir").Output(); err == nil {
		dirs = append(dirs, strings.TrimSpace(string(output)))
	}
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin") // The pattern is well formed.
	slices.Reverse(debian)
	return append(dirs, debian...)
}

// versionIn returns the major version of the server in a directory, or 0 if it has none.
func versionIn(ctx context.Context, dir string) (version int) {
	output, _ := exec.CommandContext(ctx, filepath.Join(dir, "postgres"), "--version").Output()
	_, _ = fmt.Sscanf(string(output), "postgres (PostgreSQL) %d", &version)
	return version
}

func download(ctx context.Context, provider embeddedpostgres.DownloadProvider, version int, log *slog.Logger) (bin string, release func() error, err error) {
	wanted, ok := downloads[version]
	if !ok {
		return "", nil, fmt.Errorf("the data was written by PostgreSQL %d; install that version, and put its programs on PATH", version)
	}
	log.InfoContext(ctx, "this machine has no suitable PostgreSQL; using a download, which is fetched once", "version", wanted)
	installation, err := provider.Acquire(ctx, embeddedpostgres.BinaryRequest{Version: wanted, GOOS: runtime.GOOS, GOARCH: runtime.GOARCH})
	if err != nil {
		return "", nil, fmt.Errorf("download PostgreSQL %s: %w; install PostgreSQL with the system's package manager, or set REDIAL_DATABASE_URL", wanted, err)
	}
	if provider.CacheDir != "" {
		// The library keeps its cache private, but another user will run the programs.
		if output, err := exec.CommandContext(ctx, "chmod", "-R", "a+rX", provider.CacheDir).CombinedOutput(); err != nil {
			return "", nil, errors.Join(fmt.Errorf("share %s: %w: %s", provider.CacheDir, err, output), installation.Release())
		}
	}
	return filepath.Join(installation.Dir, "bin"), installation.Release, nil
}

// rootCacheDir stands in for root's own cache, which no other user can enter.
const rootCacheDir = "/var/cache/redial"
