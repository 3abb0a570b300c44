package e2e

import (
	"fmt"
	"log/slog"
	"net/http"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"connectrpc.com/connect"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// gauge returns a sample that has no labels, or 0 while there is none.
func (n *watchedNode) gauge(name string) float64 {
	n.t.Helper()
	_, scrape := readPage(n.t, n.metricsURL)
	match := regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindStringSubmatch(scrape)
	if match == nil {
		return 0
	}
	value, err := strconv.ParseFloat(match[1], 64)
	expect(n.t, "reading "+name, err, nil)
	return value
}

// refuseNewEvents has each insert of an event fail with one of PostgreSQL's conditions,
// until the returned function is called.
func (s sqlSession) refuseNewEvents(condition string) (stop func()) {
	s.t.Helper()
	s.run(`
		CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ` + condition + `; END';
		CREATE TRIGGER refuse BEFORE INSERT ON redial.events FOR EACH ROW EXECUTE FUNCTION refuse()`)
	return func() {
		s.run(`CREATE OR REPLACE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN new; END'`)
	}
}

// On a full disk, tables cannot grow, while rows that are updated in place still can be.
func TestANodeIsUnreadyWhileTheDiskIsFull(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	database := testenv.EmptyDatabase(t)
	node := watchNode(t, database)
	node.CreateOrganization("acme")
	admin := openSQLSession(t, database)

	makeRoom := admin.refuseNewEvents("disk_full")
	admin.run(`SELECT redial.publish('acme', 'a.b')`) // The node keeps trying to write this event.
	testenv.Refused(t, connect.CodeUnavailable, node.Events.PublishEvent, &redialv1.PublishEventRequest{OrganizationId: "acme", Type: "a.b"})
	node.awaitReady(false)
	node.WaitForOutput(`not ready.*disk is full`)

	makeRoom()
	node.awaitReady(true)
}

func TestANodeIsUnreadyWhileCommitsWaitForAMissingReplica(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	postgres := testenv.NewPostgres(t)
	node := watchNode(t, postgres.URL)
	require := func(standby string) {
		postgres.Exec(`ALTER SYSTEM SET synchronous_standby_names = '` + standby + `'`)
		postgres.Exec(`SELECT pg_reload_conf()`)
	}

	require("gone")
	node.awaitReady(false)
	require("")
	node.awaitReady(true)
}

func TestOneEventStuckInTheOutboxIsReported(t *testing.T) {
	t.Parallel()
	database := testenv.EmptyDatabase(t)
	node := watchNode(t, database)
	node.CreateOrganization("acme")
	admin := openSQLSession(t, database)
	readiness := func() string {
		_, text := readPage(t, node.URL+"/readyz")
		return text
	}

	mend := admin.refuseNewEvents("internal_error")
	admin.run(`SELECT redial.publish('acme', 'a.b', occurred_at => '2001-01-01')`)
	const age = "redial_oldest_outbox_event_age_seconds"
	testenv.Eventually(t, "the event to age", func() bool { return node.gauge(age) > 0.5 })
	expect(t, "the age counts from occurred_at", node.gauge(age) > time.Hour.Seconds(), false)
	node.WaitForOutput(`level=ERROR msg="publishing from the outbox failed"`)
	expectMention(t, readiness(), "warning: publishing from the outbox is failing")

	mend()
	awaitSamples(t, node.metricsURL, age+" 0")
	node.WaitForOutput(`publishing from the outbox works again`)
	expect(t, "/readyz", readiness(), "ok\n")
}

// The skew is longer than the test's patience, so work that it delayed would never be seen.
func TestClocksThatDifferDelayNothing(t *testing.T) {
	t.Parallel()
	for _, ahead := range []time.Duration{5 * time.Minute, -5 * time.Minute} {
		t.Run(fmt.Sprint("the node is ahead by ", ahead), func(t *testing.T) {
			t.Parallel()
			database := testenv.EmptyDatabase(t)
			admin := openSQLSession(t, database)
			// These stand before PostgreSQL's own functions, for Redial's statements and River's.
			admin.run(fmt.Sprintf(`
				CREATE FUNCTION now() RETURNS timestamptz STABLE RETURN pg_catalog.now() - interval '%[1]g s';
				CREATE FUNCTION clock_timestamp() RETURNS timestamptz RETURN pg_catalog.clock_timestamp() - interval '%[1]g s';
				ALTER DATABASE %s SET search_path = public, pg_catalog`, ahead.Seconds(), admin.Config().Database))
			node := watchNode(t, database)
			node.CreateOrganization("acme")
			node.PutPolicy("soon", 200*time.Millisecond)
			receiver := testenv.NewReceiver(t, http.StatusBadGateway, http.StatusOK)
			hook, _ := node.CreateWebhook("acme", receiver.URL, testenv.WithPolicy("soon"))

			node.Publish("acme", "a.b", "{}")
			receiver.WaitFor(2)
			testenv.Eventually(t, "both attempts to be recorded", func() bool { return len(node.Attempts(hook)) == 2 })
			expect(t, "the attempt's time, behind the test's", time.Since(node.Attempts(hook)[0].GetAttemptedAt().AsTime()).Round(5*time.Minute), ahead)
			testenv.Eventually(t, "River's periodic job to be run", func() bool {
				return admin.count(`SELECT count(*) FROM redial.river_job WHERE kind = 'sweep' AND state = 'completed'`) > 0
			})

			node.WaitForOutput(`level=WARN msg="this machine's clock differs`)
			expect(t, "warnings", strings.Count(node.Output.String(), "clock differs"), 1)
			expect(t, "the metric", time.Duration(node.gauge("redial_clock_skew_seconds")*1e9).Round(time.Minute), ahead)
		})
	}
}

func TestLeftoversOfAnInterruptedReindexAreDropped(t *testing.T) {
	t.Parallel()
	database := testenv.Database(t)
	admin, dump := openSQLSession(t, database), openSQLSession(t, database)
	const (
		invalid = `SELECT count(*) FROM pg_index WHERE NOT indisvalid`
		valid   = `SELECT count(*) FROM pg_index WHERE indisvalid`
	)
	before := admin.count(valid)
	dump.run(`BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM redial.river_job`)
	admin.run(`SET lock_timeout = '50ms'`)
	for _, index := range []string{"river_job_kind", "river_job_kind", "river_job_pkey"} {
		if _, err := admin.Exec(t.Context(), `REINDEX INDEX CONCURRENTLY redial.`+index); err == nil {
			t.Fatal("the reindex did not wait for the dump")
		}
	}
	expect(t, "leftovers", admin.count(invalid), 3)

	db, err := store.Open(t.Context(), database, slog.Default())
	expect(t, "opening the database", err, nil)
	defer db.Close()
	dropped, err := db.DropReindexLeftovers(t.Context())
	expect(t, "trying during the dump", err, nil)
	expect(t, "dropped during the dump", len(dropped), 0)

	dump.run(`COMMIT`)
	testenv.Serve(t, database)
	testenv.Eventually(t, "the leftovers to be dropped", func() bool { return admin.count(invalid) == 0 })
	expect(t, "valid indexes", admin.count(valid), before)
}

func TestANodeStartsWithAURLThatWasWrittenForPsql(t *testing.T) {
	t.Parallel()
	database := testenv.EmptyDatabase(t)
	address := testenv.NewRelay(t, database).URL + "&keepalives=1&keepalives_idle=30&keepalives_interval=10&keepalives_count=3" +
		"&tcp_user_timeout=9000&gssencmode=disable&channel_binding=prefer&sslsni=1&sslcompression=0&client_encoding=auto" +
		"&fallback_application_name=billing&options=-c%20work_mem%3D8MB"
	testenv.Run(t, exec.Command(testenv.Program(t, "psql"), "--no-psqlrc", "--command", "SELECT", address))

	node := watchNode(t, ` "`+address+`" `)
	node.awaitReady(true)
	named := openSQLSession(t, database).count(`SELECT count(*) FROM pg_stat_activity WHERE application_name = 'billing'`)
	expect(t, "sessions have the fallback name", named > 0, true)

	output, err := testenv.Command(t, []string{"REDIAL_DATABASE_URL=" + address + "&password=hunter2&keepalive=1"}, "migrate").CombinedOutput()
	expect(t, "a misspelt parameter is refused", err != nil, true)
	expectMention(t, string(output), `"keepalive"`)
	expect(t, "the password is shown", strings.Contains(string(output), "hunter2"), false)
}

func TestAWaitingUpgradeBlocksNoPublisherAndStopsIfItLosesItsLock(t *testing.T) {
	t.Parallel()
	database := testenv.EmptyDatabase(t)
	released, api := testenv.FirstRelease(t).Serve(t, database)
	api.CreateOrganization("acme")
	released.Stop(syscall.SIGTERM)
	slow, quick := openSQLSession(t, database), openSQLSession(t, database)
	slow.run(`BEGIN; INSERT INTO redial.outbox (organization_id, type, occurred_at, data, tags, idempotency_key, ordering_key)
		VALUES ('acme', 'a.b', now(), '{}', '{}', '', '')`)

	awaitWaitingUpgrades := func(n int) {
		testenv.Eventually(t, fmt.Sprint(n, " upgrades to be waiting"), func() bool {
			return quick.count(`SELECT count(*) FROM pg_stat_activity WHERE state = 'active' AND pid <> pg_backend_pid()
				AND datname = current_database() AND query LIKE '%LOCK TABLE redial.outbox%'`) == n
		})
	}
	startUpgrade := func() *testenv.Process {
		upgrade := testenv.Start(t, testenv.Command(t, []string{"REDIAL_DATABASE_URL=" + database}, "migrate"))
		awaitWaitingUpgrades(1)
		return upgrade
	}

	interrupted := startUpgrade()
	quick.run(`SELECT pg_terminate_backend(l.pid) FROM pg_locks l JOIN pg_database d ON d.oid = l.database
		WHERE l.locktype = 'advisory' AND d.datname = current_database()`)
	interrupted.WaitForOutput("hold the migration lock")
	awaitWaitingUpgrades(0)

	upgrade := startUpgrade()
	quick.run(`SET statement_timeout = '60s'; SELECT redial.publish('acme', 'a.b')`)
	slow.run(`COMMIT`)

	upgrade.WaitForOutput("The schema is up to date")
	expect(t, "events with a queue time", quick.count(`SELECT count(queued_at) FROM redial.outbox`), 2)
}
