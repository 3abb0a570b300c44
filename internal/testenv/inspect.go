package testenv

import (
	"bytes"
	"encoding/hex"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// TablesHolding returns the names of the tables, River's too, in which some row holds
// the text, as text, as bytes or as the bits of an id. Of their columns, it knows only that events' data is compressed.
func (e *Env) TablesHolding(text string) (holding []string) {
	e.tb.Helper()
	asID := text
	for _, kind := range []webhook.IDKind{webhook.EventID, webhook.DeliveryID, webhook.AttemptID} {
		if bits, ok := kind.Bits(text); ok {
			asID = pgtype.UUID{Bytes: bits, Valid: true}.String()
		}
	}
	rows, err := e.Node.DB.General.Query(e.tb.Context(), `SELECT tablename FROM pg_tables WHERE schemaname = 'redial' ORDER BY 1`)
	e.must(err)
	tables, err := pgx.CollectRows(rows, pgx.RowTo[string])
	e.must(err)
	for _, table := range tables {
		query := `SELECT count(*) FROM ` + pgx.Identifier{"redial", table}.Sanitize() + ` t WHERE strpos(t::text, $1) > 0 OR strpos(t::text, $2) > 0 OR strpos(t::text, $3) > 0`
		if e.Count(query, text, hex.EncodeToString([]byte(text)), asID) > 0 || table == "events" && e.anyDataHolds(text) {
			holding = append(holding, table)
		}
	}
	return holding
}

func (e *Env) anyDataHolds(text string) bool {
	rows, _ := e.Node.DB.General.Query(e.tb.Context(), `SELECT data, size FROM redial.events`) // CollectRows returns the error.
	payloads, err := pgx.CollectRows(rows, pgx.RowToStructByPos[store.GetPayloadRow])
	e.must(err)
	return slices.ContainsFunc(payloads, func(p store.GetPayloadRow) bool {
		data, err := store.Unpack(p.Data, p.Size)
		e.must(err)
		return bytes.Contains(data, []byte(text))
	})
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
