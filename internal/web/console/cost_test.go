package console_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/testenv"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// pageReads matches the statements that pages cause, and little of a node's background work.
const pageReads = `name: (Search|Describe|Find|Get(Webhook|Event|Organization|Policy|Delivery)|List(Traffic|Backlogs|WebhookLabels|Hours|Holds|Organizations|Webhooks|Attempts|Replays|Audit|APIKeys|Sessions|Policies|EventTypes|EventDeliveries))`

// grow writes the organizations numbered from first to last straight into the tables. Each has
// a healthy webhook, a portal link, an audit entry, and ten events that were delivered.
func (f *fixture) grow(first, last int) {
	f.t.Helper()
	at := f.Clock.Now().Add(-time.Hour)
	var ids []string
	for range 10 * (last - first + 1) {
		ids = append(ids, webhook.IDKind("").New(at))
	}
	f.exec(`
		WITH rows AS (
			SELECT id, bits, 'org-' || $1::integer + (i - 1) / 10 AS org, 'whk_' || first_value(id) OVER (PARTITION BY (i - 1) / 10 ORDER BY i) AS hook, i % 10 = 1 AS leads
			FROM unnest($2::text[], $4::uuid[]) WITH ORDINALITY AS u (id, bits, i)
		), organizations AS (
			INSERT INTO redial.organizations (id, name, owner_emails, retention, daily_replay_quota, created_at)
			SELECT org, 'Customer ' || org, '{}', '3 days', 20, $3 FROM rows WHERE leads
			RETURNING id, position
		), webhooks AS (
			INSERT INTO redial.webhooks (id, organization_id, request_id, url, description, events, filter, ordered, header_names, body_format, encryption_key_id, credentials, created_at, updated_at)
			SELECT hook, org, '', 'https://' || org || '.example.com/hooks', '', '{*}', '', false, '{}', 'envelope', '', '', $3, $3 FROM rows WHERE leads
		), lanes AS (
			INSERT INTO redial.lanes (webhook_id, organization_id, max_in_flight, window_size, created_at, hour, hour_delivered)
			SELECT hook, org, 64, 4, $3, date_trunc('hour', $3::timestamptz), 10 FROM rows WHERE leads
			RETURNING webhook_id, number
		), links AS (
			INSERT INTO redial.tokens (id, digest, organization_id, name, scope, created_at, expires_at, kind)
			SELECT 'key_' || id, id::bytea, org, '', 'read', $3, $3::timestamptz + interval '1 day', 'link' FROM rows WHERE leads
		), entries AS (
			INSERT INTO redial.audit_entries SELECT (jsonb_populate_record(sample, jsonb_build_object('id', 'aud_' || rows.id, 'organization_id', org, 'webhook_id', hook))).*
			FROM rows, (SELECT e FROM redial.audit_entries e LIMIT 1) one (sample) WHERE leads
		), events AS (
			INSERT INTO redial.events (id, organization, type, occurred_at, size, data, digest, tags, idempotency_key, ordering_key, trace_parent, created_at)
			SELECT bits, o.position, 'a.b', $3, 2, '{}', '', '{everyone}', rows.id, '', '', $3 FROM rows JOIN organizations o ON o.id = org
		)
		INSERT INTO redial.ended_deliveries
		SELECT bits, bits, $3, l.number, 'delivered', 'publish', 1, bits, 1, 200, false, false, 'a.b', '', '', '', NULL, '' FROM rows JOIN lanes l ON l.webhook_id = hook`,
		first, ids, at, store.IDsOf("", ids))
	// A vacuum would do both.
	f.exec(`SELECT gin_clean_pending_list('redial.events_by_tag')`)
	f.exec(`ANALYZE`)
}

func TestAPageCostsTheSameWithTenTimesTheOrganizationsAndAttempts(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	f := newFixture(t)
	f.StopPeriodicSweeps()
	hook, _ := f.failing("acme", 3)
	f.failing("globex", 1)
	f.awaitTraffic(4)
	testenv.Call(t, f.Operations.HoldSending, &redialv1.HoldSendingRequest{OrganizationId: "globex"})
	event := testenv.Call(t, f.Events.PublishEvent, &redialv1.PublishEventRequest{OrganizationId: "globex", Type: "a.b", Tags: []string{"order:7"}}).GetEventId()
	v := f.visitor(f.key("Dana", "support").GetToken())
	admin := f.visitor(testenv.AdminKey)

	// Each page is given with something that it must show.
	pages := map[string]string{
		"":                           "503 Service Unavailable",
		"?period=week":               "503 Service Unavailable",
		"webhooks?state=failing":     "1 webhook failing",
		"webhooks?state=paused":      "1 webhook paused",
		"webhooks?state=behind":      "1 webhook behind",
		"webhooks/" + hook:           "Latest failed attempts",
		"organizations":              "Customer org-",
		"organization?id=acme":       "paused",
		"events/" + event:            "order:7",
		"search?query=order:7":       event,
		"search?query=" + event:      event,
		"search?query=everyone":      "There are more",
		"search?query=no+such+thing": "Nothing matches",
		"search?query=customer":      "There are more",
		"search?query=org-":          "There are more",
		"search?query=example.com":   "There are more",
		"search?query=org-7.example": "Customer org-7",
		"audit":                      "Dana",
		"audit?organization_id=acme": "acme",
		"audit?webhook_id=" + hook:   "acme",
		"on-call":                    "globex",
		"policies":                   "brief",
		"keys":                       "Dana",
	}
	cost := func(page string) int {
		visitor := v
		if page == "keys" {
			visitor = admin
		}
		return f.Buffers(pageReads, func() { visitor.Get(f.at(page)).Is(http.StatusOK, pages[page]) })
	}

	const organizations = 2000
	f.grow(1, organizations/10)
	small := make(map[string]int)
	for page := range pages {
		small[page] = min(cost(page), cost(page))
	}
	f.grow(organizations/10+1, organizations)
	for page := range pages {
		// A connection's first run of a statement also reads PostgreSQL's catalog. That can add to a count, but never take from one.
		testenv.Eventually(t, fmt.Sprintf("/%s to cost about the %d buffers that it did", page, small[page]), func() bool {
			return cost(page) <= 2*small[page]+20 // An index may have gained a level.
		})
	}
}
