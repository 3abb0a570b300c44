package store

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"log/slog"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

// MinVersion is the oldest major version of PostgreSQL that Redial runs on.
const MinVersion = 15

//go:embed migrations/*.sql
var migrations embed.FS

// migrate applies River's migrations and Redial's. Nodes that start together
// take turns.
func migrate(ctx context.Context, config *pgxpool.Config) error {
	conn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	if err != nil {
		return fmt.Errorf("connect to PostgreSQL: %w", err)
	}
	defer conn.Close(ctx) // This releases the lock.
	if _, err := conn.Exec(ctx, `SELECT pg_advisory_lock(hashtext('redial.migrate'))`); err != nil {
		return fmt.Errorf("wait for other nodes' migrations: %w", err)
	}
	if err := prepare(ctx, conn); err != nil {
		return err
	}

	pool, err := pgxpool.NewWithConfig(ctx, config.Copy())
	if err != nil {
		return fmt.Errorf("connect to PostgreSQL: %w", err)
	}
	defer pool.Close()
	if err := migrateRiver(ctx, pool); err != nil {
		return fmt.Errorf("migrate River's tables: %w", err)
	}
	if err := migrateRedial(ctx, pool); err != nil {
		return fmt.Errorf("migrate Redial's tables: %w", err)
	}
	return nil
}

// prepare checks the server, and makes the schema if there is none.
func prepare(ctx context.Context, conn *pgx.Conn) error {
	var (
		version   int
		encoding  string
		hasSchema bool
	)
	err := conn.QueryRow(ctx, `
		SELECT current_setting('server_version_num')::integer / 10000,
		       current_setting('server_encoding'),
		       to_regnamespace($1) IS NOT NULL`, Schema).Scan(&version, &encoding, &hasSchema)
	switch {
	case err != nil:
		return fmt.Errorf("inspect PostgreSQL: %w", err)
	case version < MinVersion:
		return fmt.Errorf("the server runs PostgreSQL %d; Redial needs %d or later", version, MinVersion)
	case encoding != "UTF8" && encoding != "SQL_ASCII":
		return fmt.Errorf("the database's encoding, %s, cannot hold all text; create one with ENCODING 'UTF8'", encoding)
	case hasSchema:
		// IF NOT EXISTS would ask for the right to create schemas even so.
		return nil
	}
	if _, err := conn.Exec(ctx, "CREATE SCHEMA "+Schema); err != nil {
		return fmt.Errorf("create the schema %s (or have an administrator create it for this user): %w", Schema, err)
	}
	return nil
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
