package pg

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
)

// A migration may take any time, whatever timeouts the server, the database or the role has.
// This file lifts them for one transaction or one statement at a time, which leaves nothing
// on a pooler's session.

// patientTransactions is a pgx tracer that lifts the timeouts of each transaction as it
// begins. River and goose begin their own, and have no hook for that.
type patientTransactions struct{ acquireDeadline }

func (patientTransactions) TraceQueryEnd(ctx context.Context, conn *pgx.Conn, data pgx.TraceQueryEndData) {
	if data.CommandTag.String() != "BEGIN" {
		return
	}
	// A failure here also fails the transaction's next statement. The limit on idling frees
	// the locks of a process that has vanished.
	_ = conn.PgConn().Exec(ctx, `
		SET LOCAL statement_timeout = 0;
		SET LOCAL lock_timeout = 0;
		SET LOCAL idle_in_transaction_session_timeout = '10min'`).Close()
}

// PatientDB wraps a pool that was made from a [Migrator]'s patient configuration. It also lifts
// the timeouts of a statement without parameters that is executed outside a transaction, as
// CREATE INDEX CONCURRENTLY must be.
func PatientDB(pool *pgxpool.Pool) *sql.DB {
	db := sql.OpenDB(patientConnector{stdlib.GetPoolConnector(pool)})
	db.SetMaxIdleConns(0) // Idle connections belong in the pool.
	return db
}

type patientConnector struct{ driver.Connector }

func (c patientConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return patientConn{conn.(*stdlib.Conn)}, nil
}

type patientConn struct{ *stdlib.Conn }

func (c patientConn) ExecContext(ctx context.Context, statement string, args []driver.NamedValue) (driver.Result, error) {
	conn := c.Conn.Conn().PgConn()
	if inTransaction := conn.TxStatus() != 'I'; inTransaction || len(args) > 0 {
		return c.Conn.ExecContext(ctx, statement, args)
	}
	// All are sent at once, since a pooler keeps a session for its client while answers are
	// outstanding. Each has a sync of its own, so the resets run even if the statement fails.
	pipeline := conn.StartPipeline(ctx)
	for _, step := range []string{"SET statement_timeout = 0", "SET lock_timeout = 0", statement, "RESET lock_timeout", "RESET statement_timeout"} {
		pipeline.SendQueryParams(step, nil, nil, nil, nil)
		pipeline.SendPipelineSync()
	}
	return driver.ResultNoRows, errors.Join(pipeline.Flush(), pipeline.Close())
}
