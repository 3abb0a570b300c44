package e2e

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/jackc/pgx/v5"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

const (
	publishers = 8
	// trafficSlots is the most that the traffic's two webhooks can have in flight.
	trafficSlots = 2 * publishers
)

// traffic is a steady load on real processes: publishers with an ordering key each, an
// ordered webhook and a plain one.
type traffic struct {
	t              *testing.T
	databaseURL    string
	node           atomic.Pointer[testenv.API] // Where the publishers turn.
	ordered, plain *testenv.Receiver
	stop           func()
	thawedAt       int // How many ordered requests had arrived when a frozen node woke. 0 if none did.

	mu           sync.Mutex
	acknowledged [publishers][]string
	refusals     map[connect.Code]error
}

func startTraffic(t *testing.T, databaseURL string, api *testenv.API) *traffic {
	t.Helper()
	f := &traffic{t: t, databaseURL: databaseURL, ordered: testenv.NewReceiver(t), plain: testenv.NewReceiver(t), refusals: map[connect.Code]error{}}
	f.node.Store(api)
	api.CreateOrganization("acme")
	for _, receiver := range []*testenv.Receiver{f.ordered, f.plain} {
		// Slow enough that a fault always finds requests in flight.
		receiver.Handle(func(http.ResponseWriter, *http.Request) { time.Sleep(10 * time.Millisecond) })
		api.CreateWebhook("acme", receiver.URL, func(req *redialv1.CreateWebhookRequest) {
			req.Ordered, req.MaxInFlight = receiver == f.ordered, publishers
		})
	}

	ctx, cancel := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	for key := range publishers {
		wg.Go(func() { f.publish(ctx, key) })
	}
	f.stop = func() {
		cancel()
		wg.Wait()
	}
	t.Cleanup(f.stop)
	f.letFlow()
	return f
}

// publish repeats each event until it is acknowledged, as a careful application does.
func (f *traffic) publish(ctx context.Context, key int) {
	for n, ticks := 0, time.Tick(20*time.Millisecond); ctx.Err() == nil; <-ticks {
		res, err := f.node.Load().Events.PublishEvent(f.t.Context(), &redialv1.PublishEventRequest{
			OrganizationId: "acme", Type: "a.b", OrderingKey: fmt.Sprint(key), IdempotencyKey: fmt.Sprint(key, "-", n),
		})
		f.mu.Lock()
		if err == nil {
			f.acknowledged[key] = append(f.acknowledged[key], res.GetEventId())
			n++
		} else {
			f.refusals[connect.CodeOf(err)] = err
		}
		f.mu.Unlock()
	}
}

// letFlow waits until every publisher has been acknowledged some more, and more has arrived.
func (f *traffic) letFlow() {
	f.t.Helper()
	for key := range publishers {
		count := func() int {
			f.mu.Lock()
			defer f.mu.Unlock()
			return len(f.acknowledged[key])
		}
		goal := count() + 3
		testenv.Eventually(f.t, "publishing to go on", func() bool { return count() >= goal })
	}
	f.plain.WaitFor(len(f.plain.Requests()) + 50)
}

// finish ends the load, and checks that every acknowledged event has arrived, that order
// has held, and that no slot has leaked.
func (f *traffic) finish(mostDuplicates int) {
	f.t.Helper()
	f.letFlow()
	f.stop()
	conn, err := pgx.Connect(f.t.Context(), f.databaseURL)
	if err != nil {
		f.t.Fatal(err)
	}
	defer conn.Close(f.t.Context())
	count := func(query string) (n int) {
		expect(f.t, query, conn.QueryRow(f.t.Context(), query).Scan(&n), nil)
		return n
	}
	testenv.Eventually(f.t, "every delivery to end", func() bool { return count(`SELECT count(*) FROM redial.deliveries WHERE status = 'pending'`) == 0 })
	expect(f.t, "lanes with a count left", count(`SELECT count(*) FROM redial.lanes WHERE (in_flight, waiting, pending) <> (0, 0, 0)`), 0)

	id := func(r testenv.Request) string { return r.ID }
	ordered, plain := column(f.ordered.Requests(), id), column(f.plain.Requests(), id)
	duplicates := len(ordered) + len(plain)
	if f.thawedAt > 0 {
		// A node that froze just before sending sends when it wakes, long after its stand-in did.
		before := ordered[:f.thawedAt]
		after := slices.DeleteFunc(ordered[f.thawedAt:], func(id string) bool { return slices.Contains(before, id) })
		ordered = slices.Concat(before, after)
	}
	for key, events := range f.acknowledged {
		expectSequence(f.t, fmt.Sprint("key ", key), slices.Compact(only(ordered, events)), events...)
		expectSet(f.t, "unordered events", slices.Compact(slices.Sorted(slices.Values(only(plain, events)))), events...)
		duplicates -= 2 * len(events)
	}
	if duplicates > mostDuplicates {
		f.t.Errorf("got %d duplicates, want at most %d", duplicates, mostDuplicates)
	}
}

