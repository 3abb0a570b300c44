package e2e

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/queue"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// A lock keeps a logged write waiting as a stalled disk would, and leaves the unlogged table of nodes alone.
func TestTheHeartbeatGoesOnWhileLoggedWritesStall(t *testing.T) {
	t.Parallel()
	database := testenv.EmptyDatabase(t)
	_, api := testenv.Serve(t, database)
	db := openSQLSession(t, database)
	openSQLSession(t, database).run(`BEGIN; LOCK TABLE redial.river_job, redial.write_check IN SHARE MODE`)

	// A write that shared the heartbeat's connection would keep it for two seconds at least.
	beatBeside := func(statement string) bool {
		return db.count(`
			SELECT count(*) FROM pg_stat_activity a, redial.nodes n
			WHERE a.datname = current_database() AND a.wait_event_type = 'Lock' AND a.query ~ '`+statement+`'
			  AND n.seen_at - a.query_start BETWEEN '1 ms' AND '1900 ms'`) > 0
	}
	testenv.Within(t, database, 5*time.Second, "a heartbeat while jobs cannot be written", func() bool { return beatBeside("ReleaseDueJobs") })

	openSQLSession(t, database).run(`
		SELECT pg_terminate_backend(pid) FROM pg_locks WHERE relation = 'redial.write_check'::regclass AND mode = 'ShareLock'
		  AND database = (SELECT oid FROM pg_database WHERE datname = current_database());
		BEGIN; LOCK TABLE redial.write_check IN SHARE MODE`)
	testenv.Within(t, database, 5*time.Second, "a heartbeat while a probe waits", func() bool {
		probed := make(chan struct{})
		go func() {
			defer close(probed)
			readPage(t, api.URL+"/readyz")
		}()
		for beaten := false; ; beaten = beaten || beatBeside("INTO redial.write_check") {
			select {
			case <-probed:
				return beaten
			case <-time.After(50 * time.Millisecond):
			}
		}
	})
}

func TestCallsWaitForAConnectionWhenTheRoleMayHaveFew(t *testing.T) {
	t.Parallel()
	database, role := testenv.EmptyDatabase(t), "few_"+strings.ToLower(rand.Text())
	limited, err := url.Parse(database)
	expect(t, "parsing the URL", err, nil)
	db := openSQLSession(t, database)
	db.run(fmt.Sprintf(`CREATE ROLE %[1]s LOGIN PASSWORD 'few' CONNECTION LIMIT 12; CREATE SCHEMA redial AUTHORIZATION %[1]s`, role))
	query := limited.Query()
	query.Del("user")
	query.Del("password")
	limited.User, limited.RawQuery = url.UserPassword(role, "few"), query.Encode()
	_, api := testenv.Serve(t, limited.String())
	receiver := testenv.NewReceiver(t)
	api.CreateOrganization("acme")
	hook, _ := api.CreateWebhook("acme", receiver.URL)

	// Slow reads take every connection that they can get.
	db.run(`BEGIN; LOCK TABLE redial.event_types`)
	reads := make(chan error)
	go func() {
		reads <- errors.Join(together(20, func(int) error {
			_, err := api.Events.ListEventTypes(t.Context(), &redialv1.ListEventTypesRequest{})
			return err
		})...)
	}()
	watcher := openSQLSession(t, database)
	testenv.Eventually(t, "the role to be at its limit", func() bool {
		return watcher.count(`SELECT count(*) FROM pg_stat_activity WHERE usename = '`+role+`'`) >= 12
	})
	db.run(`COMMIT`)
	expect(t, "slow reads", <-reads, nil)

	const callers, rounds = 30, 5
	expect(t, "reads beside publishes", errors.Join(together(callers, func(int) (err error) {
		for range rounds {
			_, read := api.Webhooks.ListWebhookDeliveries(t.Context(), &redialv1.ListWebhookDeliveriesRequest{WebhookId: hook})
			_, published := api.Events.PublishEvent(t.Context(), &redialv1.PublishEventRequest{OrganizationId: "acme", Type: "order.paid"})
			err = errors.Join(err, read, published)
		}
		return err
	})...), nil)
	testenv.Within(t, database, 20*time.Second, "the events to arrive", func() bool { return len(receiver.Requests()) >= callers*rounds })
	expect(t, "requests", len(receiver.Requests()), callers*rounds)
}

