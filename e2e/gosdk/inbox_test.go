package gosdk

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
	"github.com/redial-webhooks/redial/sdk/receiver"
	"github.com/redial-webhooks/redial/sdk/sdktest"
)

type process = func(context.Context, *sql.Tx, receiver.Event) error

// An inbox is one in a database that also has a table of effects.
type inbox struct {
	*receiver.Inbox
	t  *testing.T
	db *sql.DB
}

func newInbox(t *testing.T) *inbox {
	t.Helper()
	db, err := sql.Open("pgx", testenv.EmptyDatabase(t))
	must(t, err)
	t.Cleanup(func() { db.Close() })
	f := &inbox{Inbox: receiver.NewInbox(db), t: t, db: db}
	must(t, f.Migrate(t.Context()))
	f.exec(`CREATE TABLE effects (id text, data text)`)
	return f
}

func (f *inbox) exec(statement string) {
	f.t.Helper()
	_, err := f.db.Exec(statement)
	must(f.t, err)
}

func (f *inbox) isTrue(condition string) (answer bool) {
	f.t.Helper()
	must(f.t, f.db.QueryRow(`SELECT coalesce((`+condition+`), false)`).Scan(&answer))
	return answer
}

func (f *inbox) check(condition string) {
	f.t.Helper()
	if !f.isTrue(condition) {
		f.t.Errorf("this is not true: %s", condition)
	}
}

func (f *inbox) await(condition string) {
	f.t.Helper()
	testenv.Eventually(f.t, condition, func() bool { return f.isTrue(condition) })
}

func (f *inbox) store(ids ...string) {
	f.t.Helper()
	for _, id := range ids {
		must(f.t, f.Store(f.t.Context(), receiver.Event{ID: id, Type: "email.delivered", Body: []byte(envelope)}))
	}
}

// work starts a worker, and returns a function that stops it.
func (f *inbox) work(cfg receiver.WorkerConfig) (stop func()) {
	cfg.Log = cmp.Or(cfg.Log, quiet)
	ctx, cancel := context.WithCancel(f.t.Context())
	var worker sync.WaitGroup
	worker.Go(func() { f.Work(ctx, cfg) })
	f.t.Cleanup(worker.Wait)
	return func() { cancel(); worker.Wait() }
}

func record(ctx context.Context, tx *sql.Tx, event receiver.Event) error {
	_, err := tx.ExecContext(ctx, `INSERT INTO effects VALUES ($1, $2)`, event.ID, string(event.Data))
	return err
}

const allProcessed = `SELECT bool_and(processed_at IS NOT NULL) FROM webhook_inbox`

func TestAnEventIsAcknowledgedBeforeItsSlowWorkEnds(t *testing.T) {
	t.Parallel()
	f := newInbox(t)
	env, webhookID := subscribe(t, receiver.HandlerConfig{Store: f.Store}, "envelope")
	slow, finish := context.WithCancel(t.Context())
	var started atomic.Bool
	f.work(receiver.WorkerConfig{Process: func(ctx context.Context, tx *sql.Tx, event receiver.Event) error {
		started.Store(true)
		<-slow.Done()
		return record(ctx, tx, event)
	}})

	id := env.Publish("acme", "email.delivered", `null`)
	env.Settle()
	testenv.Eventually(t, "the work to start", started.Load)
	testenv.Call(t, env.Webhooks.ResendWebhookDelivery, &redialv1.ResendWebhookDeliveryRequest{DeliveryId: env.Deliveries(webhookID)[0].GetId()})
	env.Settle()

	attempts := env.Attempts(webhookID)
	if len(attempts) != 2 || attempts[0].GetStatus() != "delivered" || attempts[1].GetStatus() != "delivered" {
		t.Errorf("want the event and its duplicate acknowledged during the work, got %v", attempts)
	}
	finish()
	f.await(allProcessed)
	f.check(`SELECT array_agg(id || ' ' || data) = ARRAY['` + id + ` null'] FROM effects`)
}

func TestAnEventIsNotAcknowledgedWithoutTheDatabase(t *testing.T) {
	t.Parallel()
	f := newInbox(t)
	f.exec(`DROP TABLE webhook_inbox`)
	signer := sdktest.NewSigner()
	res := serve(t, receiver.HandlerConfig{Secret: signer.Secret, Store: f.Store, Log: quiet}, signer.Request(t, "/", sdktest.Message{Type: "a.b"}))
	if res.Code != http.StatusServiceUnavailable {
		t.Errorf("got status %d, want 503", res.Code)
	}
}

