package testenv

// Buffers returns how many buffers PostgreSQL touches while do runs, in the statements of
// this Env's database whose text matches a regular expression. It sees the plans that the
// nodes really use. The pattern must leave out whatever the nodes do in the background.
func (e *Env) Buffers(pattern string, do func()) int {
	e.tb.Helper()
	const thisDatabase = `(SELECT oid FROM pg_database WHERE datname = current_database())`
	_, err := e.Node.DB.General.Exec(e.tb.Context(), `
		CREATE EXTENSION IF NOT EXISTS pg_stat_statements;
		SELECT pg_stat_statements_reset(0, `+thisDatabase+`, 0)`)
	e.must(err)
	do()
	buffers := e.Count(`
		SELECT coalesce(sum(shared_blks_hit + shared_blks_read), 0) FROM pg_stat_statements
		WHERE dbid = `+thisDatabase+` AND query ~ $1`, pattern)
	if buffers == 0 {
		e.tb.Fatalf("no statement like %s touched a buffer", pattern)
	}
	return buffers
}
