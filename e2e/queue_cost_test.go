package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// repairStatements matches the names of the repair's statements. Its timer may fire during any
// count, and its cost has a test of its own.
const repairStatements = `CountLanes|ListMiscountedLanes|ListStalledLanes|ListLanesToUnblock|List\w+WithoutJobs`

// namedStatementsOn matches Redial's own statements on some tables, and not those of the tests or the repair.
func namedStatementsOn(tables string) string {
	return `-- name: (?!` + repairStatements + `).*redial\.(` + tables + `)\M`
}

// expectFlatCost measures buffers at two sizes, the second ten times the first. Deeper
// indexes may add a little, but a cost that grows with the size fails.
func expectFlatCost(t *testing.T, size int, buffers func(t *testing.T, size int) float64) {
	t.Helper()
	small, large := buffers(t, size), buffers(t, 10*size)
	t.Logf("buffers: %.0f at %d, and %.0f at %d", small, size, large, 10*size)
	if large > 2*small {
		t.Error("the cost more than doubled")
	}
}

// An open transaction keeps PostgreSQL from dropping the index entries of ended deliveries.
func TestAStepOfAnOrderingKeyCostsTheSameBesideAnOpenTransaction(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	expectFlatCost(t, 50, func(t *testing.T, events int) float64 {
		s := newOrderedScene(t, "once")
		s.StopPeriodicSweeps()
		release := s.stall()
		ids := s.enqueueKeyed(slices.Repeat([]string{"order-1"}, events)...)
		open := s.lock(`SELECT pg_current_xact_id()`)
		buffers := s.Buffers(namedStatementsOn("queue|claims"), func() {
			release(http.StatusOK)
			s.receiver.WaitFor(events)
			s.Settle()
		})
		expect(t, "ending the open transaction", open.Rollback(t.Context()), nil)
		expectSequence(t, "requests", s.arrivals(), ids...)
		return float64(buffers) / float64(events)
	})
}

func TestAPublishCostsTheSameHoweverManyWebhooksDoNotWantIt(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	const events = 20
	expectFlatCost(t, 30, func(t *testing.T, webhooks int) float64 {
		s := newScene(t, "once")
		s.StopPeriodicSweeps()
		for n := range webhooks {
			s.CreateWebhook("acme", s.receiver.URL, func(req *redialv1.CreateWebhookRequest) { req.Events = []string{fmt.Sprint("other.", n)} })
		}
		s.publish() // A node may read the webhooks once after they have changed.
		buffers := s.Buffers(namedStatementsOn("webhooks|lanes|organizations|events"), func() {
			for range events {
				s.publish()
			}
		})
		expect(t, "requests", len(s.receiver.Requests()), events+1)
		return float64(buffers) / events
	})
}

func TestExpiringAFewRetriesCostsTheSameInALongPausedBacklog(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	const retries = 2
	expectFlatCost(t, 500, func(t *testing.T, events int) float64 {
		s := newScene(t, "strict")
		s.StopPeriodicSweeps()
		s.update(&redialv1.UpdateWebhookRequest{MaxInFlight: new(int32(retries))})
		release := s.stall()
		s.enqueue(events)
		s.awaitArrivals(retries)
		s.pause()
		release(http.StatusServiceUnavailable)
		s.Settle()
		s.advance(time.Hour) // The retries fall due, and the pause keeps them waiting.
		s.Sweep()
		s.advance(oneDay)
		buffers := s.Buffers(namedStatementsOn("queue|claims"), s.Sweep)
		expect(t, "expired deliveries", s.Count(`SELECT count(*) FROM redial.deliveries WHERE end_reason = 'expired'`), retries)
		return float64(buffers)
	})
}

// neverAnalyze keeps the statistics as they are, so no cached plan is replaced.
const neverAnalyze = neverVacuum + `ANALYZE ` + largeTableNames

func TestAReplayedDeliveryCostsTheSameWithPlansMadeForEmptyTables(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	expectFlatCost(t, 200, func(t *testing.T, events int) float64 {
		s := newScene(t, "once", http.StatusServiceUnavailable, http.StatusOK, http.StatusServiceUnavailable)
		s.StopPeriodicSweeps()
		s.publish()
		expect(t, "fixing the statistics", s.lock(neverAnalyze).Commit(t.Context()), nil)
		s.resend(s.latest().GetId()) // Its success runs the statements that a replay's successes will.
		s.publishMany(events)
		s.receiver.Answer(http.StatusOK)
		// LoadClaims steps over what its leases had before, for as long as any test keeps a transaction open.
		buffers := s.Buffers(`^(?!-- name: LoadClaims)`+namedStatementsOn("events|queue|claims|owed|ended_deliveries|failed_attempts"), func() {
			expect(t, "replayed events", len(s.replay(&redialv1.CreateWebhookReplayRequest{})), events)
		})
		return float64(buffers) / float64(events)
	})
}

func TestAnEventInSQLCostsTheSameInALongBacklog(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	expectFlatCost(t, 600, func(t *testing.T, events int) float64 {
		s := newScene(t, "once")
		s.StopPeriodicSweeps()
		s.CreateOrganization("bare")
		buffers := s.Buffers(`-- name: (ListOutbox|TakeFromOutbox)\M`, func() {
			s.application().run(fmt.Sprintf(`SELECT redial.publish('bare', 'a.b', repeat('1', 1800)) FROM generate_series(1, %d)`, events))
			s.Settle()
		})
		return float64(buffers) / float64(events)
	})
}
