package e2e

import (
	"net/http"
	"syscall"
	"testing"
	"time"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/app"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// A releasedNode is a release, on a database that it has written from scratch.
type releasedNode struct {
	*testenv.API
	process  *testenv.Process
	t        *testing.T
	database string
	receiver *testenv.Receiver
	hook     string
}

// newReleasedNode has the organization acme publish an event, and only then add its webhook.
func newReleasedNode(t *testing.T, release testenv.Build) *releasedNode {
	t.Helper()
	n := &releasedNode{t: t, database: testenv.EmptyDatabase(t), receiver: testenv.NewReceiver(t)}
	n.process, n.API = release.Serve(t, n.database)
	n.CreateOrganization("acme")
	n.PutPolicy("once")
	n.publish()
	n.hook, _ = n.CreateWebhook("acme", n.receiver.URL, testenv.WithPolicy("once"), func(req *redialv1.CreateWebhookRequest) {
		req.Events, req.Filter = []string{"order.*"}, "data.order > 10"
	})
	return n
}

func (n *releasedNode) publish() string { return n.Publish("acme", "order.paid", `{"order": 42}`) }

// attempt publishes an event, and waits until the receiver's answer is logged.
func (n *releasedNode) attempt(answer int) string {
	n.t.Helper()
	n.receiver.Answer(answer)
	before, id := len(n.Attempts(n.hook)), n.publish()
	testenv.Eventually(n.t, "the attempt", func() bool { return len(n.Attempts(n.hook)) > before })
	return id
}

// pauseAndPublish pauses the webhook and publishes three events, of which it returns the one that the webhook wants.
func (n *releasedNode) pauseAndPublish() string {
	n.t.Helper()
	n.SetStatus(n.hook, "paused")
	n.Publish("acme", "user.created", `{"order": 42}`)
	n.Publish("acme", "order.paid", `{"order": 1}`)
	return n.publish()
}

// addCurrentNode starts a node of the working tree on the same database, which migrates it.
func (n *releasedNode) addCurrentNode() *scene {
	n.t.Helper()
	env := testenv.New(n.t, func(c *app.Config) { c.DatabaseURL = n.database })
	return &scene{Env: env, t: n.t, receiver: n.receiver, hook: n.hook}
}

func TestRecoveryIncludesPausesFromBeforeTheUpgrade(t *testing.T) {
	t.Parallel()
	for name, history := range map[string]func(*releasedNode) []string{
		"a current pause": func(n *releasedNode) []string { return []string{n.pauseAndPublish()} },
		"an ended pause": func(n *releasedNode) []string {
			missed := n.pauseAndPublish()
			n.SetStatus(n.hook, "active")
			n.attempt(http.StatusOK)
			return []string{missed}
		},
		"two ended pauses and a current one": func(n *releasedNode) (missed []string) {
			for range 2 {
				missed = append(missed, n.pauseAndPublish())
				n.SetStatus(n.hook, "active")
				n.attempt(http.StatusOK)
			}
			return append(missed, n.pauseAndPublish())
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			withEachRelease(t, func(t *testing.T, release testenv.Build) {
				released := newReleasedNode(t, release)
				released.attempt(http.StatusOK)
				failed := released.attempt(http.StatusBadGateway)
				missed := history(released)
				released.process.Stop(syscall.SIGTERM)

				released.addCurrentNode().expectRecovery(append(missed, failed)...)
			})
		})
	}
}

func TestAPauseFromBeforeTheUpgradeIsSweptWithItsEventsAndNoSooner(t *testing.T) {
	t.Parallel()
	released := newReleasedNode(t, testenv.FirstRelease(t))
	released.attempt(http.StatusBadGateway)
	released.pauseAndPublish()
	released.SetStatus(released.hook, "active")
	released.process.Stop(syscall.SIGTERM)
	s := released.addCurrentNode()

	s.advance(30*oneDay - time.Hour)
	s.Sweep()
	expect(t, "events owed within owed_retention", s.owed().GetCount(), 2)

	s.advance(time.Hour)
	s.Sweep()
	expect(t, "events owed after it", s.owed().GetCount(), 0)
	expect(t, "rows left", s.Count(`SELECT (SELECT count(*) FROM redial.owed) + (SELECT count(*) FROM redial.events WHERE type = 'order.paid')`), 0)
}

func TestWhatAnOrderedWebhookWasOwedBeforeTheUpgradeIsRecoveredInOrder(t *testing.T) {
	t.Parallel()
	withEachRelease(t, func(t *testing.T, release testenv.Build) {
		database := testenv.EmptyDatabase(t)
		node, old := release.Serve(t, database)
		putScenePolicies(t, old)
		ordered := newSubscriber(t, old, "acme", &redialv1.UpdateWebhookRequest{Ordered: new(true)}, http.StatusBadGateway)
		var owed []string
		for round := range 3 {
			old.SetStatus(ordered.hook, "paused")
			owed = append(owed, ordered.publish(old, 3)...)
			old.SetStatus(ordered.hook, "active")
			owed = append(owed, ordered.publish(old, 2)...)
			ordered.awaitAttempts(old, 2*(round+1))
		}
		node.Stop(syscall.SIGTERM)
		ordered.receiver.Answer(http.StatusOK)

		env := testenv.New(t, func(c *app.Config) { c.DatabaseURL = database })
		s := &scene{Env: env, t: t, receiver: ordered.receiver, hook: ordered.hook}
		s.arrivals()
		s.startRecovery()
		s.Settle()

		expectSequence(t, "recovered events", s.arrivals(), owed...)
	})
}
