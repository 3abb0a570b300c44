package testenv

import (
	"encoding/hex"

	"github.com/jackc/pgx/v5"
)

// TablesHolding returns the names of the tables, River's too, in which some row holds
// the text, as text or as bytes. It knows nothing of their columns.
func (e *Env) TablesHolding(text string) (holding []string) {
	e.tb.Helper()
	rows, err := e.Node.DB.General.Query(e.tb.Context(), `SELECT tablename FROM pg_tables WHERE schemaname = 'redial' ORDER BY 1`)
	e.must(err)
	tables, err := pgx.CollectRows(rows, pgx.RowTo[string])
	e.must(err)
	for _, table := range tables {
		query := `SELECT count(*) FROM ` + pgx.Identifier{"redial", table}.Sanitize() + ` t WHERE strpos(t::text, $1) > 0 OR strpos(t::text, $2) > 0`
		if e.Count(query, text, hex.EncodeToString([]byte(text))) > 0 {
			holding = append(holding, table)
		}
	}
	return holding
}

// RerunJobs has every job of a kind run once more, as it would if its node had crashed
// between doing the work and saying so. It returns when they have ended again.
func (e *Env) RerunJobs(kind string) {
	e.tb.Helper()
	ended := func() bool {
		return e.Count(`SELECT count(*) FROM redial.river_job WHERE kind = $1 AND finalized_at IS NULL`, kind) == 0
	}
	Eventually(e.tb, "the "+kind+" jobs to end", ended)
	revived := e.Count(`
		WITH revived AS (UPDATE redial.river_job SET state = 'available', finalized_at = NULL WHERE kind = $1 RETURNING id)
		SELECT count(*) FROM revived`, kind)
	if revived == 0 {
		e.tb.Fatalf("there is no %s job to run again", kind)
	}
	Eventually(e.tb, "the "+kind+" jobs to end again", ended)
}
