package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/mail/mailsink"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// awaitLockWaits waits until so many statements, with this name, wait for a lock.
func (s *scene) awaitLockWaits(name string, n int) {
	s.t.Helper()
	testenv.Eventually(s.t, name+" to wait for a lock", func() bool {
		return s.Count(`
			SELECT count(*) FROM pg_stat_activity
			WHERE datname = current_database() AND wait_event_type = 'Lock' AND query LIKE '-- name: ' || $1 || ' %'`, name) >= n
	})
}

func TestALongBacklogOfOldEventsPutsOffNoOtherOrganizationsRetentionOrWarning(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	s := newScene(t, "once", http.StatusOK, http.StatusInternalServerError)
	s.StopPeriodicSweeps()
	s.CreateOrganization("globex")
	s.publishMany(1)
	s.publishMany(1) // It stays owed.
	s.application().run(`
		INSERT INTO redial.events (id, organization, type, occurred_at, created_at, size, data, digest, idempotency_key, ordering_key, trace_parent)
		SELECT lpad(to_hex(n), 32, '0')::uuid, o.position, 'old', 'epoch', 'epoch', 0, '', '', '', '', ''
		FROM redial.organizations o, generate_series(1, 25000) n WHERE o.id = 'globex'`)
	lockEvent := func(n int) string { return fmt.Sprintf(`SELECT FROM redial.events WHERE id = '%032x' FOR UPDATE`, n) }
	early, late := s.lock(lockEvent(4000)), s.lock(lockEvent(25000))
	left := func() int { return s.Count(`SELECT count(*) FROM redial.events WHERE organization = ` + acme) }
	s.advance(4 * oneDay)

	s.application().run(`UPDATE redial.river_job SET state = 'available', scheduled_at = now() WHERE kind = 'sweep' AND state = 'scheduled'`)
	s.awaitLockWaits("LockEvents", 1)
	expect(t, "acme's events early in the backlog", left(), 1)

	s.advance(24 * oneDay)
	expect(t, "unlocking", early.Rollback(t.Context()), nil)
	testenv.Eventually(t, "the warning, before the backlog ends", func() bool {
		return s.Count(`SELECT count(*) FROM redial.events WHERE type = 'redial.webhook.expiring'`) == 1
	})
	expect(t, "unlocking", late.Rollback(t.Context()), nil)
	testenv.Eventually(t, "the backlog to end", func() bool { return s.Count(`SELECT count(*) FROM redial.events WHERE type = 'old'`) == 0 })
}

// expectEarlyTurn waits for so many jobs of a kind, which are blocked, and for one more of another
// organization. It then unblocks them, and checks that the last to come is not left until the end.
func (s *scene) expectEarlyTurn(kind string, jobs int, unblock func()) {
	s.t.Helper()
	const ofKind = `SELECT count(*) FROM redial.river_job WHERE kind = $1`
	testenv.Eventually(s.t, "the jobs to be made", func() bool { return s.Count(ofKind, kind) == jobs+1 })
	s.Within(5*time.Second, "the last job to be in line", func() bool { return s.Count(ofKind+` AND state = 'running'`, kind) == jobs+1 })
	unblock()
	testenv.Eventually(s.t, "the jobs to end", func() bool { return s.Count(ofKind+` AND state = 'completed'`, kind) == jobs+1 })
	ahead := s.Count(ofKind+` AND finalized_at < (SELECT finalized_at FROM redial.river_job WHERE kind = $1 ORDER BY id DESC LIMIT 1)`, kind)
	if ahead > jobs*2/3 {
		s.t.Errorf("the last job of the kind %s ended after %d of another organization's %d", kind, ahead, jobs)
	}
}

func TestOneOrganizationsManyNoticesDelayNoOthers(t *testing.T) {
	t.Parallel()
	const notices = 40
	s := newScene(t, "once")
	answering := make(chan struct{})
	slow, err := mailsink.Start(func(mailsink.Message) error {
		select {
		case <-answering:
		case <-t.Context().Done():
		}
		return nil
	}, nil)
	expect(t, "starting a mail server", err, nil)
	t.Cleanup(slow.Close)
	s.Config.SMTPURL = slow.URL
	s.restart()
	s.putPolicy(&redialv1.Policy{Name: "telling", NoRetries: true, NotifyDegraded: true})
	broken := testenv.NewReceiver(t, http.StatusInternalServerError)
	fail := func(organizationID string, webhooks int) {
		s.CreateOrganization(organizationID, func(req *redialv1.CreateOrganizationRequest) { req.OwnerEmails = []string{"ops@example.com"} })
		for range webhooks {
			s.CreateWebhook(organizationID, broken.URL, testenv.WithPolicy("telling"))
		}
		s.Publish(organizationID, "order.paid", `{}`)
		s.Settle()
	}
	fail("initech", notices)
	fail("globex", 1)

	s.expectEarlyTurn("mail", notices, func() { close(answering) })
}

func TestOneOrganizationsManyReplaysDelayNoOthers(t *testing.T) {
	t.Parallel()
	const replays = 20
	s := newScene(t, "once")
	s.CreateOrganization("globex")
	other := s.another("globex", "once")
	selecting := s.lock(`SELECT pg_advisory_xact_lock(hashtext('redial.replay'), hashtext('` + s.hook + `'))`)
	for range replays {
		s.startReplay(&redialv1.CreateWebhookReplayRequest{})
	}
	s.awaitLockWaits("LockReplaySelection", 2)
	other.startReplay(&redialv1.CreateWebhookReplayRequest{})

	s.expectEarlyTurn("replay", replays, func() { expect(t, "unlocking", selecting.Rollback(t.Context()), nil) })
}
