package e2e

import (
	"cmp"
	"fmt"
	"net/http"
	"testing"
	"time"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// newTroubledScene has a webhook that is failing, one that a rule paused, one paused by
// hand, one that is behind and one that is healthy, each in an organization of that name.
func newTroubledScene(t *testing.T) *scene {
	t.Helper()
	s := newScene(t, "once")
	add := func(name string, status int) *scene {
		s.advance(time.Minute)
		s.CreateOrganization(name)
		return s.another(name, "once", status)
	}
	s.pausedByRule("ruled")
	add("failing", http.StatusNotFound)
	s.Publish("failing", "a.b", "{}")
	s.Settle()
	add("manual", http.StatusOK).pause()
	add("behind", http.StatusOK)
	s.holdSending("behind")
	s.Publish("behind", "a.b", "{}")
	s.publish()
	return s
}

func TestBacklogsAlsoListFailingAndPausedWebhooksWithCauseAndTime(t *testing.T) {
	t.Parallel()
	s := newTroubledScene(t)
	const (
		ruled   = `ruled paused "failing" by "" at 0s, "http_status" 502, 0 by "pause"`
		failing = `failing degraded "" by "" at 1m0s, "http_status" 404, 0 by ""`
		manual  = `manual paused "manual" by "admin" at 2m0s, "" 0, 0 by "pause"`
		behind  = `behind active "" by "" at 3m0s, "" 0, 1 by "hold"`
	)
	describe := func(b *redialv1.Backlog) string {
		since := cmp.Or(b.GetPausedAt(), b.GetFailingSince(), b.GetOldestDueAt()).AsTime().Sub(opening)
		return fmt.Sprintf("%s %s %q by %q at %v, %q %d, %d by %q", b.GetOrganizationId(), b.GetStatus(), b.GetPauseReason(), b.GetPausedBy(),
			since, b.GetLastFailure(), b.GetLastStatusCode(), b.GetPending(), b.GetLimitedBy())
	}

	for state, want := range map[string][]string{
		"":        {behind},
		"behind":  {behind},
		"failing": {failing},
		"paused":  {manual, ruled},
		"any":     {behind, manual, failing, ruled},
	} {
		res := testenv.Call(t, s.Operations.ListBacklogs, &redialv1.ListBacklogsRequest{State: state})
		expectSequence(t, "the state "+state, column(res.GetBacklogs(), describe), want...)
		first := testenv.Call(t, s.Operations.ListBacklogs, &redialv1.ListBacklogsRequest{State: state, PageSize: 1})
		expect(t, "the total of "+state, int(first.GetTotal()), len(want))
	}
	one := testenv.Call(t, s.Operations.ListBacklogs, &redialv1.ListBacklogsRequest{State: "paused", OrganizationId: "ruled"})
	expectSequence(t, "one organization's", column(one.GetBacklogs(), describe), ruled)
}

func TestListingTroubledWebhooksCostsTheSameBesideTenTimesTheHealthyOnes(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	s := newTroubledScene(t)
	s.StopPeriodicSweeps()
	db := openSQLSession(t, s.Config.DatabaseURL)
	cost := func(from, to int) (buffers int) {
		db.run(fmt.Sprintf(`
			WITH hooks AS (
				INSERT INTO redial.webhooks (id, organization_id, request_id, url, description, events, filter, ordered, header_names, body_format, encryption_key_id, credentials, created_at, updated_at)
				SELECT 'whk_' || n, 'acme', '', '', '', '{}', '', false, '{}', 'data', '', '', now(), now() FROM generate_series(%d, %d) n RETURNING id
			)
			INSERT INTO redial.lanes (webhook_id, organization_id, max_in_flight, window_size, created_at) SELECT id, 'acme', 4, 4, now() FROM hooks`, from, to))
		return s.Buffers(`name: List(Backlogs|Stoppages|WebhookLabels) `, func() {
			for _, state := range []string{"failing", "paused", "behind"} {
				testenv.Call(t, s.Operations.ListBacklogs, &redialv1.ListBacklogsRequest{State: state})
			}
		})
	}

	few, many := cost(1, 300), cost(301, 3000)

	// One reading of all the lanes would take over 100 buffers more.
	if many > few+50 {
		t.Errorf("the lists read %d buffers beside 300 healthy webhooks, and %d beside 3,000", few, many)
	}
}
