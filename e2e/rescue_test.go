package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/redial-webhooks/redial/internal/testenv"
)

// The rescue writes River's own table, so these also pin what River makes of that.
func TestAStrandedJobIsRescuedWithoutSpendingATry(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	for name, owner := range map[string]string{
		"on a silent node":                 `'node_gone'`,
		"on a live node that never got it": `(SELECT id FROM redial.nodes)`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, "hourly", http.StatusServiceUnavailable, http.StatusOK)
			s.publish()
			s.awaitSnooze()

			s.application().run(`
				UPDATE redial.river_job
				SET state = 'running', attempt = max_attempts, scheduled_at = now(), attempted_at = now(), attempted_by = attempted_by || ` + owner + `::text
				WHERE kind = 'wake' AND state = 'scheduled'`)
			s.Clock.Advance(time.Hour)
			// A node's own job must look stranded for 3 s, after the 3 s for which any job is left alone.
			s.Within(8*time.Second, "the rescue", func() bool { return strings.Contains(s.Log.String(), "rescued jobs") })
			s.Settle()

			s.expectDeliveries("publish delivered after 2")
			s.await("the job to complete", `SELECT count(*) FROM redial.river_job WHERE kind = 'wake' AND state = 'completed' AND attempt = max_attempts`)
		})
	}
}

func (s *scene) await(what, count string) {
	s.t.Helper()
	testenv.Eventually(s.t, what, func() bool { return s.Count(count) > 0 })
}

// awaitSnooze waits until the job that wakes a lane for a retry has run once, and is put off until the retry is due.
func (s *scene) awaitSnooze() {
	s.t.Helper()
	s.await("the retry's job to snooze", `SELECT count(*) FROM redial.river_job WHERE kind = 'wake' AND state = 'scheduled'`)
}
