package chaos

import (
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/redial-webhooks/redial/internal/testenv"
)

// A cluster is three processes of the real binary, on a primary with a streaming replica.
type cluster struct {
	t                *testing.T
	primary, standby *testenv.Postgres
	nodes            [3]*node
	application      *testenv.Relay // How the publishers that use SQL reach the database.
}

// A node has a relay of its own, so that its connections can fail while the others' work.
type node struct {
	relay    *testenv.Relay
	process  *testenv.Process
	api      atomic.Pointer[testenv.API] // Changes with each restart, since the port does.
	impaired atomic.Bool                 // The node is frozen, or has silent connections.
}

func startCluster(t *testing.T) *cluster {
	t.Helper()
	testenv.ExpectRepairs(t) // A node that reads from a lagging standby ends jobs whose work it cannot see.
	c := &cluster{t: t, primary: testenv.NewPostgres(t)}
	// The server keeps a silent connection open while the node makes another in its place.
	c.primary.Exec(`ALTER SYSTEM SET max_connections = 300`)
	c.primary.Stop()
	c.primary.Start()
	c.standby = c.primary.NewReplica()
	c.application = testenv.NewRelay(t, c.primary.URL)
	for i := range c.nodes {
		c.nodes[i] = &node{relay: testenv.NewRelay(t, c.primary.URL)}
		c.start(c.nodes[i])
	}
	return c
}

func (c *cluster) start(n *node) {
	c.t.Helper()
	process, api := testenv.Serve(c.t, n.relay.URL)
	// A frozen process would never see the SIGTERM that otherwise ends it.
	c.t.Cleanup(func() { process.Stop(syscall.SIGKILL) })
	n.process = process
	n.api.Store(api)
}

// api returns the clients of a node. Any number names a node, so callers can count up to try the next.
func (c *cluster) api(i int) *testenv.API { return c.nodes[i%len(c.nodes)].api.Load() }

// query returns the single column of a query's rows, read straight from the primary.
func query[T any](c *cluster, sql string) []T {
	c.t.Helper()
	conn, err := pgx.Connect(c.t.Context(), c.primary.URL)
	if err != nil {
		c.t.Fatal(err)
	}
	defer conn.Close(c.t.Context())
	rows, _ := conn.Query(c.t.Context(), sql) // CollectRows returns the error.
	values, err := pgx.CollectRows(rows, pgx.RowTo[T])
	if err != nil {
		c.t.Fatalf("%s: %v", sql, err)
	}
	return values
}

func (c *cluster) count(sql string) int {
	c.t.Helper()
	return query[int](c, sql)[0]
}
