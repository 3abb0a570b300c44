package e2e

import (
	"fmt"
	"regexp"
	"strconv"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/durationpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/app"
	"github.com/redial-webhooks/redial/internal/testenv"
)

type pullAnswer struct {
	events []string
	err    error
}

// usedIn returns how many bytes of one of a node's memory budgets are in use.
func (s *scene) usedIn(node *testenv.Node, budget string) int {
	s.t.Helper()
	_, scrape := readPage(s.t, node.MetricsURL)
	match := regexp.MustCompile(`redial_memory_held_bytes\{budget="` + budget + `"\} (\S+)`).FindStringSubmatch(scrape)
	if match == nil {
		s.t.Fatalf("no figure for the budget %s in:\n%s", budget, scrape)
	}
	used, err := strconv.ParseFloat(match[1], 64)
	expect(s.t, "reading the figure", err, nil)
	return int(used)
}

// startWaiting makes n calls for one message each, and returns once they are all waiting.
func (s *scene) startWaiting(node *testenv.Node, token string, n int) <-chan pullAnswer {
	s.t.Helper()
	const callBytes = 16 << 10
	testenv.Eventually(s.t, "earlier calls to end", func() bool { return s.usedIn(node, "waits") == 0 })
	api, answers := node.API.As(token), make(chan pullAnswer, n)
	for range n {
		go func() {
			res, err := api.Webhooks.PullDeliveries(s.t.Context(), &redialv1.PullDeliveriesRequest{WebhookId: s.hook, MaxCount: 1, Wait: durationpb.New(30 * time.Second)})
			answers <- pullAnswer{column(res.GetMessages(), (*redialv1.PulledMessage).GetEventId), err}
		}()
	}
	testenv.Eventually(s.t, "the calls to wait", func() bool { return s.usedIn(node, "waits") >= n*callBytes })
	return answers
}

func expectAnswers(t *testing.T, answers <-chan pullAnswer, events ...string) {
	t.Helper()
	var got []string
	for range events {
		answer := <-answers
		expect(t, "pulling", answer.err, nil)
		got = append(got, answer.events...)
	}
	expectSet(t, "pulled", got, events...)
}

func TestAWaitingPullWakesForWhateverGivesItADelivery(t *testing.T) {
	t.Parallel()
	for name, database := range map[string]func(*testing.T) string{
		"direct":          func(t *testing.T) string { return testenv.Database(t) },
		"behind a pooler": func(t *testing.T) string { return testenv.PgBouncer(t, testenv.EmptyDatabase(t), 4) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newPullScene(t, func(c *app.Config) { c.DatabaseURL = database(t) })
			s.update(&redialv1.UpdateWebhookRequest{MaxInFlight: new(int32(1))})
			elsewhere := s.AddNode()
			wakes := func(cause func() (event string)) {
				t.Helper()
				answers := s.startWaiting(elsewhere, testenv.AdminKey, 1)
				event := cause()
				s.Within(3*time.Second, "the call to wake", func() bool { return len(answers) > 0 })
				expectAnswers(t, answers, event)
			}

			var first, second string
			wakes(func() string { first = s.publish(); return first })
			second = s.publish()
			wakes(func() string { s.advance(time.Minute); return second }) // The lease ends, and frees the slot.
			s.advance(time.Minute)
			wakes(func() string { s.advance(59 * time.Minute); return first }) // A retry falls due.
			s.pause()
			s.advance(time.Minute)
			wakes(func() string { s.resume(); return second })
		})
	}
}

func TestAHoldLetsALeaseBeSettledAndItsReleaseWakesAWaitingPull(t *testing.T) {
	t.Parallel()
	s := newPullScene(t)
	leased := s.expectPull("before the hold", s.publish())
	s.holdSending("acme")
	event := s.publish()
	answers := s.startWaiting(s.Node, testenv.AdminKey, 1) // It waits only if it has found nothing.

	expectSet(t, "stale", s.Ack(s.hook, leased...))
	s.startRelease("acme")
	s.Within(3*time.Second, "the call to wake", func() bool { return len(answers) > 0 })
	expectAnswers(t, answers, event)
}

// The look at the lanes would wake the calls too, only later, so this listens as a node does.
func TestOnlyAChangeFromNothingToSomethingIsAnnounced(t *testing.T) {
	t.Parallel()
	s := newPullScene(t)
	conn, err := s.Node.DB.General.Acquire(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	listener := conn.Hijack()
	defer listener.Close(t.Context())
	_, err = listener.Exec(t.Context(), `LISTEN "redial.pullable"`)
	expect(t, "listening", err, nil)

	s.publish()
	s.publish()
	s.Pull(s.hook, 10)
	s.publish()
	s.application().run(`NOTIFY "redial.pullable", 'end'`)
	for _, want := range []string{s.hook, s.hook, "end"} {
		heard, err := listener.WaitForNotification(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		expect(t, "announced", heard.Payload, want)
	}
}

func TestWaitingPullsUseNoConnectionAndDoNotDelayAStop(t *testing.T) {
	t.Parallel()
	const calls = 100
	s := newPullScene(t)
	answers := s.startWaiting(s.Node, testenv.AdminKey, calls)
	testenv.Eventually(t, "the calls to hold nothing that others need", func() bool {
		return s.Node.DB.General.Stat().AcquiredConns()+s.Node.DB.Delivery.Stat().AcquiredConns() == 0 && s.usedIn(s.Node, "calls") == 0
	})

	// The node listens again if it loses its connection.
	const listeners = `FROM pg_stat_activity WHERE datname = current_database() AND state = 'idle' AND query LIKE '%ListLanesWithNews%'`
	s.await("a connection that looks at lanes", `SELECT count(pg_terminate_backend(pid)) `+listeners)
	expectAnswers(t, answers, s.enqueue(20)...)

	s.Node.Stop()
	for range calls - 20 {
		expect(t, "an answer at the stop", fmt.Sprint(<-answers), fmt.Sprint(pullAnswer{}))
	}
}

func TestAWaitOutlastsTheClientTimeoutAndEndsEmpty(t *testing.T) {
	t.Parallel()
	s := newPullScene(t, func(c *app.Config) { c.ClientTimeout = 2 * time.Second })
	began := time.Now()
	res := testenv.Call(t, s.Webhooks.PullDeliveries, &redialv1.PullDeliveriesRequest{WebhookId: s.hook, Wait: durationpb.New(2500 * time.Millisecond)})
	expect(t, "messages", len(res.GetMessages()), 0)
	expect(t, "it waited", time.Since(began) >= 2500*time.Millisecond, true)
}

func TestAWaitingPullGetsNothingOnceItsKeyOrItsWebhookIsGone(t *testing.T) {
	t.Parallel()
	s := newPullScene(t)
	key := s.pullKey(s.hook)
	answers := s.startWaiting(s.Node, key.GetToken(), 1)
	testenv.Call(t, s.Organizations.RevokeApiKey, &redialv1.RevokeApiKeyRequest{ApiKeyId: key.GetApiKey().GetId()})
	event := s.publish()
	expect(t, "after the revocation", connect.CodeOf((<-answers).err), connect.CodeUnauthenticated)
	s.expectPull("with another key", event)

	answers = s.startWaiting(s.Node, testenv.AdminKey, 3)
	testenv.Call(t, s.Webhooks.DeleteWebhook, &redialv1.DeleteWebhookRequest{WebhookId: s.hook})
	for range 3 {
		expect(t, "after the deletion", connect.CodeOf((<-answers).err), connect.CodeNotFound)
	}
}
