package testenv

import (
	"fmt"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/redial-webhooks/redial/internal/app/localdb"
)

// A Postgres is a server of one test's own, with the durability of a real one. It may be
// stopped, crashed and started again, and may change places with a streaming replica.
type Postgres struct {
	URL string // The same after every start.

	tb        testing.TB
	dir, link string
	settings  map[string]string
	server    *localdb.Server
}

// NewPostgres starts a server with an empty database.
func NewPostgres(tb testing.TB) *Postgres {
	tb.Helper()
	p := newPostgres(tb)
	p.Start()
	return p
}

func newPostgres(tb testing.TB) *Postgres {
	tb.Helper()
	// The test's own temporary directory is closed to the user that the server runs as.
	dir, err := os.MkdirTemp("", "redial-postgres-")
	if err != nil {
		tb.Fatal(err)
	}
	p := &Postgres{tb: tb, dir: dir, link: filepath.Join(dir, "socket")}
	tb.Cleanup(func() {
		p.Stop()
		p.must(os.RemoveAll(dir))
	})
	p.must(os.Chmod(dir, 0o711)) // A replica reaches its primary through the link.
	return p
}

// Start starts a stopped server.
func (p *Postgres) Start() {
	p.tb.Helper()
	var err error
	p.server, err = localdb.Start(p.tb.Context(), localdb.Config{Dir: p.dir, Settings: p.settings, Log: slog.Default()})
	p.must(err)

	// Each start has a socket directory of its own, so clients go through a link.
	address, err := url.Parse(p.server.URL("postgres"))
	p.must(err)
	query := address.Query()
	p.must(os.RemoveAll(p.link))
	p.must(os.Symlink(query.Get("host"), p.link))
	query.Set("host", p.link)
	address.RawQuery = query.Encode()
	p.URL = address.String()
}

// Stop shuts the server down, breaking off its connections.
func (p *Postgres) Stop() {
	p.tb.Helper()
	if server := p.server; server != nil {
		p.server = nil
		p.must(server.Stop())
	}
}

// Crash stops the server with no checkpoint. Commits that did not wait for the disk may be
// lost, and unlogged tables are empty after the next start.
func (p *Postgres) Crash() {
	p.tb.Helper()
	pidFile, err := os.ReadFile(filepath.Join(p.files(), "postmaster.pid"))
	p.must(err)
	var pid int
	_, err = fmt.Sscan(string(pidFile), &pid)
	p.must(err)
	p.must(syscall.Kill(pid, syscall.SIGQUIT))
	<-p.server.Exited()
	p.Stop()
}

// NewReplica starts a standby that streams from p, asynchronously.
func (p *Postgres) NewReplica() *Postgres {
	p.tb.Helper()
	Slow(p.tb)
	replica := newPostgres(p.tb)
	replica.Follow(p, 0)
	return replica
}

// Follow stops p if it is running, replaces its data by a copy of the primary's, and starts
// it as a standby that applies each commit after a delay.
func (p *Postgres) Follow(primary *Postgres, applyDelay time.Duration) {
	p.tb.Helper()
	p.Stop()
	p.must(os.RemoveAll(p.files()))
	Run(p.tb, exec.Command(Program(p.tb, "pg_basebackup"), "--dbname", primary.URL, "--pgdata", p.files(),
		"--write-recovery-conf", "--checkpoint", "fast", "--no-sync", "--no-manifest"))
	original, err := os.Stat(primary.files())
	p.must(err)
	owner := original.Sys().(*syscall.Stat_t)
	p.must(filepath.WalkDir(p.files(), func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Lchown(path, int(owner.Uid), int(owner.Gid))
	}))
	p.settings = map[string]string{
		"recovery_min_apply_delay":    fmt.Sprint(applyDelay.Milliseconds()),
		"wal_retrieve_retry_interval": "100ms",
	}
	p.Start()
	p.AwaitStreaming()
}

// AwaitStreaming waits until a standby is connected to its primary. A primary that is then
// stopped, and not crashed, hands over all of its commits first.
func (p *Postgres) AwaitStreaming() {
	p.tb.Helper()
	Eventually(p.tb, "the standby to stream", func() bool {
		return p.isTrue(`SELECT EXISTS (SELECT FROM pg_stat_wal_receiver WHERE status = 'streaming')`)
	})
}

// Promote makes a standby a primary, and returns once it takes writes.
func (p *Postgres) Promote() {
	p.tb.Helper()
	// A statement that waited for the promotion would hold a snapshot, which can block the replay of the last commits.
	p.Exec(`SELECT pg_promote(wait => false)`)
	Eventually(p.tb, "the standby to be promoted", func() bool { return p.isTrue(`SELECT NOT pg_is_in_recovery()`) })
}

// Exec runs a statement on a connection of its own.
func (p *Postgres) Exec(statement string) {
	p.tb.Helper()
	p.must(execute(p.URL, statement))
}

func (p *Postgres) isTrue(query string) (answer bool) {
	p.tb.Helper()
	ctx := p.tb.Context()
	conn, err := pgx.Connect(ctx, p.URL)
	p.must(err)
	defer conn.Close(ctx)
	p.must(conn.QueryRow(ctx, query).Scan(&answer))
	return answer
}

func (p *Postgres) files() string { return filepath.Join(p.dir, "postgres") }

func (p *Postgres) must(err error) {
	p.tb.Helper()
	if err != nil {
		p.tb.Fatal(err)
	}
}
