package pg

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// A restore makes the tables anew and fills them one by one. A node that used them meanwhile would
// refuse events for organizations that exist, route them to no webhook, and sweep what is owed.
// So a node knows its tables by the OID of one. It uses others only once they have every index,
// foreign key and trigger that it found at its start, since a restore makes those last.
const (
	selectTablesID = `SELECT coalesce(to_regclass('redial.migrations')::oid, 0)`
	selectParts    = `
		SELECT array_agg(part) FROM pg_class c, LATERAL (
			SELECT c.relname::text WHERE c.relkind = 'i' AND c.relname !~ '_cc(new|old)[0-9]*$'
			UNION ALL SELECT c.relname || '.' || k.conname FROM pg_constraint k WHERE k.conrelid = c.oid AND k.contype = 'f'
			UNION ALL SELECT c.relname || '.' || t.tgname FROM pg_trigger t WHERE t.tgrelid = c.oid AND NOT t.tgisinternal
		) parts (part)
		WHERE c.relnamespace = to_regnamespace('redial')`
)

var errRestoring = errors.New("the database's tables have been dropped, or are being restored; if the restore has ended, restart this node")

// knownTables holds values in PostgreSQL's text format.
type knownTables struct {
	id    atomic.Pointer[string]
	parts string

	accepting sync.Mutex // Also guards onRestore.
	onRestore func(context.Context, pgx.Tx) error
}

// OnRestore gives the transaction that must commit in restored tables before any pool uses them.
// It must not use a pool itself. Until it is given, such tables are refused.
func (p *Pools) OnRestore(prepare func(context.Context, pgx.Tx) error) {
	p.tables.accepting.Lock()
	defer p.tables.accepting.Unlock()
	p.tables.onRestore = prepare
}

func (p *Pools) learnTables(ctx context.Context, config *pgx.ConnConfig) error {
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return fmt.Errorf("connect to PostgreSQL: %w", err)
	}
	defer conn.Close(ctx)
	row, err := readRow(ctx, conn.PgConn(), `SELECT (`+selectTablesID+`), (`+selectParts+`)`)
	if err != nil {
		return fmt.Errorf("inspect the tables: %w", err)
	}
	p.tables.id.Store(new(string(row[0])))
	p.tables.parts = string(row[1])
	return nil
}

// accept is a check of each new connection. It takes on new tables once they are whole.
func (k *knownTables) accept(ctx context.Context, conn *pgx.Conn) error {
	row, err := readRow(ctx, conn.PgConn(), selectTablesID)
	if err != nil || string(row[0]) == *k.id.Load() {
		return err
	}
	row, err = readRow(ctx, conn.PgConn(), selectTablesID+` WHERE (`+selectParts+`) @> $1::text[]`, []byte(k.parts))
	if err != nil {
		return err
	}
	k.accepting.Lock()
	defer k.accepting.Unlock()
	switch {
	case row == nil, k.onRestore == nil:
		return errRestoring
	case string(row[0]) == *k.id.Load(): // Another connection came first.
		return nil
	}
	if err := pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error { return k.onRestore(ctx, tx) }); err != nil {
		return fmt.Errorf("%w: %w", errRestoring, err)
	}
	k.id.Store(new(string(row[0])))
	return nil
}

// readRow returns nil if the query has no row.
func readRow(ctx context.Context, conn *pgconn.PgConn, sql string, args ...[]byte) ([][]byte, error) {
	result := conn.ExecParams(ctx, sql, args, nil, nil, nil).Read()
	if len(result.Rows) == 0 {
		return nil, result.Err
	}
	return result.Rows[0], result.Err
}

// TablesID returns what redial.expect_tables must be given. A transaction that calls
// that function fails, as [Unavailable], if the tables have been replaced.
func (p *Pools) TablesID() string { return *p.tables.id.Load() }

// CheckTables fails, as [Unavailable], if the tables have been dropped or replaced. It then closes
// all connections, and new ones are refused until the tables are whole.
func (p *Pools) CheckTables(ctx context.Context, pool *Pool) error {
	var id uint32
	if err := pool.QueryRow(ctx, selectTablesID).Scan(&id); err != nil || fmt.Sprint(id) == p.TablesID() {
		return err
	}
	p.watchdog.cutAll(errRestoring)
	return errRestoring
}

// suspectRestore follows a statement that missed a table. A restore must be noticed before it fills
// the new tables, since a row that a job or a heartbeat added could break one of its keys.
func (p *Pools) suspectRestore() {
	if p.suspecting.TryLock() {
		defer p.suspecting.Unlock()
		_ = p.CheckTables(context.Background(), p.Upkeep) // The next call reports it.
	}
}
