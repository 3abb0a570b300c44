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
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

const migrationLockPoll = 50 * time.Millisecond

//go:embed migrations/*.sql
var migrations embed.FS

// migrate applies River's migrations and Redial's. Nodes that start together take turns.
func migrate(ctx context.Context, config *pgxpool.Config) error {
	config = config.Copy()
	config.MaxConns = 4 // The lock takes one, whatever the URL allows.
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return fmt.Errorf("connect to PostgreSQL: %w", err)
	}
	defer pool.Close()
	lock, err := lockMigrations(ctx, pool)
	if err != nil {
		return fmt.Errorf("wait for other nodes' migrations: %w", err)
	}
	defer func() { _ = lock.Rollback(ctx) }() // If this fails, closing the connection unlocks.

	if err := createSchema(ctx, pool); err != nil {
		return fmt.Errorf("create the schema %s (or have an administrator create it for this user): %w", Schema, err)
	}
	if err := migrateRiver(ctx, pool); err != nil {
		return fmt.Errorf("migrate River's tables: %w", err)
	}
	if err := migrateRedial(ctx, pool); err != nil {
		return fmt.Errorf("migrate Redial's tables: %w", err)
	}
	return nil
}

// lockMigrations returns a transaction that holds the lock, as a session cannot behind a
// pooler. It polls, because waiting nodes could otherwise take all of a pooler's
// connections from the one that is migrating.
func lockMigrations(ctx context.Context, pool *pgxpool.Pool) (pgx.Tx, error) {
	for {
		tx, err := pool.BeginTx(ctx, pgx.TxOptions{
			BeginQuery: `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = 0`,
		})
		if err != nil {
			return nil, err
		}
		var locked bool
		err = tx.QueryRow(ctx, `SELECT pg_try_advisory_xact_lock(hashtext('redial.migrate'))`).Scan(&locked)
		if err == nil && locked {
			return tx, nil
		}
		if err := errors.Join(err, tx.Rollback(ctx)); err != nil {
			return nil, err
		}
		time.Sleep(migrationLockPoll)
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

func migrateRedial(ctx context.Context, pool *pgxpool.Pool) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	db := stdlib.OpenDBFromPool(pool)
	defer db.Close()
	provider, err := goose.NewProvider(goose.DialectPostgres, db, files, goose.WithTableName(Schema+".migrations"))
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}
