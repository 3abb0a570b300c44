package testenv

import (
	"context"
	"testing"

	"github.com/jackc/pgx/v5"
)

// Buffers returns how many buffers PostgreSQL touches while do runs, in the statements of
// a database whose text matches a regular expression. It sees the plans that the
// nodes really use. The pattern must leave out whatever the nodes do in the background.
// It logs each statement's part, so that a test that fails shows where the buffers went.
func Buffers(tb testing.TB, databaseURL, pattern string, do func()) (buffers int) {
	tb.Helper()
	const thisDatabase = `(SELECT oid FROM pg_database WHERE datname = current_database())`
	conn, err := pgx.Connect(tb.Context(), databaseURL)
	if err != nil {
		tb.Fatal(err)
	}
	defer conn.Close(context.WithoutCancel(tb.Context()))
	if _, err := conn.Exec(tb.Context(), `CREATE EXTENSION IF NOT EXISTS pg_stat_statements; SELECT pg_stat_statements_reset(0, `+thisDatabase+`, 0)`); err != nil {
		tb.Fatal(err)
	}
	do()
	var parts string
	err = conn.QueryRow(tb.Context(), `
		SELECT coalesce(sum(buffers), 0), coalesce(string_agg(format('%s %s in %s calls', name, buffers, calls), ', ' ORDER BY buffers DESC), '')
		FROM pg_stat_statements, LATERAL (SELECT shared_blks_hit + shared_blks_read, substring(query FROM '-- name: (\w+)')) AS part (buffers, name)
		WHERE dbid = `+thisDatabase+` AND query ~ $1`, pattern).Scan(&buffers, &parts)
	if err != nil || buffers == 0 {
		tb.Fatalf("no statement like %s touched a buffer (error %v)", pattern, err)
	}
	tb.Log("buffers by statement:", parts)
	return buffers
}

// Buffers is [Buffers] on the environment's database. The periodic sweep reads nearly every
// table, so the test must have called [Env.StopPeriodicSweeps].
func (e *Env) Buffers(pattern string, do func()) int {
	e.tb.Helper()
	if !e.sweepsStopped {
		e.tb.Fatal("a periodic sweep could be counted too; call StopPeriodicSweeps first")
	}
	return Buffers(e.tb, e.Config.DatabaseURL, pattern, do)
}
