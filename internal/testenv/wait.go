package testenv

import (
	"os"
	"os/exec"
	"testing"
	"time"
)

// Patience is how long a test waits for something that should happen at once. It is
// generous, because only a failing test uses it up.
const Patience = 90 * time.Second

// Eventually waits until a condition is met, and fails the test if it does not. It
// gives up early after a repair that the test did not ask for; see [ExpectRepairs].
func Eventually(tb testing.TB, what string, met func() bool) {
	tb.Helper()
	const longestPause = 25 * time.Millisecond
	deadline := time.Now().Add(Patience)
	for pause := time.Millisecond; !met(); pause = min(2*pause, longestPause) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting for %s", what)
		}
		if pause == longestPause && hasUnaskedRepair(tb) {
			tb.Fatalf("gave up waiting for %s, after a repair", what)
		}
		time.Sleep(pause)
	}
}

// Program returns the path of the first of these programs that is installed. If none
// is, the test is skipped, or fails in CI.
func Program(tb testing.TB, names ...string) string {
	tb.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("CI") != "" {
		tb.Fatalf("%s is not installed, and CI skips no test", names[0])
	}
	tb.Skipf("%s is not installed", names[0])
	return ""
}

// River keeps to the real time, so the jobs of retries that are due by the test's clock
// are woken here.
const (
	wakeDueJobs = `
		UPDATE redial.river_job SET state = 'available', scheduled_at = now()
		WHERE id IN (
			SELECT j.id FROM redial.river_job j
			WHERE j.queue = 'deliver' AND j.state IN ('available', 'scheduled') AND j.scheduled_at > now()
			  AND (j.args->>'at')::timestamptz <= $1
			FOR UPDATE SKIP LOCKED
		)`
	workIsLeft = `
		SELECT EXISTS (
		        SELECT FROM redial.queue WHERE lease_id <> 0
		          AND lease_id NOT IN (SELECT (args->'lease_ids'->>0)::bigint FROM redial.river_job WHERE kind = 'end_lease' AND (args->>'at')::timestamptz > $1))
		    OR EXISTS (SELECT FROM redial.lanes WHERE wake_at <= $1)
		    OR EXISTS (SELECT FROM redial.outbox)
		    OR EXISTS (SELECT FROM redial.river_job WHERE kind NOT IN ('deliver', 'end_lease', 'wake', 'mail', 'sweep') AND finalized_at IS NULL)`
)

// Settle waits until all that is due by the clock has been done: attempts, replays,
// changes of health, operator events and erasures. Mail and the sweep are apart; see
// [Env.SettleMail] and [Env.Sweep].
func (e *Env) Settle() {
	e.tb.Helper()
	ctx, db := e.tb.Context(), e.Node.DB.General
	e.must(e.Node.Queue.ReviewHealth(ctx))
	Eventually(e.tb, "the work that is due to be done", func() bool {
		now, busy := e.Clock.Now(), true
		_, err := db.Exec(ctx, wakeDueJobs, now)
		e.must(err)
		e.must(db.QueryRow(ctx, workIsLeft, now).Scan(&busy))
		return !busy
	})
}

// SettleMail is [Env.Settle], and then waits for every notice to be mailed.
func (e *Env) SettleMail() []Message {
	e.tb.Helper()
	e.Settle()
	Eventually(e.tb, "the notices to be mailed", func() bool {
		return e.Count(`SELECT count(*) FROM redial.river_job WHERE queue = 'mail' AND finalized_at IS NULL`) == 0
	})
	return e.Mail.Messages()
}

// Sweep does now what the periodic sweep would.
func (e *Env) Sweep() {
	e.tb.Helper()
	e.must(e.Node.Accounts.DeleteIdleWebhooks(e.tb.Context()))
	e.must(e.Node.Queue.WarnOfExpiry(e.tb.Context()))
	e.must(e.Node.Queue.Expire(e.tb.Context(), ""))
	e.must(e.Node.History.Sweep(e.tb.Context()))
}

// StopPeriodicSweeps leaves sweeping to the test. Only one job for it can be waiting, so this
// puts the last one off.
func (e *Env) StopPeriodicSweeps() {
	e.tb.Helper()
	Eventually(e.tb, "the first sweep to end", func() bool {
		return e.Count(`
			WITH postponed AS (
				UPDATE redial.river_job SET state = 'scheduled', finalized_at = NULL, scheduled_at = now() + interval '100 years'
				WHERE id = (SELECT max(id) FROM redial.river_job WHERE kind = 'sweep') AND state = 'completed' RETURNING id
			) SELECT count(*) FROM postponed`) == 1
	})
	e.sweepsStopped = true
}

// Count runs a query for one number.
func (e *Env) Count(query string, args ...any) (n int) {
	e.tb.Helper()
	e.must(e.Node.DB.General.QueryRow(e.tb.Context(), query, args...).Scan(&n))
	return n
}

func (e *Env) must(err error) {
	e.tb.Helper()
	if err != nil {
		e.tb.Fatal(err)
	}
}
