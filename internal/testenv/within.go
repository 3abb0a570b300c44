package testenv

import (
	"context"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/redial-webhooks/redial/internal/app/node"
)

// Within is [Eventually] for a promise of "within seconds". It fails the test once a node
// on the database has written more heartbeats than fit in the limit. A machine that stalls
// writes none, so it does not use up the limit as it would use up a deadline.
func Within(tb testing.TB, databaseURL string, limit time.Duration, what string, met func() bool) {
	tb.Helper()
	conn, err := pgx.Connect(tb.Context(), databaseURL)
	if err != nil {
		tb.Fatal(err)
	}
	defer conn.Close(context.WithoutCancel(tb.Context()))

	allowed := int(limit / node.Interval)
	pulses := make(map[string]pulse)
	Eventually(tb, what, func() bool {
		var id string
		var seenAt time.Time
		most := 0
		// The simple protocol also works behind a pooler. ForEachRow returns the error.
		rows, _ := conn.Query(tb.Context(), `SELECT id, seen_at FROM redial.nodes`, pgx.QueryExecModeSimpleProtocol)
		_, err := pgx.ForEachRow(rows, []any{&id, &seenAt}, func() error {
			pulses[id] = pulses[id].next(seenAt)
			most = max(most, pulses[id].beats)
			return nil
		})
		if err != nil {
			tb.Fatal(err)
		}
		if met() {
			return true
		}
		if most > allowed {
			tb.Fatalf("waited %d heartbeats for %s, want at most the %d of %v", most, what, allowed, limit)
		}
		return false
	})
}

// Within is [Within] on the environment's database.
func (e *Env) Within(limit time.Duration, what string, met func() bool) {
	e.tb.Helper()
	Within(e.tb, e.Config.DatabaseURL, limit, what, met)
}

// A pulse counts a node's heartbeats since it last stalled.
type pulse struct {
	last  time.Time
	beats int
}

// next starts the count again after a stall, as a node does with its wait before a rescue.
func (p pulse) next(seenAt time.Time) pulse {
	switch gap := seenAt.Sub(p.last); {
	case gap == 0:
		return p
	case gap > 3*node.Interval:
		return pulse{last: seenAt}
	}
	return pulse{last: seenAt, beats: p.beats + 1}
}
