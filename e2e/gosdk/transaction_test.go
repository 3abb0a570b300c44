package gosdk

import (
	"database/sql"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	_ "github.com/jackc/pgx/v5/stdlib"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
	"github.com/redial-webhooks/redial/sdk"
)

// A transaction is an application's, whatever its driver.
type transaction struct {
	exec             func(statement string) error
	publish          func(sdk.Event) error
	commit, rollback func() error
}

func beginSQL(t *testing.T, url string) transaction {
	db, err := sql.Open("pgx", url)
	must(t, err)
	t.Cleanup(func() { db.Close() })
	tx, err := db.BeginTx(t.Context(), nil)
	must(t, err)
	return transaction{
		exec:     func(statement string) error { _, err := tx.ExecContext(t.Context(), statement); return err },
		publish:  func(e sdk.Event) error { return sdk.PublishTx(t.Context(), tx, e) },
		commit:   tx.Commit,
		rollback: tx.Rollback,
	}
}

func beginPgx(t *testing.T, url string) transaction {
	ctx := t.Context()
	conn, err := pgx.Connect(ctx, url)
	must(t, err)
	t.Cleanup(func() { conn.Close(ctx) })
	tx, err := conn.Begin(ctx)
	must(t, err)
	return transaction{
		exec:     func(statement string) error { _, err := tx.Exec(ctx, statement); return err },
		publish:  func(e sdk.Event) error { return sdk.PublishPgxTx(ctx, tx, e) },
		commit:   func() error { return tx.Commit(ctx) },
		rollback: func() error { return tx.Rollback(ctx) },
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func withEachDriver(t *testing.T, test func(t *testing.T, f fixture, begin func() transaction)) {
	for name, begin := range map[string]func(*testing.T, string) transaction{"sql": beginSQL, "pgx": beginPgx} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			test(t, f, func() transaction { return begin(t, f.Config.DatabaseURL) })
		})
	}
}

func TestAnEventIsSentOnlyIfItsTransactionCommits(t *testing.T) {
	t.Parallel()
	withEachDriver(t, func(t *testing.T, f fixture, begin func() transaction) {
		slow, dropped, quick := begin(), begin(), begin()
		must(t, slow.publish(sdk.Event{OrganizationID: "acme", Type: "a.b", Data: "slow"}))
		must(t, dropped.publish(sdk.Event{OrganizationID: "acme", Type: "a.b", Data: "dropped"}))
		must(t, quick.publish(sdk.Event{OrganizationID: "acme", Type: "a.b", Data: "quick"}))
		must(t, dropped.rollback())
		must(t, quick.commit())
		if got, want := f.bodies(), []string{`"quick"`}; !slices.Equal(got, want) {
			t.Errorf("with a transaction still open, got %q, want %q", got, want)
		}
		must(t, slow.commit())
		if got, want := f.bodies(), []string{`"quick"`, `"slow"`}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestATransactionCarriesEveryFieldWithOnlyTheDocumentedGrants(t *testing.T) {
	t.Parallel()
	withEachDriver(t, func(t *testing.T, f fixture, begin func() transaction) {
		const data = `{"total": 1.10, "note": "it's \u0000"}`
		want := sdk.Event{
			OrganizationID: "acme", Type: "invoice.paid", Data: json.RawMessage(data), Timestamp: time.Date(2026, 12, 25, 14, 0, 0, 123456000, time.UTC),
			Tags: []string{`a,"b"`, "{c}"}, Channels: []string{"web, app", "NULL"}, IdempotencyKey: "once", OrderingKey: "invoice:317",
		}
		tx := begin()
		must(t, tx.exec(strings.ReplaceAll(`CREATE ROLE app;
			GRANT USAGE ON SCHEMA redial TO app;
			GRANT EXECUTE ON FUNCTION redial.publish TO app;
			SET LOCAL ROLE app`, "app", "app_"+f.hook))) // Roles are shared by all the tests' databases.
		must(t, tx.publish(want))
		must(t, tx.commit())

		f.Settle()
		got := testenv.Call(t, f.Events.GetEvent, &redialv1.GetEventRequest{EventId: f.receiver.WaitFor(1)[0].ID}).GetEvent()
		if got.GetType() != want.Type || got.GetData() != data || !got.GetTimestamp().AsTime().Equal(want.Timestamp) ||
			!slices.Equal(got.GetChannels(), want.Channels) ||
			!slices.Equal(got.GetTags(), want.Tags) || got.GetIdempotencyKey() != want.IdempotencyKey || got.GetOrderingKey() != want.OrderingKey {
			t.Errorf("got %v, want %+v", got, want)
		}
	})
}

func TestABadEventFailsItsTransaction(t *testing.T) {
	t.Parallel()
	withEachDriver(t, func(t *testing.T, _ fixture, begin func() transaction) {
		for want, event := range map[string]sdk.Event{
			"organization 'nobody' was not found": {OrganizationID: "nobody", Type: "a.b"},
			"type: must be one exact type":        {OrganizationID: "acme", Type: "not a type"},
			"data: must be JSON":                  {OrganizationID: "acme", Type: "a.b", Data: json.RawMessage("{oops}")},
		} {
			tx := begin()
			if err := tx.publish(event); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
			if tx.commit() == nil {
				t.Errorf("the transaction committed after %q", want)
			}
		}
	})
}
