package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/app"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// A subscriber is an organization of its own with one webhook, on a real process.
type subscriber struct {
	t                          *testing.T
	organization, hook, secret string
	receiver                   *testenv.Receiver
}

func newSubscriber(t *testing.T, api *testenv.API, organization string, settings *redialv1.UpdateWebhookRequest, statuses ...int) *subscriber {
	t.Helper()
	s := &subscriber{t: t, organization: organization, receiver: testenv.NewReceiver(t, statuses...)}
	api.CreateOrganization(organization)
	s.hook, s.secret = api.CreateWebhook(organization, s.receiver.URL, testenv.WithPolicy("once"))
	if settings != nil {
		s.edit(api, settings)
	}
	return s
}

func (s *subscriber) edit(api *testenv.API, req *redialv1.UpdateWebhookRequest) {
	s.t.Helper()
	req.WebhookId = s.hook
	testenv.Call(s.t, api.Webhooks.UpdateWebhook, req)
}

// publish publishes n events with one ordering key, and returns their ids.
func (s *subscriber) publish(api *testenv.API, n int) (ids []string) {
	s.t.Helper()
	for range n {
		req := &redialv1.PublishEventRequest{OrganizationId: s.organization, Type: "order.paid", OrderingKey: "order-1"}
		ids = append(ids, testenv.Call(s.t, api.Events.PublishEvent, req).GetEventId())
	}
	return ids
}

// awaitAttempts waits until the webhook has n attempts on record.
func (s *subscriber) awaitAttempts(api *testenv.API, n int) {
	s.t.Helper()
	testenv.Eventually(s.t, fmt.Sprint(n, " attempts of ", s.organization), func() bool { return len(api.Attempts(s.hook)) >= n })
}

