package e2e

import (
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/app"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestNodesWorkBehindPgBouncerAndLeaveNothingOnItsSessions(t *testing.T) {
	t.Parallel()
	const sessions = 4
	url := testenv.PgBouncer(t, testenv.EmptyDatabase(t), sessions)
	env := testenv.New(t, func(c *app.Config) { c.DatabaseURL = url })
	env.AddNode()
	env.Clock.Set(opening)
	env.CreateOrganization("acme")
	s := (&scene{Env: env, t: t}).another("acme", "hourly", http.StatusServiceUnavailable)

	events := s.publishMany(40)
	s.advance(time.Hour)
	s.receiver.Answer(http.StatusOK)
	expectSet(t, "replayed events", s.replay(&redialv1.CreateWebhookReplayRequest{}), events...)
	_, err := s.Node.DB.General.Exec(t.Context(), `SELECT redial.publish('acme', 'order.paid', '{}')`)
	expect(t, "publishing in SQL", err, nil)
	s.Settle()
	expect(t, "requests for the event published in SQL", len(s.arrivals()), 1)
	s.advance(4 * oneDay)
	s.Sweep()
	expect(t, "events after the sweep", s.Count(`SELECT count(*) FROM redial.events WHERE organization = `+acme), 0)
	if log := s.Log.String(); strings.Contains(log, "level=ERROR") {
		t.Errorf("errors were logged:\n%s", log)
	}

	// Transactions that are open together have a session each, so these see them all.
	for range sessions {
		conn, err := pgx.Connect(t.Context(), url+"&default_query_exec_mode=exec")
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close(t.Context())
		var leftovers []string
		_, err = conn.Exec(t.Context(), "BEGIN")
		err = errors.Join(err, conn.QueryRow(t.Context(), `SELECT ARRAY(
			SELECT name FROM pg_settings WHERE source = 'session' AND name NOT IN ('application_name', 'client_encoding')
			UNION ALL SELECT name FROM pg_prepared_statements
			UNION ALL SELECT pg_listening_channels()
			UNION ALL SELECT 'an advisory lock' FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
		)`).Scan(&leftovers))
		expect(t, "inspecting a session", err, nil)
		expectSet(t, "what is left on a session", leftovers)
	}
}

func TestTransactionsAreDurableAndTimeOutWithOrWithoutPgBouncer(t *testing.T) {
	t.Parallel()
	direct := testenv.Database(t)
	for url, pooled := range map[string]bool{direct: false, testenv.PgBouncer(t, direct, 2): true} {
		db, err := store.Open(t.Context(), url, slog.Default())
		if err != nil {
			t.Fatal(err)
		}
		defer db.Close()
		expect(t, "a pooler is found", db.Pooled, pooled)
		expect(t, "using River's pool", db.River.Ping(t.Context()), nil)

		for range 2 { // Once on each of the pooler's sessions.
			var settings string
			err = db.TransactOn(t.Context(), db.Delivery, func(tx pgx.Tx) error {
				return tx.QueryRow(t.Context(),
					`SELECT current_setting('synchronous_commit') || ' ' || current_setting('idle_in_transaction_session_timeout')`).Scan(&settings)
			})
			expect(t, "reading the settings", err, nil)
			expect(t, "synchronous_commit and the idle timeout", settings, "on 5s")
		}
	}
}

func TestMoreNodesThanPgBouncerHasSessionsCanMigrateAtOnce(t *testing.T) {
	t.Parallel()
	url := testenv.PgBouncer(t, testenv.EmptyDatabase(t), 2)
	errs := together(5, func(int) error {
		db, err := store.Open(t.Context(), url, slog.Default())
		if err == nil {
			db.Close()
		}
		return err
	})
	expect(t, "migrating", errors.Join(errs...), nil)
}