// heldWork is an attempt that a node has in flight when a fault strikes it.
type heldWork struct {
	t            *testing.T
	databaseURL  string
	db           sqlSession
	nodeID, hook string
	receiver     *testenv.Receiver
	refuse       func() // Answers the attempt with a 500. Any later attempt gets a 200 at once.
}

// holdWork returns once the only node of a database has an attempt in flight.
func holdWork(t *testing.T, databaseURL string, api *testenv.API) *heldWork {
	t.Helper()
	refused, refuse := context.WithCancel(t.Context())
	w := &heldWork{t: t, databaseURL: databaseURL, db: openSQLSession(t, databaseURL), receiver: testenv.NewReceiver(t), refuse: refuse}
	expect(t, "reading the node's id", w.db.QueryRow(t.Context(), `SELECT id FROM redial.nodes`).Scan(&w.nodeID), nil)
	w.receiver.Handle(func(res http.ResponseWriter, _ *http.Request) {
		<-refused.Done()
		res.WriteHeader(http.StatusInternalServerError)
	})
	testenv.Call(t, api.Policies.PutPolicy, &redialv1.PutPolicyRequest{Policy: scenePolicies["once"]})
	api.CreateOrganization("held")
	w.hook, _ = api.CreateWebhook("held", w.receiver.URL, testenv.WithPolicy("once"))
	api.Publish("held", "a.b", "{}")
	w.receiver.WaitFor(1)
	w.receiver.Answer(http.StatusOK)
	return w
}

// awaitRescue waits until the node has lost all its jobs, and another has repeated the attempt.
func (w *heldWork) awaitRescue(limit time.Duration) {
	w.t.Helper()
	testenv.Within(w.t, w.databaseURL, limit, "the rescue", func() bool {
		return w.db.count(`SELECT count(*) FROM redial.river_job WHERE state = 'running' AND attempted_by[cardinality(attempted_by)] = '`+w.nodeID+`'`) == 0
	})
	w.receiver.WaitFor(2)
}

func TestTheOnlyNodeIsKilledAndRestarted(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	database := testenv.Database(t)
	node, api := testenv.Serve(t, database)
	f := startTraffic(t, database, api)
	held := holdWork(t, database, api)

	node.Stop(syscall.SIGKILL)
	_, api = testenv.Serve(t, database)
	f.node.Store(api)

	held.awaitRescue(5 * time.Second)
	f.finish(trafficSlots)
}

func TestOneOfTwoNodesIsKilledAndStaysDead(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	database := testenv.Database(t)
	doomed, api := testenv.Serve(t, database)
	f := startTraffic(t, database, api)
	held := holdWork(t, database, api)
	_, survivor := testenv.Serve(t, database)
	f.letFlow()

	doomed.Stop(syscall.SIGKILL)
	f.node.Store(survivor)

	held.awaitRescue(5 * time.Second)
	f.finish(trafficSlots)
}

