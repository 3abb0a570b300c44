package e2e

import (
	"fmt"
	"math"
	"testing"
	"time"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/testenv"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// anyLargeTable matches the name of a table or view of events, deliveries or attempts.
const anyLargeTable = `events|queue|deliveries|ended_deliveries|attempts|failed_attempts|owed`

// largeTables matches the statements that read one.
const largeTables = `redial\.(` + anyLargeTable + `)\M`

const (
	largeTableNames = `redial.events, redial.queue, redial.owed, redial.ended_deliveries, redial.failed_attempts`
	neverVacuum     = `
		ALTER TABLE redial.events SET (autovacuum_enabled = off);
		ALTER TABLE redial.queue SET (autovacuum_enabled = off);
		ALTER TABLE redial.owed SET (autovacuum_enabled = off);
		ALTER TABLE redial.ended_deliveries SET (autovacuum_enabled = off);
		ALTER TABLE redial.failed_attempts SET (autovacuum_enabled = off);`
)

// A ledger writes deliveries straight into the tables, each with its event and any
// attempt, far faster than a node could deliver them.
type ledger struct {
	*scene
	analyze bool
	at      time.Time // Of the last row.
}

// withAndWithoutStatistics runs a test on tables that were never analyzed, and on tables
// that are analyzed after each write.
func withAndWithoutStatistics(t *testing.T, test func(*testing.T, *ledger)) {
	for _, analyze := range []bool{false, true} {
		t.Run(fmt.Sprint("analyzed=", analyze), func(t *testing.T) {
			t.Parallel()
			l := &ledger{scene: newScene(t, "once"), analyze: analyze, at: opening.Add(-time.Hour)}
			l.StopPeriodicSweeps()
			l.exec(neverVacuum)
			test(t, l)
		})
	}
}

func (l *ledger) exec(statement string, args ...any) {
	l.t.Helper()
	if _, err := l.Node.DB.General.Exec(l.t.Context(), statement, args...); err != nil {
		l.t.Fatal(err)
	}
}

// write adds n events, which have their type as their tag and channel, and their id as their key.
// It returns the ids of the first event and of its delivery.
func (l *ledger) write(n int, organizationID, webhookID, eventType, status string) (eventID, deliveryID string) {
	l.t.Helper()
	var (
		ids  []store.ID
		keys []string
	)
	for range n {
		l.at = l.at.Add(5 * time.Millisecond)
		id := store.NewID(l.at)
		ids, keys = append(ids, id), append(keys, id.As(webhook.EventID))
	}
	l.exec(`
		WITH rows AS (
			SELECT id, key, (SELECT number FROM redial.lanes WHERE webhook_id = $3) AS lane, $4::text AS type, $5::text::redial.status AS status, $6::timestamptz AS at
			FROM unnest($1::uuid[], $7::text[]) u (id, key)
		), events AS (
			INSERT INTO redial.events (id, organization, type, occurred_at, size, data, digest, tags, channels, idempotency_key, ordering_key, trace_parent, created_at)
			SELECT id, (SELECT position FROM redial.organizations WHERE id = $2), type, at, 2, '{}', '', ARRAY[type], ARRAY[type], key, '', '', at FROM rows
		), pending AS (
			INSERT INTO redial.queue (id, event_id, due_at, position, lane, stage, trigger, event_type, replay_id, ordering_key)
			SELECT id, id, at, 0, lane, 'waiting', 'publish', type, '', '' FROM rows WHERE status = 'pending'
		), ended AS (
			INSERT INTO redial.ended_deliveries
			SELECT id, id, at, lane, status, 'publish', 1, CASE WHEN status = 'delivered' THEN id END, 1, 200, false, false, type, '', '', '', NULL, 'ok'
			FROM rows WHERE status <> 'pending'
		)
		INSERT INTO redial.failed_attempts
		SELECT id, id, id, lane, 'publish', 1, 1, 500, false, false, false, type, 'http_status', '', '', NULL, '' FROM rows WHERE status = 'failed'`,
		ids, organizationID, webhookID, eventType, status, l.at, keys)
	// A vacuum would do this. Until then, each search by tag reads up to 4 MB of new entries.
	l.exec(`SELECT gin_clean_pending_list('redial.events_by_tag'), gin_clean_pending_list('redial.events_by_channel')`)
	if l.analyze {
		l.exec(`ANALYZE ` + largeTableNames)
	}
	return keys[0], ids[0].As(webhook.DeliveryID)
}

func TestAPageCostsTheSameHoweverLargeItsTableIs(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	withAndWithoutStatistics(t, func(t *testing.T, l *ledger) {
		l.CreateOrganization("quiet")
		quiet := l.another("quiet", "once").hook
		l.write(3, "quiet", quiet, "common", "delivered")
		event, delivery := l.write(3, "acme", l.hook, "rare", "delivered")
		l.write(3, "acme", l.hook, "common", "failed")

		backlogged := l.another("acme", "once").hook
		l.write(3, "acme", backlogged, "scarce", "pending")
		l.write(3, "acme", backlogged, "scarce", "failed")

		events := func(req *redialv1.ListEventsRequest) func() int {
			return func() int { return len(testenv.Call(t, l.Events.ListEvents, req).GetEvents()) }
		}
		deliveries := func(req *redialv1.ListWebhookDeliveriesRequest) func() int {
			return func() int { return len(testenv.Call(t, l.Webhooks.ListWebhookDeliveries, req).GetDeliveries()) }
		}
		attempts := func(req *redialv1.ListWebhookAttemptsRequest) func() int {
			return func() int { return len(testenv.Call(t, l.Webhooks.ListWebhookAttempts, req).GetAttempts()) }
		}
		channels := func(id string) func() int {
			return func() int {
				return len(testenv.Call(t, l.Events.ListChannels, &redialv1.ListChannelsRequest{OrganizationId: id}).GetChannels())
			}
		}
		type page struct {
			name string
			rows int
			list func() int
		}
		lists := []page{
			{"all events", 50, events(&redialv1.ListEventsRequest{})},
			{"all events of a rare type", 3, events(&redialv1.ListEventsRequest{Type: "rare"})},
			{"all events of a common type", 50, events(&redialv1.ListEventsRequest{Type: "common"})},
			{"a busy organization's events", 50, events(&redialv1.ListEventsRequest{OrganizationId: "acme"})},
			{"a quiet organization's events", 3, events(&redialv1.ListEventsRequest{OrganizationId: "quiet"})},
			{"a quiet organization's events of a common type", 3, events(&redialv1.ListEventsRequest{OrganizationId: "quiet", Type: "common"})},
			{"events of a rare type", 3, events(&redialv1.ListEventsRequest{OrganizationId: "acme", Type: "rare"})},
			{"events of a common type", 50, events(&redialv1.ListEventsRequest{OrganizationId: "acme", Type: "common"})},
			{"events with a key", 1, events(&redialv1.ListEventsRequest{OrganizationId: "acme", IdempotencyKey: event})},
			{"a quiet organization's channels", 1, channels("quiet")},
			{"a busy organization's channels", 1, channels("acme")},
			{"deliveries", 50, deliveries(&redialv1.ListWebhookDeliveriesRequest{WebhookId: l.hook})},
			{"a quiet webhook's deliveries", 3, deliveries(&redialv1.ListWebhookDeliveriesRequest{WebhookId: quiet})},
			{"deliveries with a rare status", 3, deliveries(&redialv1.ListWebhookDeliveriesRequest{WebhookId: l.hook, Status: "failed"})},
			{"deliveries of a rare type", 3, deliveries(&redialv1.ListWebhookDeliveriesRequest{WebhookId: l.hook, EventType: "rare"})},
			{"deliveries of a common type", 50, deliveries(&redialv1.ListWebhookDeliveriesRequest{WebhookId: l.hook, EventType: "common"})},
			{"deliveries of an event", 1, deliveries(&redialv1.ListWebhookDeliveriesRequest{WebhookId: l.hook, EventId: event})},
			{"pending deliveries", 50, deliveries(&redialv1.ListWebhookDeliveriesRequest{WebhookId: backlogged, Status: "pending"})},
			{"a backlog's deliveries of a rare type", 6, deliveries(&redialv1.ListWebhookDeliveriesRequest{WebhookId: backlogged, EventType: "scarce"})},
			{"a backlog's deliveries of a common type", 50, deliveries(&redialv1.ListWebhookDeliveriesRequest{WebhookId: backlogged, EventType: "common"})},
			{"failed attempts", 50, attempts(&redialv1.ListWebhookAttemptsRequest{WebhookId: backlogged})},
			{"failed attempts of a rare type", 3, attempts(&redialv1.ListWebhookAttemptsRequest{WebhookId: backlogged, EventType: "scarce"})},
			{"attempts", 50, attempts(&redialv1.ListWebhookAttemptsRequest{WebhookId: l.hook})},
			{"attempts with a rare status", 3, attempts(&redialv1.ListWebhookAttemptsRequest{WebhookId: l.hook, Status: "failed"})},
			{"attempts of a rare type", 3, attempts(&redialv1.ListWebhookAttemptsRequest{WebhookId: l.hook, EventType: "rare"})},
			{"attempts of a common type", 50, attempts(&redialv1.ListWebhookAttemptsRequest{WebhookId: l.hook, EventType: "common"})},
			{"attempts of an event", 1, attempts(&redialv1.ListWebhookAttemptsRequest{WebhookId: l.hook, EventId: event})},
			{"attempts of a delivery", 1, attempts(&redialv1.ListWebhookAttemptsRequest{WebhookId: l.hook, DeliveryId: delivery})},
		}
		if l.analyze { // Only statistics tell the planner whether a tag is rare.
			lists = append(lists, page{"events with a rare tag", 3, events(&redialv1.ListEventsRequest{OrganizationId: "acme", Tag: "rare"})},
				page{"events of a rare channel", 3, events(&redialv1.ListEventsRequest{OrganizationId: "acme", Channel: "rare"})},
				page{"events of a common channel", 50, events(&redialv1.ListEventsRequest{OrganizationId: "acme", Channel: "common"})},
				page{"a quiet organization's events of a common channel", 3, events(&redialv1.ListEventsRequest{OrganizationId: "quiet", Channel: "common"})})
		}
		grow := func(n int) {
			l.write(n, "acme", l.hook, "common", "delivered")
			l.write(n/3, "acme", backlogged, "common", "pending")
			l.write(n/3, "acme", backlogged, "common", "failed")
		}
		measure := func() (costs []int) {
			for _, c := range lists {
				cost := math.MaxInt
				for range 2 { // The node's background work may fall into one of the counts.
					cost = min(cost, l.Buffers(largeTables, func() { expect(t, c.name, c.list(), c.rows) }))
				}
				costs = append(costs, cost)
			}
			return costs
		}

		grow(1500)
		small := measure()
		grow(13_500)
		for i, large := range measure() {
			if large > 2*small[i]+20 { // An index may have gained a level.
				t.Errorf("%s: %d buffers, and %d at ten times the rows", lists[i].name, small[i], large)
			}
		}
	})
}

func TestSweepingAndErasingCostTheSameBesideAnyAmountOfOtherHistory(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	withAndWithoutStatistics(t, func(t *testing.T, l *ledger) {
		measure := func(id string) (sweep, erasure int) {
			l.CreateOrganization(id)
			hook := l.another(id, "once").hook
			recent := l.at
			l.at = opening.Add(-10 * oneDay)
			l.write(20, id, hook, "common", "delivered")
			l.at = recent
			l.write(20, id, hook, "common", "delivered")
			sweep = l.Buffers(largeTables, l.Sweep)
			expect(t, "events after the sweep", l.Count(`SELECT count(*) FROM redial.events WHERE organization = (SELECT position FROM redial.organizations WHERE id = $1)`, id), 20)
			erasure = l.Buffers(largeTables, func() {
				testenv.Call(t, l.Organizations.DeleteOrganization, &redialv1.DeleteOrganizationRequest{OrganizationId: id})
				testenv.Eventually(t, "the erasure", func() bool { return l.Count(`SELECT count(*) FROM redial.organizations WHERE id = $1`, id) == 0 })
			})
			return sweep, erasure
		}
		// A connection's first run of a statement also reads PostgreSQL's catalog, which can double a count.
		leastOfThree := func(name string) (sweep, erasure int) {
			sweep, erasure = math.MaxInt, math.MaxInt
			for i := range 3 {
				s, e := measure(fmt.Sprint(name, i))
				sweep, erasure = min(sweep, s), min(erasure, e)
			}
			return sweep, erasure
		}
		l.write(1000, "acme", l.hook, "common", "delivered")
		smallSweep, smallErasure := leastOfThree("first")
		l.write(9000, "acme", l.hook, "common", "delivered")
		sweep, erasure := leastOfThree("second")
		if sweep > 2*smallSweep || erasure > 2*smallErasure {
			t.Errorf("the sweep read %d buffers and then %d, the erasure %d and then %d", smallSweep, sweep, smallErasure, erasure)
		}
	})
}
