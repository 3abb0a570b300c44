// Package localdb runs a PostgreSQL of Redial's own, as a child process that only
// Redial can reach. It uses the machine's PostgreSQL programs, and downloads them
// where the machine has none. It runs on Linux and macOS.
//
// Start at [Start].
package localdb

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	superuser    = "redial"
	pollInterval = 20 * time.Millisecond
	stopTimeout  = time.Minute
)

// Config says where a server keeps its data and how it runs.
type Config struct {
	// Dir is the data directory. If Dir is empty, the data is kept in a temporary
	// directory, which is removed by [Server.Stop].
	Dir      string
	Settings map[string]string // PostgreSQL's, by name.
	Mirror   string            // Where to download PostgreSQL from, in place of the default source.
	Log      *slog.Logger
}

// A Server is a running PostgreSQL.
type Server struct {
	Programs string // The directory of the PostgreSQL programs in use.

	cluster   *cluster
	socketDir string
	process   *os.Process
	exited    chan struct{}
	cleanups  []func() error // Run by Stop, last first.
}

// DefaultDir returns the data directory of the current user.
func DefaultDir() (string, error) {
	if os.Geteuid() == 0 {
		return "/var/lib/redial", nil
	}
	if dir := os.Getenv("XDG_DATA_HOME"); dir != "" {
		return filepath.Join(dir, "redial"), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "share", "redial"), err
}

// Start creates the database if there is none, and returns once it takes connections.
// The context bounds only the start.
func Start(ctx context.Context, cfg Config) (*Server, error) {
	s := &Server{exited: make(chan struct{})}
	if err := s.start(ctx, cfg); err != nil {
		return nil, errors.Join(fmt.Errorf("start the embedded PostgreSQL: %w", err), s.Stop())
	}
	return s, nil
}

func (s *Server) start(ctx context.Context, cfg Config) (err error) {
	if cfg.Dir == "" {
		if cfg.Dir, err = s.tempDir(""); err != nil {
			return err
		}
	}
	if s.cluster, err = openCluster(ctx, cfg.Dir); err != nil {
		return err
	}
	s.cleanups = append(s.cleanups, s.cluster.close)
	bin, release, err := findPrograms(ctx, cfg, s.cluster.version())
	if err != nil {
		return err
	}
	s.Programs, s.cleanups = bin, append(s.cleanups, release)
	if err := s.cluster.initialize(ctx, bin); err != nil {
		return err
	}

	// A socket's path must be short, and its directory's mode is all the access control.
	if s.socketDir, err = s.tempDir("/tmp"); err != nil {
		return err
	}
	if err := s.cluster.give(s.socketDir); err != nil {
		return err
	}
	if err := s.launch(bin, cfg.Settings); err != nil {
		return err
	}
	return s.awaitReady(ctx)
}

func (s *Server) tempDir(parent string) (string, error) {
	dir, err := os.MkdirTemp(parent, "redial-")
	if err == nil {
		s.cleanups = append(s.cleanups, func() error { return os.RemoveAll(dir) })
	}
	return dir, err
}

func (s *Server) launch(bin string, settings map[string]string) error {
	args := []string{
		"-c", "listen_addresses=", "-c", "port=5432", "-k", s.socketDir,
		// The job table turns over in seconds, and the default is a minute.
		"-c", "autovacuum_naptime=10s",
		// These keep payloads, and the values of failing rows, out of the log.
		"-c", "log_error_verbosity=terse", "-c", "log_checkpoints=off",
	}
	for name, value := range settings {
		args = append(args, "-c", name+"="+value)
	}
	log, err := os.OpenFile(s.cluster.logPath(), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := s.cluster.command(context.Background(), filepath.Join(bin, "postgres"), args...)
	cmd.Stdout, cmd.Stderr = log, log

	started := make(chan error)
	go func() {
		// Linux signals the child when the thread that started it ends, not the process.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // The log says more than its exit status.
			close(s.exited)
		}
	}()
	if err := <-started; err != nil {
		return err
	}
	s.process = cmd.Process
	return nil
}

// awaitReady has no timeout of its own, since recovery after a crash can take long.
func (s *Server) awaitReady(ctx context.Context) error {
	for {
		if conn, err := pgx.Connect(ctx, s.URL("postgres")); err == nil {
			return conn.Close(ctx)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-s.exited:
			return s.Err()
		case <-time.After(pollInterval):
		}
	}
}

// URL returns the URL of one of the server's databases. A new server has "postgres".
func (s *Server) URL(database string) string {
	query := url.Values{"host": {s.socketDir}, "port": {"5432"}, "user": {superuser}, "sslmode": {"disable"}}
	return "postgres:///" + database + "?" + query.Encode()
}

// Exited is closed when the server's process has ended.
func (s *Server) Exited() <-chan struct{} { return s.exited }

// Err describes an exit that was not asked for.
func (s *Server) Err() error {
	const tail = 2000
	log, _ := os.ReadFile(s.cluster.logPath()) // Without the log there is just less to tell.
	return fmt.Errorf("the embedded PostgreSQL stopped; %s ends:\n%s", s.cluster.logPath(), log[max(len(log)-tail, 0):])
}

// Stop shuts the server down cleanly, and waits for it.
func (s *Server) Stop() error {
	var errs []error
	if s.process != nil {
		_ = s.process.Signal(syscall.SIGINT) // The process may have exited already.
		select {
		case <-s.exited:
		case <-time.After(stopTimeout):
			errs = append(errs, s.process.Signal(syscall.SIGQUIT))
			<-s.exited
		}
	}
	for _, cleanup := range slices.Backward(s.cleanups) {
		errs = append(errs, cleanup())
	}
	s.cleanups = nil
	return errors.Join(errs...)
}