func TestOneOfTwoNodesFreezes(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	database := testenv.Database(t)
	frozen, api := testenv.Serve(t, database)
	f := startTraffic(t, database, api)
	held := holdWork(t, database, api)
	_, other := testenv.Serve(t, database)
	f.node.Store(other)
	f.letFlow() // A call to a frozen node would hang.

	frozen.Signal(syscall.SIGSTOP)
	defer frozen.Signal(syscall.SIGCONT)
	held.awaitRescue(15 * time.Second) // The locks of a transaction that froze last 5 s or more.
	f.letFlow()
	testenv.Eventually(t, "the rescued jobs to end", func() bool {
		return held.db.count(`SELECT count(*) FROM redial.river_job WHERE kind = 'deliver' AND finalized_at IS NULL AND '`+held.nodeID+`' = ANY(attempted_by)`) == 0
	})

	// The node wakes to a result that is out of date, and takes calls again.
	held.refuse()
	f.thawedAt = len(f.ordered.Requests())
	frozen.Signal(syscall.SIGCONT)
	f.node.Store(api)
	f.letFlow()
	f.node.Store(other)
	expect(t, "its exit code", frozen.Stop(syscall.SIGTERM), 0) // It has now stored all that it is going to.

	f.finish(trafficSlots)
	expectSet(t, "the held delivery", column(other.Deliveries(held.hook), fate), "publish delivered after 1")
	expect(t, "its requests", len(held.receiver.Requests()), 2)
}

func TestTwoHealthyNodesAndASIGTERMMakeNoDuplicates(t *testing.T) {
	t.Parallel()
	database := testenv.Database(t)
	leaving, api := testenv.Serve(t, database)
	_, staying := testenv.Serve(t, database)
	f := startTraffic(t, database, api)

	leaving.Signal(syscall.SIGTERM)
	f.node.Store(staying)
	testenv.Eventually(t, "the node to end", leaving.Exited)

	expect(t, "its exit code", leaving.Stop(syscall.SIGTERM), 0)
	f.finish(0)
}

func TestPostgresRestarts(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	postgres := testenv.NewPostgres(t)
	_, api := testenv.Serve(t, postgres.URL)
	f := startTraffic(t, postgres.URL, api)

	postgres.Stop()
	testenv.Refused(t, connect.CodeUnavailable, api.Events.PublishEvent, &redialv1.PublishEventRequest{OrganizationId: "acme", Type: "a.b"})
	postgres.Start()

	f.finish(0)
	maps.DeleteFunc(f.refusals, func(code connect.Code, _ error) bool { return code == connect.CodeUnavailable })
	expect(t, "other refusals", fmt.Sprint(f.refusals), "map[]")
}

func TestAReplayGoesOnAfterItsNodeIsKilled(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	database, receiver := testenv.Database(t), testenv.NewReceiver(t, http.StatusInternalServerError)
	node, api := testenv.Serve(t, database)
	api.PutPolicy("once")
	api.CreateOrganization("acme")
	hook, _ := api.CreateWebhook("acme", receiver.URL, testenv.WithPolicy("once"), func(req *redialv1.CreateWebhookRequest) { req.MaxInFlight = 1 })
	var events []string
	for range 5 {
		events = append(events, api.Publish("acme", "a.b", "{}"))
	}
	testenv.Eventually(t, "every event to fail", func() bool { return len(api.Attempts(hook)) == len(events) })
	receiver.Handle(func(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() })
	testenv.Call(t, api.Webhooks.CreateWebhookReplay, &redialv1.CreateWebhookReplayRequest{WebhookId: hook})
	beforeTheKill := len(receiver.WaitFor(len(events) + 1))

	node.Stop(syscall.SIGKILL)
	receiver.Answer(http.StatusOK)
	_, api = testenv.Serve(t, database)

	var replay *redialv1.Replay
	testenv.Eventually(t, "the replay to end", func() bool {
		replay = testenv.Call(t, api.Webhooks.ListWebhookReplays, &redialv1.ListWebhookReplaysRequest{WebhookId: hook}).GetReplays()[0]
		return replay.GetStatus() == "done"
	})
	expect(t, "progress", progress(replay), "done: 5 selected, 5 delivered, 0 failed, 0 cancelled")
	expectSet(t, "sent after the restart", column(receiver.Requests()[beforeTheKill:], func(r testenv.Request) string { return r.ID }), events...)
}
