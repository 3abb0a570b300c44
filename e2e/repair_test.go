package e2e

import (
	"fmt"
	"net/http"
	"os/exec"
	"regexp"
	"syscall"
	"testing"
	"time"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// loseJobs runs a step, and then deletes the jobs of a kind that the step made. A trigger
// parks the jobs meanwhile, so that no worker gets to them first.
func (s *scene) loseJobs(kind string, step func()) {
	s.t.Helper()
	db := s.application()
	db.run(fmt.Sprintf(`
		CREATE FUNCTION park() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN new.state = 'pending'; RETURN new; END $$;
		CREATE TRIGGER park BEFORE INSERT ON redial.river_job FOR EACH ROW WHEN (new.kind = '%s') EXECUTE FUNCTION park()`, kind))
	step()
	s.await("a "+kind+" job", `SELECT count(*) FROM redial.river_job WHERE state = 'pending'`)
	db.run(`DROP TRIGGER park ON redial.river_job; DELETE FROM redial.river_job WHERE state = 'pending'`)
}

// expectRepairReported waits for the log line and the metric that tell an operator of a repair.
func (s *scene) expectRepairReported() {
	s.t.Helper()
	counted := regexp.MustCompile(`\nredial_repairs_total(\{.*\})? [1-9]`)
	s.Within(15*time.Second, "the repair to be counted", func() bool {
		_, scrape := readPage(s.t, s.Node.MetricsURL)
		return counted.MatchString(scrape)
	})
	expectMention(s.t, s.Log.String(), testenv.RepairLogged)
}

// Each case waits for the next round of repairs, so they all wait at the same time.
func TestWorkWhoseJobIsGoneGetsANewOne(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	testenv.ExpectRepairs(t)
	cases := map[string]func(*scene) (stranded []string){
		"deliveries that hold slots, and their backlog": func(s *scene) (events []string) {
			s.loseJobs("deliver", func() { events = s.enqueue(10) })
			return events
		},
		"a snoozed retry": func(s *scene) []string {
			s.receiver.Answer(http.StatusServiceUnavailable, http.StatusOK)
			events := s.publishMany(1)
			s.arrivals()
			// A job that is deleted while it runs would still make the retry.
			s.awaitSnooze()
			s.application().run(`DELETE FROM redial.river_job WHERE kind = 'wake'`)
			s.Clock.Advance(time.Hour)
			return events
		},
		"a backlog behind a rate limit": func(s *scene) (events []string) {
			s.update(&redialv1.UpdateWebhookRequest{RateLimit: new(1.0)})
			s.publish()
			s.arrivals()
			s.loseJobs("wake", func() { events = s.enqueue(1) })
			s.Clock.Advance(time.Minute)
			return events
		},
		"a replay": func(s *scene) []string {
			events := s.miss(3)
			s.loseJobs("replay", func() { s.startReplay(&redialv1.CreateWebhookReplayRequest{IncludeMissed: true}) })
			return events
		},
		"deliveries that need no longer wait their turn": func(s *scene) []string {
			s.update(&redialv1.UpdateWebhookRequest{Ordered: new(true)})
			s.receiver.Answer(http.StatusServiceUnavailable, http.StatusOK)
			events := s.publishKeyed("k", "k", "k")
			s.arrivals()
			s.loseJobs("unblock", func() { s.update(&redialv1.UpdateWebhookRequest{Ordered: new(false)}) })
			return events[1:]
		},
	}
	scenes, stranded := make(map[string]*scene), make(map[string][]string)
	for name, strand := range cases {
		env := testenv.New(t, withMetrics)
		env.Clock.Set(opening)
		env.CreateOrganization("acme")
		scenes[name] = (&scene{Env: env, t: t}).another("acme", "hourly")
		stranded[name] = strand(scenes[name])
	}

	for name, s := range scenes {
		t.Log(name)
		s.expectRepairReported()
		s.Settle()
		expectSet(t, name, s.awaitArrivals(len(stranded[name])), stranded[name]...)
	}
}

func TestDeliveriesThatTheFirstReleaseStrandedGoOutAfterTheUpgrade(t *testing.T) {
	t.Parallel()
	released := newReleasedNode(t, testenv.FirstRelease(t))
	released.receiver.Handle(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	var events []string
	for range 10 {
		events = append(events, released.publish())
	}
	sent := len(released.receiver.WaitFor(4))
	released.process.Stop(syscall.SIGKILL)
	released.receiver.Answer(http.StatusOK)
	// This is what a job leaves behind when it reads from a lagging standby, and finds no work.
	testenv.Run(t, exec.Command(testenv.Program(t, "psql"), released.database, "--command",
		`UPDATE redial.river_job SET state = 'completed', finalized_at = now() WHERE kind = 'deliver'`))

	s := released.addCurrentNode() // The migration queues them again, so no repair is needed.
	s.seen = sent
	s.Settle()

	expectSet(t, "requests", s.arrivals(), events...)
}
