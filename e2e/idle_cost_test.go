package e2e

import (
	"fmt"
	"log/slog"
	"net/http"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/queue"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// copyWebhook gives acme many copies of its only webhook, each with the same health, failed attempt and owed event.
const copyWebhook = `
	SET session_replication_role = replica;
	INSERT INTO redial.webhooks
	SELECT (jsonb_populate_record(w, jsonb_build_object('id', 'copy' || n))).* FROM redial.webhooks w, generate_series(2, %[1]d) n;
	INSERT INTO redial.subscription_history
	SELECT (jsonb_populate_record(h, jsonb_build_object('webhook_id', 'copy' || n))).* FROM redial.subscription_history h, generate_series(2, %[1]d) n;
	INSERT INTO redial.lanes OVERRIDING SYSTEM VALUE
	SELECT (jsonb_populate_record(l, jsonb_build_object('number', n, 'webhook_id', 'copy' || n))).* FROM redial.lanes l, generate_series(2, %[1]d) n;
	INSERT INTO redial.failed_attempts
	SELECT (jsonb_populate_record(f, jsonb_build_object('lane', n))).* FROM redial.failed_attempts f, generate_series(2, %[1]d) n;
	INSERT INTO redial.owed SELECT o.event_id, o.position, n FROM redial.owed o, generate_series(2, %[1]d) n;
	ANALYZE redial.webhooks, redial.subscription_history, redial.lanes, redial.failed_attempts, redial.owed`

func TestTimersCostTheSameHoweverManyWebhooksAreDegraded(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	expectFlatCost(t, 300, func(t *testing.T, webhooks int) float64 {
		s := newScene(t, "once", http.StatusInternalServerError)
		s.StopPeriodicSweeps()
		s.publish()
		s.expectStatus("degraded")
		s.application().run(fmt.Sprintf(copyWebhook, webhooks))
		s.Sweep()
		s.Settle()
		s.advance(time.Hour)
		return float64(s.Buffers(`-- name: (?!`+repairStatements+`|\w*Job|\w*Heartbeat|\w*Nodes|\w*Outbox|\w*Traffic)`, func() {
			s.Sweep()
			s.Settle()
		}))
	})
}

func TestAnIdleNodeDoesNotReadItsDegradedWebhooks(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	const webhooks = 60
	database, receiver := testenv.EmptyDatabase(t), testenv.NewReceiver(t, http.StatusInternalServerError)
	_, api := testenv.Serve(t, database)
	api.CreateOrganization("acme")
	api.PutPolicy("hourly", time.Hour)
	for range webhooks {
		api.CreateWebhook("acme", receiver.URL, testenv.WithPolicy("hourly"))
	}
	api.Publish("acme", "order.paid", `{}`)
	receiver.WaitFor(webhooks)
	db := openSQLSession(t, database)
	db.run(`CREATE EXTENSION IF NOT EXISTS pg_stat_statements`)

	// The review of health runs every two seconds, so five heartbeats span one.
	const onThisDatabase = ` FROM pg_stat_statements WHERE dbid = (SELECT oid FROM pg_database WHERE datname = current_database()) AND query ~ `
	var beats, rows int
	testenv.Within(t, database, 15*time.Second, "six heartbeats in which no webhook is read", func() bool {
		nowBeats := db.count(`SELECT coalesce(sum(calls), 0)` + onThisDatabase + `'^-- name: WriteHeartbeat'`)
		nowRows := db.count(`SELECT coalesce(sum(rows), 0)` + onThisDatabase + `'^-- name: List.*redial\.lanes'`)
		if nowRows != rows {
			beats, rows = nowBeats, nowRows
		}
		return nowBeats >= beats+6
	})
}

func TestTheRepairCostsTheSameOnAverageHoweverManyWebhooksThereAre(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	expectFlatCost(t, 2000, func(t *testing.T, webhooks int) float64 {
		s := newScene(t, "once")
		s.StopPeriodicSweeps()
		s.application().run(fmt.Sprintf(`
			SET session_replication_role = replica;
			INSERT INTO redial.lanes (webhook_id, organization_id, created_at, max_in_flight, window_size, status)
			SELECT 'copy' || n, 'acme', now(), 32, 4, 'degraded' FROM generate_series(2, %d) n`, webhooks))
		s.Node.Stop() // Its own timers would be counted too.
		db, err := store.Open(t.Context(), s.Config.DatabaseURL, slog.New(slog.DiscardHandler))
		expect(t, "opening the database", err, nil)
		t.Cleanup(db.Close)
		s.Node.DB = db
		repair := queue.New(db, s.Clock.Now).RepairInRounds()
		return float64(s.Buffers(`-- name: `, func() {
			for range 10 {
				_, err := repair(t.Context())
				expect(t, "repairing", err, nil)
			}
		}))
	})
}

func TestAReviewThatIsFarOffIsBroughtForwardByAnEdit(t *testing.T) {
	t.Parallel()
	s := newScene(t, "once", http.StatusInternalServerError)
	pausingAfter := func(name string, silence time.Duration) *redialv1.Policy {
		return &redialv1.Policy{Name: name, NoRetries: true, PauseRules: []*redialv1.PauseRule{{FailedDeliveries: 1, SinceSuccess: durationpb.New(silence)}}}
	}
	s.usePolicy(pausingAfter("own", 10*oneDay))
	s.publish()
	s.Settle()
	s.usePolicy(pausingAfter("other", 5*oneDay))
	s.Settle()
	s.putPolicy(pausingAfter("other", oneDay))

	s.advanceTo(opening.Add(oneDay - instant))
	s.expectStatus("degraded")
	s.advance(instant)
	s.expectStatus("paused")
	s.Settle()
	expect(t, "reviews left", s.Count(`SELECT count(*) FROM redial.health_reviews`), 0)
}
