package e2e

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/redial-webhooks/redial/internal/testenv"
)

// lock runs a statement on a connection of its own, and leaves the transaction open.
func (s *scene) lock(statement string) pgx.Tx {
	s.t.Helper()
	conn, err := pgx.Connect(s.t.Context(), s.Config.DatabaseURL) // Under a node's name, it would be ended as stalled.
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = conn.Close(context.Background()) })
	tx, err := conn.Begin(s.t.Context())
	if err == nil {
		_, err = tx.Exec(s.t.Context(), statement)
	}
	if err != nil {
		s.t.Fatal(err)
	}
	return tx
}

// blocked counts the connections that wait for a lock.
func (s *scene) blocked() int {
	return s.Count(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`)
}

func (s *scene) awaitBlocked(n int) {
	s.t.Helper()
	testenv.Eventually(s.t, "a wait for a lock", func() bool { return s.blocked() >= n })
}
