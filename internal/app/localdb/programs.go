package localdb

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/redial-webhooks/redial/internal/store/pg"
)

// packageDirs are where packages put PostgreSQL's programs without adding them to PATH.
var packageDirs = []string{
	"/usr/lib/postgresql/*/bin",                          // Debian and Ubuntu
	"/usr/pgsql-*/bin",                                   // Red Hat and its relatives
	"/opt/homebrew/opt/postgresql@*/bin",                 // Homebrew on Apple silicon
	"/usr/local/opt/postgresql@*/bin",                    // Homebrew on Intel
	"/Applications/Postgres.app/Contents/Versions/*/bin", // Postgres.app
}

// findPrograms returns a directory with initdb and postgres of a major version, or of
// any supported version if version is 0. Call release once the programs have stopped.
func findPrograms(ctx context.Context, cfg Config, version int) (bin string, release func() error, err error) {
	var unsuitable []string
	for _, dir := range candidates(ctx) {
		// PATH may hold links to a few of the programs. An upgrade needs the directory with them all.
		server, err := filepath.EvalSymlinks(filepath.Join(dir, "postgres"))
		if err != nil {
			continue
		}
		dir = filepath.Dir(server)
		switch found := versionIn(ctx, dir); {
		case found >= pg.MinVersion && (version == 0 || found == version):
			return dir, func() error { return nil }, nil
		case found != 0 && !slices.Contains(unsuitable, strconv.Itoa(found)):
			unsuitable = append(unsuitable, strconv.Itoa(found))
		}
	}
	installed := "none is installed"
	if len(unsuitable) > 0 {
		installed = "this machine has only " + strings.Join(unsuitable, " and ")
	}

	problem := fmt.Sprintf("Redial needs PostgreSQL %d or later, and %s", pg.MinVersion, installed)
	advice := fmt.Sprintf("Install PostgreSQL %d or later (https://www.postgresql.org/download/) and put its programs on PATH, "+
		"or give \"redial serve\" a database elsewhere with REDIAL_DATABASE_URL.", pg.MinVersion)
	if version != 0 {
		// Neither a newer version nor another database would bring the data back.
		problem = fmt.Sprintf("the data in %s was written by PostgreSQL %d and needs that major version, but %s", cfg.Dir, version, installed)
		advice = fmt.Sprintf("Install PostgreSQL %d, which can stand beside other versions, and put its programs on PATH. The data is untouched. "+
			"To move it to a newer version afterwards, see \"Moving to a newer PostgreSQL\" in docs/operators/configuration.md.", version)
	}
	cfg.Log.InfoContext(ctx, "using a downloaded PostgreSQL", "reason", problem)
	if bin, release, err = newDownloader(cfg).acquire(ctx, version); err != nil {
		// An interrupted start needs no advice.
		return "", nil, cmp.Or(ctx.Err(), fmt.Errorf("%s.\nA download did not help: %w.\n%s", problem, err, advice))
	}
	return bin, release, nil
}

// candidates returns the directories in which the machine's own programs may be.
func candidates(ctx context.Context) []string {
	dirs := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return !filepath.IsAbs(dir) })
	if output, err := exec.CommandContext(ctx, "pg_config", "--bindir").Output(); err == nil {
		dirs = append(dirs, strings.TrimSpace(string(output)))
	}
	for _, pattern := range packageDirs {
		matches, _ := filepath.Glob(pattern) // The patterns are well formed.
		slices.Reverse(matches)              // Newest first.
		dirs = append(dirs, matches...)
	}
	return dirs
}

// versionIn returns the major version of the server in a directory, or 0 if the
// directory lacks postgres or initdb.
func versionIn(ctx context.Context, dir string) (version int) {
	if _, err := exec.LookPath(filepath.Join(dir, "initdb")); err != nil {
		return 0
	}
	output, _ := exec.CommandContext(ctx, filepath.Join(dir, "postgres"), "--version").Output()
	_, _ = fmt.Sscanf(string(output), "postgres (PostgreSQL) %d", &version)
	return version
}
