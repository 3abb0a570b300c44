// Package store is Redial's SQL: the migrations, the named queries that sqlc turns
// into Go, and the connections that they run on. The rules live above it.
//
// Start at migrations/0001_initial.sql, which explains the tables.
package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Schema holds all of Redial's tables, and River's.
const Schema = "redial"

// MinVersion is the oldest major version of PostgreSQL that Redial runs on.
const MinVersion = 15

const (
	// Queue tables swing between empty and huge, and a plan made for an empty one
	// must not be ruinous for a huge one. A frozen node must not keep its locks.
	commonSettings = `
		SET jit = off;
		SET enable_seqscan = off;
		SET default_transaction_isolation = 'read committed';
		SET idle_in_transaction_session_timeout = '5s';`
	// Only plain index scans mark dead entries, so that the next scan can skip them.
	// Planning these queries would take longer than running them.
	queueSettings = `SET enable_bitmapscan = off; SET plan_cache_mode = force_generic_plan;`
	// Lists have optional filters, and the best index depends on which are given.
	listSettings = `SET plan_cache_mode = force_custom_plan;`
	// If PostgreSQL crashes and forgets that a job was fetched or finished, the job
	// runs again and finds nothing to do. Jobs are inserted on other connections.
	riverSettings = `SET synchronous_commit = off;`

	// A pooler lends a session for one transaction at a time, and whatever is set on it
	// would stay for its next client. So only transactions have settings there.
	pooledBegin = `
		BEGIN ISOLATION LEVEL READ COMMITTED;
		SET LOCAL jit = off;
		SET LOCAL enable_seqscan = off;
		SET LOCAL idle_in_transaction_session_timeout = '5s';`
)

// A DB is a node's connections to PostgreSQL. They are divided by use, so that
// no kind of work can starve another of them.
type DB struct {
	*Queries // On General.

	General   *pgxpool.Pool // API calls and background work.
	Delivery  *pgxpool.Pool // The engine's grouped reads and commits.
	River     *pgxpool.Pool // Fetching and completing jobs.
	Heartbeat *pgxpool.Pool

	// Pooled says that a pooler such as PgBouncer stands in front of PostgreSQL. Nothing
	// may then outlast a transaction: no setting, lock, prepared statement or LISTEN.
	Pooled bool
}

// Open connects to PostgreSQL and brings the schema up to date.
func Open(ctx context.Context, url string) (*DB, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The parser's own error quotes the text, which may hold a password.
		return nil, errors.New("the database URL is malformed; write it as postgres://user:password@host:5432/database, with special characters in the password percent-encoded")
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = 5 * time.Second
	}
	if config.ConnConfig.RuntimeParams["application_name"] == "" {
		config.ConnConfig.RuntimeParams["application_name"] = "redial"
	}
	pooled, err := inspect(ctx, config.ConnConfig)
	if err != nil {
		return nil, err
	}
	if pooled {
		config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	if err := migrate(ctx, config); err != nil {
		return nil, err
	}

	var errs []error
	pool := func(size int32, settings string) *pgxpool.Pool {
		c := config.Copy()
		c.MaxConns = size
		if !pooled {
			c.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
				_, err := conn.Exec(ctx, commonSettings+settings)
				return err
			}
		}
		p, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), c)
		errs = append(errs, err)
		return p
	}
	db := &DB{
		General:   pool(8, listSettings),
		Delivery:  pool(8, queueSettings),
		River:     pool(4, queueSettings+riverSettings),
		Heartbeat: pool(1, queueSettings),
		Pooled:    pooled,
	}
	if err := errors.Join(errs...); err != nil {
		return nil, fmt.Errorf("set up connection pools: %w", err)
	}
	db.Queries = New(db.General)
	return db, nil
}

// inspect refuses a server that Redial cannot run on, and reports whether it is behind a
// pooler. That is not left to a setting, since forgetting it would let River's
// synchronous_commit reach the commits that acknowledge events.
func inspect(ctx context.Context, config *pgx.ConnConfig) (pooled bool, err error) {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return false, fmt.Errorf("connect to PostgreSQL: %w", err)
	}
	defer conn.Close(ctx)
	var (
		version  int
		encoding string
		pid      uint32
	)
	err = conn.QueryRow(ctx, `SELECT current_setting('server_version_num')::integer / 10000, current_setting('server_encoding'), pg_backend_pid()`,
		pgx.QueryExecModeExec).Scan(&version, &encoding, &pid)
	switch {
	case err != nil:
		return false, fmt.Errorf("inspect PostgreSQL: %w", err)
	case version < MinVersion:
		return false, fmt.Errorf("the server runs PostgreSQL %d; Redial needs %d or later", version, MinVersion)
	case encoding != "UTF8" && encoding != "SQL_ASCII":
		return false, fmt.Errorf("the database's encoding, %s, cannot hold all text; create one with ENCODING 'UTF8'", encoding)
	}
	// A pooler greets its client with a process id of its own invention.
	return pid != conn.PgConn().PID(), nil
}

// Close waits for the connections to be released, and closes them.
func (db *DB) Close() {
	for _, pool := range []*pgxpool.Pool{db.General, db.Delivery, db.River, db.Heartbeat} {
		pool.Close()
	}
}

// Transact runs fn in a transaction, and commits if it returns nil.
func (db *DB) Transact(ctx context.Context, fn func(*Queries) error) error {
	return db.TransactOn(ctx, db.General, func(tx pgx.Tx) error { return fn(New(tx)) })
}

// ReadPage runs a query for one page of a long walk, after [Queries.ReadInIndexOrder].
func ReadPage[Params, Row any](ctx context.Context, db *DB, query func(*Queries, context.Context, Params) ([]Row, error), p Params) (rows []Row, err error) {
	err = db.Transact(ctx, func(q *Queries) error {
		if err := q.ReadInIndexOrder(ctx); err != nil {
			return err
		}
		rows, err = query(q, ctx, p)
		return err
	})
	return rows, err
}

// TransactOn is [DB.Transact] on any of the pools, for callers that need the transaction itself.
func (db *DB) TransactOn(ctx context.Context, pool *pgxpool.Pool, fn func(pgx.Tx) error) error {
	var options pgx.TxOptions
	if db.Pooled {
		options.BeginQuery = pooledBegin
	}
	return pgx.BeginTxFunc(ctx, pool, options, fn)
}
