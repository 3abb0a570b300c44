package store

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/redial-webhooks/redial/internal/store/pg"
)

// lastBreakingMigration is the latest migration that older nodes cannot work under. A database
// that lacks it is migrated only once all of its nodes have stopped. Raise it with each such
// migration, and leave it for one that only adds.
const lastBreakingMigration = 25

const (
	migrationLockPoll = 50 * time.Millisecond
	migrationLockPing = time.Second
)

//go:embed migrations/*.sql
var migrations embed.FS

type migrator struct{ log *slog.Logger }

// migrate applies River's migrations and Redial's. Nodes that start together take turns.
// A migration may take any time, so its connections have no deadline. The connection that
// holds the lock does, and the migration is broken off if that connection fails.
func (m migrator) migrate(ctx context.Context, lockConfig *pgx.ConnConfig, config *pgxpool.Config) error {
	lock, err := pgx.ConnectConfig(ctx, lockConfig)
	if err != nil {
		return fmt.Errorf("connect to PostgreSQL: %w", err)
	}
	defer lock.Close(ctx)
	if err := lockMigrations(ctx, lock); err != nil {
		return fmt.Errorf("wait for other nodes' migrations: %w", err)
	}

	migrating, stop := context.WithCancel(ctx)
	defer stop()
	held := make(chan error)
	go func() {
		err := holdLock(ctx, lock, migrating.Done())
		stop()
		held <- err
	}()
	err = m.apply(migrating, config)
	stop()
	if lost := <-held; lost != nil {
		return fmt.Errorf("hold the migration lock: %w", lost) // The migration's own error follows from this.
	}
	return err
}

func (m migrator) apply(ctx context.Context, config *pgxpool.Config) error {
	config.MaxConns = 3     // Whatever the URL allows.
	var level slog.LevelVar // Of the news of progress.
	config.ConnConfig.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) {
		// Only what a migration says with RAISE, and not PostgreSQL's "does not exist, skipping".
		if notice.Routine == "exec_stmt_raise" {
			m.log.Log(ctx, level.Level(), "migration progress", "notice", notice.Message)
		}
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return fmt.Errorf("connect to PostgreSQL: %w", err)
	}
	defer pool.Close()
	if err := createSchema(ctx, pool); err != nil {
		return fmt.Errorf("create the schema %s (or have an administrator create it for this user): %w", Schema, err)
	}
	provider, err := newProvider(pool)
	if err != nil {
		return fmt.Errorf("read the migrations: %w", err)
	}
	defer provider.Close()
	version, err := provider.GetDBVersion(ctx)
	if err != nil {
		return fmt.Errorf("read the schema's version: %w", err)
	}
	if version == 0 {
		level.Set(slog.LevelDebug) // In an empty database, migrations take no time.
	} else if version < lastBreakingMigration {
		m.log.InfoContext(ctx, "this upgrade needs all nodes stopped; watching for their heartbeats", "schema", version)
		if err := checkNodesStopped(ctx, pool); err != nil {
			return err
		}
	}
	if err := migrateRiver(ctx, pool); err != nil {
		return fmt.Errorf("migrate River's tables: %w", err)
	}
	if err := m.migrateRedial(ctx, provider, version, level.Level()); err != nil {
		return fmt.Errorf("migrate Redial's tables: %w", err)
	}
	return nil
}

// lockMigrations takes the lock in a transaction, since a session cannot hold a lock behind
// a pooler. It polls, because waiting nodes could otherwise take all of a pooler's
// connections from the node that is migrating.
func lockMigrations(ctx context.Context, conn *pgx.Conn) error {
	for {
		tx, err := conn.BeginTx(ctx, pgx.TxOptions{
			BeginQuery: `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '30s'`,
		})
		if err != nil {
			return err
		}
		var locked bool
		err = tx.QueryRow(ctx, `SELECT pg_try_advisory_xact_lock(hashtext('redial.migrate'))`).Scan(&locked)
		if err == nil && locked {
			return nil
		}
		if err := errors.Join(err, tx.Rollback(ctx)); err != nil {
			return err
		}
		time.Sleep(migrationLockPoll)
	}
}

// holdLock keeps the lock's transaction from timing out, and ends it once done is closed.
func holdLock(ctx context.Context, conn *pgx.Conn, done <-chan struct{}) error {
	for {
		// A real statement, unlike a ping, also drops the snapshot of the query that took the lock, which
		// CREATE INDEX CONCURRENTLY would wait for.
		if _, err := conn.Exec(ctx, "SELECT"); err != nil {
			return err
		}
		select {
		case <-done:
			_, err := conn.Exec(ctx, "ROLLBACK")
			return err
		case <-time.After(migrationLockPing):
		}
	}
}

// createSchema looks first, since IF NOT EXISTS asks for the right to create schemas
// even when there is nothing to create.
func createSchema(ctx context.Context, pool *pgxpool.Pool) error {
	var exists bool
	if err := pool.QueryRow(ctx, `SELECT to_regnamespace($1) IS NOT NULL`, Schema).Scan(&exists); err != nil || exists {
		return err
	}
	_, err := pool.Exec(ctx, "CREATE SCHEMA "+Schema)
	return err
}

func migrateRiver(ctx context.Context, pool *pgxpool.Pool) error {
	migrator, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{
		Schema: Schema,
		Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return err
	}
	_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	return err
}

func newProvider(pool *pgxpool.Pool) (*goose.Provider, error) {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return nil, err
	}
	// The migrations in Go share one sequence of numbers with the files, and run in their places among them.
	return goose.NewProvider(goose.DialectPostgres, pg.PatientDB(pool), files,
		goose.WithTableName(Schema+".migrations"), goose.WithGoMigrations(inferredSkips(), defaultsAndExternalIDs()))
}

// migrateRedial applies the migrations after the schema's version.
func (m migrator) migrateRedial(ctx context.Context, provider *goose.Provider, version int64, level slog.Level) error {
	for _, source := range provider.ListSources() {
		if source.Version <= version {
			continue
		}
		m.log.Log(ctx, level, "migrating", "version", source.Version, "file", source.Path)
		if _, err := provider.ApplyVersion(ctx, source.Version, true); err != nil {
			return err
		}
	}
	return nil
}