func TestANodeStandsAsideWhileItsDatabaseIsRestored(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	database, receiver, dump := testenv.EmptyDatabase(t), testenv.NewReceiver(t), filepath.Join(t.TempDir(), "redial.dump")
	_, api := testenv.Serve(t, database)
	api.CreateOrganization("acme")
	api.CreateWebhook("acme", receiver.URL)
	key := api.As(testenv.Call(t, api.Organizations.CreateApiKey, &redialv1.CreateApiKeyRequest{Scope: "publish"}).GetToken())
	testenv.Run(t, exec.Command(testenv.Program(t, "pg_dump"), "--schema=redial", "--format=custom", "--file="+dump, database))
	db := openSQLSession(t, database)
	restore := func(section string) {
		testenv.Run(t, exec.Command(testenv.Program(t, "pg_restore"), "--no-owner", "--section="+section, "--dbname="+database, dump))
	}
	event := &redialv1.PublishEventRequest{OrganizationId: "acme", Type: "order.paid"}
	expectUnavailable := func() {
		t.Helper()
		testenv.Refused(t, connect.CodeUnavailable, api.Events.PublishEvent, event)
		testenv.Refused(t, connect.CodeUnavailable, key.Events.PublishEvent, event)
	}

	db.run(`DROP FUNCTION redial.expect_tables`) // With --clean, a restore drops one thing at a time.
	expectUnavailable()

	// The tables are replaced in one transaction, so the node never finds them missing.
	tables := testenv.Run(t, exec.Command(testenv.Program(t, "pg_restore"), "--no-owner", "--section=pre-data", "--file=-", dump))
	testenv.Eventually(t, "the tables to be replaced", func() bool {
		psql := exec.Command(testenv.Program(t, "psql"), "--no-psqlrc", "--set=ON_ERROR_STOP=1", database)
		psql.Stdin = strings.NewReader("BEGIN; DROP SCHEMA redial CASCADE;\n" + tables + "\nCOMMIT;")
		return psql.Run() == nil // It may lose a deadlock with the node.
	})
	expectUnavailable()
	restore("data")
	expectUnavailable()
	db.run(`SELECT redial.publish('acme', 'order.paid')`)
	status, _ := readPage(t, api.URL+"/readyz")
	expect(t, "readiness", status, 503)
	expect(t, "events in the outbox", db.count(`SELECT count(*) FROM redial.outbox`), 1)

	restore("post-data")
	testenv.Eventually(t, "a publish to be taken", func() bool {
		_, err := key.Events.PublishEvent(t.Context(), event)
		if err != nil {
			expect(t, "the refusal", connect.CodeOf(err), connect.CodeUnavailable)
		}
		return err == nil
	})
	expect(t, "holds on all", db.count(`SELECT count(*) FROM redial.holds_in_place WHERE organization_id = '' AND reason ~ 'was restored'`), 1)
	expect(t, "entries of the hold", db.count(`SELECT count(*) FROM redial.audit_entries WHERE action = 'HoldSending'`), 1)
	expect(t, "requests before the release", len(receiver.Requests()), 0)
	testenv.Eventually(t, "a release to be taken", func() bool { // It may get a connection that the node has cut.
		_, err := api.Operations.ReleaseSending(t.Context(), &redialv1.ReleaseSendingRequest{})
		return err == nil
	})
	receiver.WaitFor(2)
}

func TestNoClaimIsReadFromReplacedTables(t *testing.T) {
	t.Parallel()
	database := testenv.Database(t)
	db, err := store.Open(t.Context(), database, slog.New(slog.DiscardHandler)) // With no node, nothing else finds the change first.
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	q := queue.New(db, time.Now)
	_, err = q.Load(t.Context(), queue.NewLease(1))
	expect(t, "the error before", err, nil)

	openSQLSession(t, database).run(`ALTER TABLE redial.migrations RENAME TO replaced; CREATE TABLE redial.migrations (LIKE redial.replaced)`)

	_, err = q.Load(t.Context(), queue.NewLease(1))
	expectMention(t, fmt.Sprint(err), "restore")
}
