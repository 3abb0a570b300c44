package testenv

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/redial-webhooks/redial/internal/app/localdb"
	"github.com/redial-webhooks/redial/internal/store"
)

const template = "migrated"

var (
	atExit    []func() error
	atExitMu  sync.Mutex
	databases atomic.Int64
)

// Main runs a package's tests, and then removes what they shared. A package that uses
// this one must call it from TestMain.
func Main(m interface{ Run() int }) int {
	code := m.Run()
	for _, cleanUp := range atExit {
		if err := cleanUp(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	return code
}

func onExit(cleanUp func() error) {
	atExitMu.Lock()
	defer atExitMu.Unlock()
	atExit = append(atExit, cleanUp)
}

// postgres is the one server of a package's tests, started when the first needs it.
var postgres = sync.OnceValues(func() (*localdb.Server, error) {
	ctx := context.Background()
	server, err := localdb.Start(ctx, localdb.Config{
		Settings: map[string]string{
			"fsync": "off", "full_page_writes": "off", "max_connections": "500",
			"shared_preload_libraries": "pg_stat_statements", "pg_stat_statements.max": "10000",
		},
		Log: slog.Default(),
	})
	if err != nil {
		return nil, err
	}
	onExit(server.Stop)
	if err := execute(server.URL("postgres"), "CREATE DATABASE "+template, "CREATE EXTENSION pg_stat_statements"); err != nil {
		return nil, err
	}
	db, err := store.Open(ctx, server.URL(template), slog.Default())
	if err == nil {
		db.Close()
	}
	return server, err
})

// Database returns the URL of a migrated database that only this test uses.
func Database(tb testing.TB) string {
	tb.Helper()
	return clone(tb, template)
}

// EmptyDatabase is [Database] before any migration.
func EmptyDatabase(tb testing.TB) string {
	tb.Helper()
	return clone(tb, "template0")
}

func clone(tb testing.TB, from string) string {
	tb.Helper()
	server, err := postgres()
	if err != nil {
		tb.Fatal(err)
	}
	name := fmt.Sprint("test_", databases.Add(1))
	if err := execute(server.URL("postgres"), "CREATE DATABASE "+name+" STRATEGY file_copy TEMPLATE "+from); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		// The statistics would outlive the database, and each call of Buffers would read them all.
		forget := "SELECT pg_stat_statements_reset(0, oid, 0) FROM pg_database WHERE datname = '" + name + "'"
		if err := execute(server.URL("postgres"), forget, "DROP DATABASE "+name+" WITH (FORCE)"); err != nil {
			tb.Error(err)
		}
	})
	return server.URL(name)
}

func execute(url string, statements ...string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, statement := range statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}
