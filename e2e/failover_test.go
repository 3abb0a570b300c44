package e2e

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/jackc/pgx/v5"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// A watchedNode is a real process, seen as an operator sees it.
type watchedNode struct {
	*testenv.Process
	*testenv.API
	t          *testing.T
	metricsURL string
}

func watchNode(t *testing.T, databaseURL string) *watchedNode {
	t.Helper()
	process, api := testenv.Serve(t, databaseURL, "REDIAL_METRICS_LISTEN=127.0.0.1:0")
	return &watchedNode{process, api, t, process.WaitForOutput(`"exporting metrics" url=(\S+)`)[1]}
}

// awaitReady waits until /readyz, the gRPC health service and the metrics all agree.
func (n *watchedNode) awaitReady(ready bool) {
	n.t.Helper()
	status, health, sample := http.StatusOK, "SERVING_STATUS_SERVING", "redial_database_up 1"
	if !ready {
		status, health, sample = http.StatusServiceUnavailable, "SERVING_STATUS_NOT_SERVING", "redial_database_up 0"
	}
	testenv.Eventually(n.t, fmt.Sprint("/readyz to answer ", status), func() bool {
		got, _ := readPage(n.t, n.URL+"/readyz")
		return got == status
	})
	testenv.Eventually(n.t, "the health service to answer "+health, func() bool {
		res, err := http.Post(n.URL+"/grpc.health.v1.Health/Check", "application/json", strings.NewReader("{}"))
		expect(n.t, "checking health", err, nil)
		defer res.Body.Close()
		body, err := io.ReadAll(res.Body)
		return err == nil && strings.Contains(string(body), health)
	})
	awaitSamples(n.t, n.metricsURL, sample)
}

// awaitPublishing waits until a publish succeeds, and logs how long that took.
func (n *watchedNode) awaitPublishing() {
	n.t.Helper()
	began := time.Now()
	ctx, cancel := context.WithTimeout(n.t.Context(), testenv.Patience)
	defer cancel()
	testenv.Eventually(n.t, "a publish to succeed", func() bool {
		_, err := n.Events.PublishEvent(ctx, &redialv1.PublishEventRequest{OrganizationId: "acme", Type: "a.b"})
		return err == nil
	})
	n.t.Logf("publishing worked after %v", time.Since(began))
}

// A sqlSession is an application's or an administrator's own connection.
type sqlSession struct {
	*pgx.Conn
	t *testing.T
}

func openSQLSession(t *testing.T, databaseURL string) sqlSession {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), databaseURL)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close(context.Background()) })
	return sqlSession{conn, t}
}

func (s sqlSession) run(statements string) {
	s.t.Helper()
	if _, err := s.Exec(s.t.Context(), statements); err != nil {
		s.t.Fatalf("%s: %v", statements, err)
	}
}

func (s sqlSession) count(query string) (n int) {
	s.t.Helper()
	if err := s.QueryRow(s.t.Context(), query).Scan(&n); err != nil {
		s.t.Fatalf("%s: %v", query, err)
	}
	return n
}

// withAndWithoutPgBouncer runs a test twice. The test calls front for its nodes' URL.
func withAndWithoutPgBouncer(t *testing.T, test func(t *testing.T, front func(databaseURL string) string)) {
	t.Helper()
	t.Run("direct", func(t *testing.T) {
		t.Parallel()
		test(t, func(databaseURL string) string { return databaseURL })
	})
	t.Run("PgBouncer", func(t *testing.T) {
		t.Parallel()
		test(t, func(databaseURL string) string { return testenv.PgBouncer(t, databaseURL, 20) })
	})
}

func TestASwitchoverLosesNothingThoughTheAddressMovesLate(t *testing.T) {
	t.Parallel()
	withAndWithoutPgBouncer(t, func(t *testing.T, front func(string) string) {
		old := testenv.NewPostgres(t)
		promoted, address := old.NewReplica(), testenv.NewRelay(t, old.URL)
		node := watchNode(t, front(address.URL))
		f := startTraffic(t, promoted.URL, node.API)

		old.Stop()
		promoted.Promote()
		old.Follow(promoted, time.Second)
		met := address.RoundTrips()
		testenv.Eventually(t, "the node to talk to the standby", func() bool { return address.RoundTrips() > met+50 })
		node.awaitReady(false)
		address.MoveTo(promoted.URL) // Connections to the standby stay open.

		node.awaitPublishing()
		node.awaitReady(true)
		f.finish(trafficSlots)
		maps.DeleteFunc(f.refusals, func(code connect.Code, _ error) bool { return code == connect.CodeUnavailable })
		expect(t, "other refusals", fmt.Sprint(f.refusals), "map[]")
	})
}

