// Package store is Redial's SQL: the migrations, and the named queries that sqlc turns into Go.
//
// Start at schema.sql, which explains the tables.
package store

import (
	"context"
	"log/slog"

	"github.com/jackc/pgx/v5"

	"github.com/redial-webhooks/redial/internal/store/pg"
)

// Schema holds all of Redial's tables, and River's.
const Schema = "redial"

// A DB is a node's database: its connections, and the named queries on the general pool.
type DB struct {
	*pg.Pools
	*Queries
}

// Open connects to PostgreSQL and brings the schema up to date. It logs the progress of migrations.
func Open(ctx context.Context, url string, log *slog.Logger) (*DB, error) {
	pools, err := pg.Open(ctx, url, migrator{log}.migrate)
	if err != nil {
		return nil, err
	}
	return &DB{Pools: pools, Queries: New(pools.General)}, nil
}

// Transact runs fn in a transaction, and commits if it returns nil.
func (db *DB) Transact(ctx context.Context, fn func(*Queries) error) error {
	return db.TransactOn(ctx, db.General, func(tx pgx.Tx) error { return fn(New(tx)) })
}
