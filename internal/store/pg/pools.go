// Package pg takes care of a node's connections to PostgreSQL: their settings and deadlines,
// following the primary, and keeping the database's time.
//
// Start at [Open].
package pg

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// MinVersion is the oldest major version of PostgreSQL that Redial runs on.
const MinVersion = 15

const (
	// Queue tables swing between empty and huge, and a plan made for an empty one
	// must not be ruinous for a huge one. A frozen node must not keep its locks.
	// A statement must end, with a clear error, before it reaches callLimit. PostgreSQL
	// must notice a client that has vanished, which by default takes two hours.
	commonSettings = `
		SET jit = off;
		SET enable_seqscan = off;
		SET default_transaction_isolation = 'read committed';
		SET idle_in_transaction_session_timeout = '5s';
		SET statement_timeout = '25s';
		SET tcp_keepalives_idle = 15;
		SET tcp_keepalives_interval = 5;
		SET tcp_keepalives_count = 3;`
	// Only plain index scans mark dead entries, so that the next scan can skip them.
	// Planning the queue's queries would take longer than running them.
	queueSettings = `SET enable_bitmapscan = off; SET plan_cache_mode = force_generic_plan;`
	// Lists have optional filters, and the best index depends on which are given.
	listSettings = `SET plan_cache_mode = force_custom_plan;`
	// If PostgreSQL crashes and forgets that a job was fetched or finished, the job
	// runs again and finds nothing to do. Jobs are inserted on other connections.
	riverSettings = `SET synchronous_commit = off;`

	// A pooler lends a session for one transaction at a time, and whatever is set on it
	// would stay for its next client. So only transactions have settings there.
	pooledSettings = `
		SET LOCAL jit = off;
		SET LOCAL enable_seqscan = off;
		SET LOCAL idle_in_transaction_session_timeout = '5s';
		SET LOCAL statement_timeout = '25s';`
)

// Pools are a node's connections to PostgreSQL. They are divided by use, so that
// no kind of work can starve another of connections. They lead only to a writable
// primary, and every call on them has a deadline, whether or not its context does.
type Pools struct {
	General   *Pool // API calls and background work.
	Delivery  *Pool // The grouped reads and commits of publishing and delivering.
	River     *Pool // Fetching and completing jobs.
	Upkeep    *Pool // Probes and rescues, which must not wait for busy pools.
	Heartbeat *Pool // Nothing here may wait for a disk, or a live node would look dead.

	// Pooled says that a pooler such as PgBouncer stands in front of PostgreSQL. Nothing
	// may then outlast a transaction: no setting, lock, prepared statement or LISTEN.
	Pooled bool

	Clock Clock

	watchdog   *watchdog
	tables     knownTables
	makingRoom sync.Mutex
	suspecting sync.Mutex
	writeCheck writeCheck
	diskFullAt atomic.Pointer[time.Time] // When a write was last refused for lack of space; nil once there is room.
}

// A Migrator brings the schema up to date. Connections made from watched have the usual
// deadline, and those made from patient have none. Nor do the server's timeouts apply to
// their transactions; for other statements, see [PatientDB].
type Migrator func(ctx context.Context, watched *pgx.ConnConfig, patient *pgxpool.Config) error

// Open connects to PostgreSQL. It calls migrate before it opens the pools.
func Open(ctx context.Context, url string, migrate Migrator) (*Pools, error) {
	config, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	p := &Pools{watchdog: startWatchdog()}
	if err := p.open(ctx, config, migrate); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *Pools) open(ctx context.Context, config *pgxpool.Config, migrate Migrator) (err error) {
	config.ConnConfig.ValidateConnect = acceptOnlyPrimary
	config.ConnConfig.Tracer = acquireDeadline{}
	watched := func(limit time.Duration) *pgxpool.Config {
		c := config.Copy()
		c.ConnConfig.DialFunc = p.watchdog.watch(c.ConnConfig.DialFunc, limit)
		return c
	}

	if p.Pooled, err = inspect(ctx, watched(callLimit).ConnConfig); err != nil {
		return err
	}
	if p.Pooled {
		config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	patient := watched(noLimit)
	patient.ConnConfig.Tracer = patientTransactions{}
	if err := migrate(ctx, watched(callLimit).ConnConfig, patient); err != nil {
		return err
	}
	if err := p.learnTables(ctx, watched(callLimit).ConnConfig); err != nil {
		return err
	}

	var errs []error
	pool := func(size int32, limit time.Duration, settings string) *Pool {
		opened := new(Pool)
		c := watched(limit)
		c.MaxConns, c.MinConns, c.MinIdleConns, c.BeforeConnect = size, 0, 0, opened.beforeConnect
		c.ConnConfig.OnPgError = func(_ *pgconn.PgConn, err *pgconn.PgError) bool { return p.onServerError(opened, err) }
		c.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
			if err := p.tables.accept(ctx, conn); err != nil || p.Pooled {
				return err
			}
			_, err := conn.Exec(ctx, commonSettings+settings)
			return err
		}
		var err error
		opened.Pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), c)
		errs = append(errs, err)
		return opened
	}
	p.General = pool(8, callLimit, listSettings)
	p.Delivery = pool(8, callLimit, queueSettings)
	p.River = pool(4, callLimit, queueSettings+riverSettings)
	p.Upkeep = pool(1, heartbeatLimit, queueSettings)
	p.Heartbeat = pool(1, heartbeatLimit, queueSettings)
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("set up connection pools: %w", err)
	}
	return p.SyncClock(ctx)
}

// inspect refuses a server that Redial cannot run on, and reports whether it is behind a
// pooler. No setting says so, since an operator who forgot it would let River's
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
func (p *Pools) Close() {
	for _, pool := range []*Pool{p.General, p.Delivery, p.River, p.Upkeep, p.Heartbeat} {
		if pool != nil && pool.Pool != nil { // Open may have failed.
			pool.Close()
		}
	}
	p.watchdog.stop()
}

// TransactOn runs fn in a transaction on one of the pools, and commits if fn returns nil.
func (p *Pools) TransactOn(ctx context.Context, pool *Pool, fn func(pgx.Tx) error) error {
	return p.transact(ctx, pool, "BEGIN ISOLATION LEVEL READ COMMITTED;", fn)
}

// ReadSnapshot is [Pools.TransactOn] for queries that must all see the database at one moment.
func (p *Pools) ReadSnapshot(ctx context.Context, pool *Pool, fn func(pgx.Tx) error) error {
	return p.transact(ctx, pool, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;", fn)
}

func (p *Pools) transact(ctx context.Context, pool *Pool, begin string, fn func(pgx.Tx) error) error {
	if p.Pooled {
		begin += pooledSettings
	}
	begin += `SELECT redial.expect_tables('` + p.TablesID() + `')`
	return pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{BeginQuery: begin}, fn)
}
