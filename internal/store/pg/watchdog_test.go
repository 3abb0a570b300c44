package pg

import (
	"context"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// dialPipe returns a watched connection to a server that echoes after a delay.
func dialPipe(t *testing.T, w *watchdog, limit, delay time.Duration) net.Conn {
	t.Helper()
	client, server := net.Pipe()
	go func() {
		defer server.Close()
		for buffer := make([]byte, 1); ; {
			if _, err := server.Read(buffer); err != nil {
				return
			}
			select {
			case <-t.Context().Done():
				return
			case <-time.After(delay):
				_, _ = server.Write(buffer) // The next read fails too.
			}
		}
	}()
	conn, err := w.watch(func(context.Context, string, string) (net.Conn, error) { return client, nil }, limit)(t.Context(), "", "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

func exchange(conn net.Conn) error {
	_, err := conn.Write([]byte{0})
	if err == nil {
		_, err = io.ReadFull(conn, make([]byte, 1))
	}
	return err
}

const never = 1000 * time.Hour

func TestIdleAndSlowConnectionsAreKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := startWatchdog()
		defer w.stop()
		idle, slow, migrating := dialPipe(t, w, callLimit, 0), dialPipe(t, w, callLimit, callLimit-time.Second), dialPipe(t, w, noLimit, time.Hour)
		for i, conn := range []net.Conn{idle, slow, slow, migrating, idle} {
			if err := exchange(conn); err != nil {
				t.Errorf("exchange %d: %v", i, err)
			}
		}
	})
}

func TestSilentConnectionsAreGivenUpTogether(t *testing.T) {
	for name, c := range map[string]struct{ limit, callerWaits, want time.Duration }{
		"a call":                  {callLimit, never, callLimit},
		"the heartbeat":           {heartbeatLimit, never, heartbeatLimit},
		"a call that is given up": {callLimit, 15 * time.Second, 15 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := startWatchdog()
				defer w.stop()
				first, second, healthy := dialPipe(t, w, c.limit, never), dialPipe(t, w, callLimit, never), dialPipe(t, w, callLimit, 0)
				began := time.Now()
				go func() {
					_ = first.SetDeadline(began.Add(c.callerWaits))
					_ = exchange(first) // The second connection's error tells as much.
					first.Close()
				}()
				time.Sleep(3 * time.Second)
				if err := exchange(healthy); err != nil {
					t.Fatal(err)
				}

				err := exchange(second)
				if !Unavailable(err) || !strings.Contains(err.Error(), "did not answer") {
					t.Errorf("got error %v, want one that says the database did not answer", err)
				}
				if took := time.Since(began).Round(time.Second); took != c.want {
					t.Errorf("the second connection was given up after %v, want %v", took, c.want)
				}
				if err := exchange(healthy); err != nil {
					t.Errorf("the connection that had answered meanwhile: %v", err)
				}
			})
		})
	}
}

func TestWaitingForAPoolsConnectionHasADeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config, err := parseURL("postgres://127.0.0.1/unused?connect_timeout=3600")
		if err != nil {
			t.Fatal(err)
		}
		config.ConnConfig.Tracer = acquireDeadline{}
		config.BeforeConnect = func(ctx context.Context, _ *pgx.ConnConfig) error {
			<-ctx.Done()
			return ctx.Err()
		}
		pool, err := pgxpool.NewWithConfig(t.Context(), config)
		if err != nil {
			t.Fatal(err)
		}
		defer pool.Close()
		began := time.Now()
		if err := pool.Ping(t.Context()); !Unavailable(err) || time.Since(began) != callLimit {
			t.Errorf("got error %v after %v, want an unavailable database after %v", err, time.Since(began), callLimit)
		}
	})
}