// hang has the receiver answer nothing, until the sender goes away.
func (s *subscriber) hang() {
	s.receiver.Handle(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
}

func requestIDs(requests []testenv.Request) []string {
	return column(requests, func(r testenv.Request) string { return r.ID })
}

func putScenePolicies(t *testing.T, api *testenv.API) {
	t.Helper()
	for _, policy := range scenePolicies {
		testenv.Call(t, api.Policies.PutPolicy, &redialv1.PutPolicyRequest{Policy: policy})
	}
}

// withEachRelease runs a test with the binary of each release.
func withEachRelease(t *testing.T, test func(*testing.T, testenv.Build)) {
	for _, commit := range []string{testenv.FirstReleaseCommit, testenv.ReleasedCommit} {
		t.Run(commit[:7], func(t *testing.T) {
			t.Parallel()
			test(t, testenv.AtCommit(t, commit))
		})
	}
}

func TestWorkThatTheReleaseLeftInEveryStageIsFinished(t *testing.T) {
	t.Parallel()
	withEachRelease(t, expectLeftWorkToFinish)
}

func expectLeftWorkToFinish(t *testing.T, release testenv.Build) {
	const events, slots = 6, 2
	database := testenv.EmptyDatabase(t)
	node, old := release.Serve(t, database)
	putScenePolicies(t, old)
	var (
		waiting   = newSubscriber(t, old, "waiting", &redialv1.UpdateWebhookRequest{MaxInFlight: new(int32(slots))})
		blocked   = newSubscriber(t, old, "blocked", &redialv1.UpdateWebhookRequest{Ordered: new(true)})
		snoozed   = newSubscriber(t, old, "snoozed", &redialv1.UpdateWebhookRequest{Policy: new("hourly")}, http.StatusServiceUnavailable)
		held      = newSubscriber(t, old, "behind-a-retry", &redialv1.UpdateWebhookRequest{Policy: new("hourly"), Ordered: new(true)}, http.StatusServiceUnavailable)
		replaying = newSubscriber(t, old, "replaying", &redialv1.UpdateWebhookRequest{MaxInFlight: new(int32(slots))}, http.StatusServiceUnavailable)
	)
	cancelled := newSubscriber(t, old, "cancelled", &redialv1.UpdateWebhookRequest{MaxInFlight: new(int32(slots))}, http.StatusServiceUnavailable)
	unreplayed := cancelled.publish(old, events)
	cancelled.awaitAttempts(old, events)
	cancelled.hang()
	testenv.Call(t, old.Webhooks.CreateWebhookReplay, &redialv1.CreateWebhookReplayRequest{WebhookId: cancelled.hook})
	cancelled.receiver.WaitFor(events + slots)
	stopped := testenv.Call(t, old.Webhooks.ListWebhookReplays, &redialv1.ListWebhookReplaysRequest{WebhookId: cancelled.hook}).GetReplays()[0]
	testenv.Call(t, old.Webhooks.CancelWebhookReplay, &redialv1.CancelWebhookReplayRequest{ReplayId: stopped.GetId()})
	waiting.hang()
	blocked.hang()
	published := make(map[*subscriber][]string)
	for _, s := range []*subscriber{waiting, blocked, snoozed, held, replaying} {
		published[s] = s.publish(old, events)
	}
	waiting.receiver.WaitFor(slots)
	blocked.receiver.WaitFor(1)
	snoozed.awaitAttempts(old, events)
	held.awaitAttempts(old, 1)
	replaying.awaitAttempts(old, events)
	replaying.hang()
	testenv.Call(t, old.Webhooks.CreateWebhookReplay, &redialv1.CreateWebhookReplayRequest{WebhookId: replaying.hook})
	replaying.receiver.WaitFor(events + slots)
	keyed := &redialv1.PublishEventRequest{OrganizationId: "operator", Type: "order.paid", IdempotencyKey: "before-the-upgrade"}
	keyedID := testenv.Call(t, old.Events.PublishEvent, keyed).GetEventId()
	node.Stop(syscall.SIGKILL)

	cancelled.receiver.Answer(http.StatusOK)
	seen := make(map[*subscriber]int)
	for s := range published {
		seen[s] = len(s.receiver.Requests())
		s.receiver.Answer(http.StatusOK)
	}
	env := testenv.New(t, func(c *app.Config) { c.DatabaseURL = database })
	env.Settle()
	expect(t, "retries before they are due", len(snoozed.receiver.Requests())+len(held.receiver.Requests()), events+1)
	env.Clock.Advance(2 * time.Hour)
	env.Settle()

	for s, ids := range published {
		requests := s.receiver.Requests()[seen[s]:]
		if s == blocked || s == held {
			expectSequence(t, s.organization, requestIDs(requests), ids...)
		}
		expectSet(t, s.organization, requestIDs(requests), ids...)
		for _, request := range requests {
			expect(t, "verification", request.Verify(s.secret), nil)
		}
	}
	replay := testenv.Call(t, env.Webhooks.ListWebhookReplays, &redialv1.ListWebhookReplaysRequest{WebhookId: replaying.hook}).GetReplays()[0]
	expect(t, "the replay", fmt.Sprint(replay.GetStatus(), " ", replay.GetDelivered()), fmt.Sprint("done ", events))
	expect(t, "the event of a key from before", testenv.Call(t, env.Events.PublishEvent, keyed).GetEventId(), keyedID)
	expect(t, "requests of the cancelled replay", len(cancelled.receiver.Requests()), events+slots)
	(&scene{Env: env, t: t, receiver: cancelled.receiver, hook: cancelled.hook}).expectRecovery(unreplayed...)
	expect(t, "events owed", env.Count(`SELECT count(*) FROM redial.owed`), 0)
	expect(t, "pending deliveries", env.Count(`SELECT count(*) FROM redial.deliveries WHERE status = 'pending'`), 0)
	expect(t, "lanes with a count left", env.Count(`SELECT count(*) FROM redial.lanes WHERE (in_flight, waiting, replaying, retrying, pending) <> (0, 0, 0, 0, 0)`), 0)
}

func TestAnEditThroughOneNodeHoldsAtOnceOnAnother(t *testing.T) {
	t.Parallel()
	database := testenv.Database(t)
	_, editor := testenv.Serve(t, database)
	_, publisher := testenv.Serve(t, database)
	putScenePolicies(t, editor)
	expectEditsToHold(t, "acme", editor, publisher)
}

// expectEditsToHold edits through one node and publishes through the other. Each edit
// follows deliveries, so that whatever a node remembers is out of date.
func expectEditsToHold(t *testing.T, organization string, editor, publisher *testenv.API) {
	const events = 4 // Either node may make an attempt, so one would not be enough.
	s, attempts := newSubscriber(t, editor, organization, nil), 0
	deliver := func() []string {
		ids := s.publish(publisher, events)
		attempts += events
		s.awaitAttempts(publisher, attempts)
		return ids
	}
	expectWebhooks := func(after string, want int32) {
		t.Helper()
		res := testenv.Call(t, publisher.Events.PublishEvent, &redialv1.PublishEventRequest{OrganizationId: organization, Type: "order.paid"})
		expect(t, "webhooks that get an event after "+after, res.GetDeliveryCount(), want)
		attempts += int(min(want, 1))
		s.awaitAttempts(publisher, attempts)
	}
	expectFates := func(after, want string) {
		t.Helper()
		deliver()
		expectSet(t, "deliveries after "+after, column(publisher.Deliveries(s.hook)[:events], fate), slices.Repeat([]string{want}, events)...)
	}
	deliver()

	s.receiver = testenv.NewReceiver(t)
	s.edit(editor, &redialv1.UpdateWebhookRequest{Url: &s.receiver.URL})
	ids := deliver()
	expectSet(t, "requests to the new URL", requestIDs(s.receiver.Requests()), ids...)

	secret := testenv.Call(t, editor.Webhooks.RotateWebhookSecret, &redialv1.RotateWebhookSecretRequest{WebhookId: s.hook, Overlap: durationpb.New(0)}).GetSecret()
	deliver()
	for _, request := range s.receiver.Requests()[events:] {
		expect(t, "verification with the new secret", request.Verify(secret), nil)
	}

	s.edit(editor, &redialv1.UpdateWebhookRequest{Events: []string{"invoice.*"}})
	expectWebhooks("unsubscribing", 0)
	s.edit(editor, &redialv1.UpdateWebhookRequest{Events: []string{"order.*"}})
	expectWebhooks("subscribing", 1)
	s.edit(editor, &redialv1.UpdateWebhookRequest{Filter: new("false")})
	expectWebhooks("adding a filter", 0)
	s.edit(editor, &redialv1.UpdateWebhookRequest{Filter: new("")})
	expectWebhooks("removing the filter", 1)
	s.edit(editor, &redialv1.UpdateWebhookRequest{Status: new("paused")})
	expectWebhooks("pausing", 0)
	s.edit(editor, &redialv1.UpdateWebhookRequest{Status: new("active")})
	expectWebhooks("resuming", 1)

	another := testenv.NewReceiver(t)
	anotherHook, _ := editor.CreateWebhook(organization, another.URL)
	expectWebhooks("creating one", 2)
	another.WaitFor(1)
	testenv.Call(t, editor.Webhooks.DeleteWebhook, &redialv1.DeleteWebhookRequest{WebhookId: anotherHook})
	expectWebhooks("deleting one", 1)

	s.receiver.Answer(http.StatusServiceUnavailable)
	editor.PutPolicy(organization, time.Hour)
	s.edit(editor, &redialv1.UpdateWebhookRequest{Policy: &organization})
	expectFates("choosing a policy with a retry", "publish pending after 1")
	editor.PutPolicy(organization)
	expectFates("taking the retry out of the policy", "publish failed exhausted after 1")
	editor.PutPolicy(organization, time.Hour)
	s.edit(editor, &redialv1.UpdateWebhookRequest{Policy: new("")})
	testenv.Call(t, editor.Organizations.UpdateOrganization, &redialv1.UpdateOrganizationRequest{OrganizationId: organization, Policy: &organization})
	expectFates("leaving the policy to the organization", "publish pending after 1")
	testenv.Call(t, editor.Organizations.UpdateOrganization, &redialv1.UpdateOrganizationRequest{OrganizationId: organization, Policy: new("once")})
	expectFates("changing the organization's policy", "publish failed exhausted after 1")
}

func TestTheReleasedCommandLineWorksWithTheUpgradedServer(t *testing.T) {
	t.Parallel()
	withEachRelease(t, expectCommandLineToWork)
}

func expectCommandLineToWork(t *testing.T, cli testenv.Build) {
	env := testenv.New(t)
	redial := func(command string, mentions ...string) {
		t.Helper()
		cmd := cli.Command([]string{"REDIAL_URL=" + env.URL, "REDIAL_API_KEY=" + testenv.AdminKey}, strings.Fields(command)...)
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("redial %s: %v\n%s", command, err, output)
		}
		expectMention(t, string(output), mentions...)
	}
	receiver := testenv.NewReceiver(t, http.StatusServiceUnavailable, http.StatusOK)
	env.PutPolicy("once")

	redial("organizations create acme --owner ops@acme.example", "acme")
	redial("webhooks create "+receiver.URL+" --org acme --policy once", "whsec_")
	hook := testenv.Call(t, env.Webhooks.ListWebhooks, &redialv1.ListWebhooksRequest{OrganizationId: "acme"}).GetWebhooks()[0].GetId()
	redial(`publish invoice.paid {"invoice":317} --org acme`, "evt_")
	env.Settle()
	failed := env.Deliveries(hook)[0]
	redial("webhooks list --json", hook, "degraded")
	redial("events get "+failed.GetEventId(), "317", hook)
	redial("deliveries "+hook, failed.GetId(), "failed")
	redial("attempts "+hook, "503")
	redial("replay " + hook + " --yes")
	redial("replays list "+hook, "done")
	redial("resend "+failed.GetId(), "200")
	expectSet(t, "requests", requestIDs(receiver.Requests()), slices.Repeat([]string{failed.GetEventId()}, 3)...)

	redial("webhooks test "+hook, "200")
	redial("webhooks update "+hook+" --description billing", "billing")
	redial("webhooks rotate-secret "+hook, "whsec_")
	redial("webhooks pause "+hook, "paused")
	redial("webhooks resume "+hook, "active")
	redial("policies get standard", "standard")
	redial("portal acme", env.URL)
	redial("status")
	redial("webhooks delete " + hook + " --yes")
}