func TestNodesLeaveAPrimaryThatIsMadeReadOnlyInPlace(t *testing.T) {
	t.Parallel()
	withAndWithoutPgBouncer(t, func(t *testing.T, front func(string) string) {
		old := testenv.NewPostgres(t)
		promoted, address := old.NewReplica(), testenv.NewRelay(t, old.URL)
		node := watchNode(t, front(address.URL))
		node.CreateOrganization("acme")
		receiver := testenv.NewReceiver(t)
		node.CreateWebhook("acme", receiver.URL)

		old.Exec(`ALTER SYSTEM SET default_transaction_read_only = on`)
		old.Exec(`SELECT pg_reload_conf()`)
		node.awaitReady(false)
		replica := openSQLSession(t, promoted.URL)
		testenv.Eventually(t, "the replica to catch up", func() bool {
			tag, err := replica.Exec(t.Context(), `SELECT FROM redial.webhooks`)
			return err == nil && tag.RowsAffected() == 1
		})
		promoted.Promote()
		address.MoveTo(promoted.URL)

		node.awaitPublishing()
		receiver.WaitFor(1)
		node.WaitForOutput(`read-only`)
	})
}

func TestSilentConnectionsAreGivenUp(t *testing.T) {
	t.Parallel()
	withAndWithoutPgBouncer(t, func(t *testing.T, front func(string) string) {
		database := testenv.EmptyDatabase(t)
		network := testenv.NewRelay(t, database)
		node := watchNode(t, front(network.URL))
		f := startTraffic(t, database, node.API)
		fromSQL := testenv.NewReceiver(t)
		node.CreateOrganization("globex")
		node.CreateWebhook("globex", fromSQL.URL)

		network.Silence()
		openSQLSession(t, database).run(`SELECT redial.publish('globex', 'a.b')`)

		node.awaitPublishing()
		fromSQL.WaitFor(1)
		// Which work was given a silent connection, and which a new one, is chance.
		node.WaitForOutput(`level=ERROR msg="(heartbeat|call|publishing from the outbox) failed"`)
		f.finish(trafficSlots)
	})
}

func TestOnlyRedialsOwnSilentSessionsLoseTheirLocks(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	database := testenv.EmptyDatabase(t)
	node := watchNode(t, database)
	node.CreateOrganization("acme")
	receiver := testenv.NewReceiver(t)
	node.CreateWebhook("acme", receiver.URL)
	application := openSQLSession(t, database)
	application.run(`BEGIN; SELECT redial.publish('acme', 'a.b')`)

	// The first half of a batch, whose second half never comes. No timeout of PostgreSQL's ends it.
	silent := openSQLSession(t, database+"&application_name=redial&idle_in_transaction_session_timeout=5s&statement_timeout=5s")
	batch := silent.PgConn().StartPipeline(t.Context())
	batch.SendQueryParams(`SELECT FROM redial.lanes FOR UPDATE`, nil, nil, nil, nil)
	batch.SendFlushRequest()
	expect(t, "sending half a batch", batch.Flush(), nil)
	_, err := batch.GetResults()
	expect(t, "taking the lock", err, nil)

	node.awaitPublishing()
	node.WaitForOutput(`ended database sessions.* sessions=1`)
	application.run(`COMMIT`)
	receiver.WaitFor(2)
}

func TestAURLWithSeveralHostsFindsThePrimary(t *testing.T) {
	t.Parallel()
	primary := testenv.NewPostgres(t)
	standby := primary.NewReplica()
	host := func(p *testenv.Postgres) string {
		address, err := url.Parse(testenv.NewRelay(t, p.URL).URL)
		expect(t, "parsing the relay's URL", err, nil)
		return address.Host
	}
	hosts := "postgres://redial@" + host(standby) + "," + host(primary) + "/postgres"
	plain, explicit := watchNode(t, hosts), watchNode(t, hosts+"?target_session_attrs=read-write")
	plain.CreateOrganization("acme")
	explicit.Publish("acme", "a.b", "{}")

	primary.Stop()
	standby.Promote()

	plain.awaitPublishing()
	explicit.awaitPublishing()
}