func TestRacingReceiversProcessEachEventOnce(t *testing.T) {
	t.Parallel()
	f := newInbox(t)
	f.exec(`DROP TABLE webhook_inbox`)
	var receivers sync.WaitGroup
	for range 4 {
		receivers.Go(func() {
			err := f.Migrate(t.Context())
			f.work(receiver.WorkerConfig{Process: record})
			for i := range 25 {
				err = errors.Join(err, f.Store(t.Context(), receiver.Event{ID: fmt.Sprint("evt_", i), Body: []byte(`[1.10]`)}))
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	receivers.Wait()
	f.await(allProcessed)
	f.check(`SELECT count(*) = 25 AND count(DISTINCT id) = 25 AND bool_and(data = '[1.10]') FROM effects`)
}

func TestAFailedTryIsRolledBackAndDelaysNoOtherEvent(t *testing.T) {
	t.Parallel()
	for says, fail := range map[string]process{
		"bad �� bytes": func(context.Context, *sql.Tx, receiver.Event) error { return errors.New("bad \x00\xff bytes") },
		"panic: oops":  func(context.Context, *sql.Tx, receiver.Event) error { panic("oops") },
		"terminating connection": func(ctx context.Context, tx *sql.Tx, _ receiver.Event) error {
			_, err := tx.ExecContext(ctx, `SELECT pg_terminate_backend(pg_backend_pid())`)
			return err
		},
	} {
		t.Run(says, func(t *testing.T) {
			t.Parallel()
			f := newInbox(t)
			f.store("evt_bad", "evt_good")
			var fixed atomic.Bool
			f.work(receiver.WorkerConfig{Process: func(ctx context.Context, tx *sql.Tx, event receiver.Event) error {
				if err := record(ctx, tx, event); err != nil || event.ID == "evt_good" || fixed.Load() {
					return err
				}
				return fail(ctx, tx, event)
			}})

			f.await(`SELECT array_agg(id) = '{evt_good}' FROM effects`)
			f.await(`SELECT last_error LIKE '%` + says + `%' FROM webhook_inbox WHERE id = 'evt_bad'`)
			fixed.Store(true)
			f.await(allProcessed)
			f.check(`SELECT array_agg(id ORDER BY id) = '{evt_bad,evt_good}' FROM effects`)
			f.check(`SELECT tries > 1 AND last_error IS NULL FROM webhook_inbox WHERE id = 'evt_bad'`)
		})
	}
}

func TestTheWaitAfterAFailureDoublesUpToAnHour(t *testing.T) {
	t.Parallel()
	f := newInbox(t)
	f.store("9", "10", "5000")
	f.exec(`UPDATE webhook_inbox SET tries = id::int`)
	f.work(receiver.WorkerConfig{Process: func(context.Context, *sql.Tx, receiver.Event) error { return errors.New("no") }})
	f.await(`SELECT count(last_error) = 3 FROM webhook_inbox`)

	for id, wait := range map[string]string{"9": "512 s", "10": "1024 s", "5000": "1 h"} {
		f.check(`SELECT due_at - interval '` + wait + `' BETWEEN received_at AND now() FROM webhook_inbox WHERE id = '` + id + `'`)
	}
}

func TestATryThatTakesTooLongFails(t *testing.T) {
	t.Parallel()
	f := newInbox(t)
	f.store("evt_1")
	f.work(receiver.WorkerConfig{Timeout: 50 * time.Millisecond, Process: func(ctx context.Context, _ *sql.Tx, _ receiver.Event) error {
		<-ctx.Done()
		return ctx.Err()
	}})
	f.await(`SELECT last_error IS NOT NULL AND processed_at IS NULL FROM webhook_inbox`)
}

func TestAnotherWorkerTakesOverFromOneThatStops(t *testing.T) {
	t.Parallel()
	f := newInbox(t)
	f.store("evt_1")
	var written atomic.Bool
	stop := f.work(receiver.WorkerConfig{Process: func(ctx context.Context, tx *sql.Tx, event receiver.Event) error {
		written.Store(record(ctx, tx, event) == nil)
		<-ctx.Done()
		return ctx.Err()
	}})
	testenv.Eventually(t, "the first worker to write", written.Load)
	stop()
	f.check(`SELECT processed_at IS NULL AND last_error IS NULL FROM webhook_inbox`)

	f.work(receiver.WorkerConfig{Process: record})
	f.await(allProcessed)
	f.check(`SELECT count(*) = 1 FROM effects`)
}

func TestAWorkerOutlastsAnOutage(t *testing.T) {
	t.Parallel()
	f := newInbox(t)
	f.store("evt_1")
	f.exec(`ALTER TABLE webhook_inbox RENAME TO away`)
	log := new(testenv.Buffer)
	f.work(receiver.WorkerConfig{Process: record, Log: slog.New(slog.NewTextHandler(log, nil))})
	testenv.Eventually(t, "the outage to be logged", func() bool { return strings.Contains(log.String(), "could not use webhook_inbox") })

	f.exec(`ALTER TABLE away RENAME TO webhook_inbox`)
	f.await(`SELECT count(*) = 1 FROM effects`)
}

func TestPruneKeepsRecentAndUnprocessedEvents(t *testing.T) {
	t.Parallel()
	f := newInbox(t)
	f.store("1 hour", "3 hours", "unprocessed")
	f.exec(`UPDATE webhook_inbox SET received_at = now() - interval '1 day', processed_at = now() - nullif(id, 'unprocessed')::interval`)

	if n, err := f.Prune(t.Context(), 2*time.Hour); n != 1 || err != nil {
		t.Errorf("got %d and error %v, want 1", n, err)
	}
	f.check(`SELECT array_agg(id ORDER BY id) = '{1 hour,unprocessed}' FROM webhook_inbox`)
}
