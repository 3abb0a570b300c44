package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/testenv"
	"github.com/redial-webhooks/redial/internal/webhook"
)

const (
	oneDay = 24 * time.Hour
	// instant is the least time that Redial can tell apart.
	instant = time.Microsecond
)

// acme is the number by which the large tables name a scene's organization, in SQL.
const acme = `(SELECT position FROM redial.organizations WHERE id = 'acme')`

// eventKey returns an event's id as the large tables store it.
func eventKey(id string) store.ID { return store.IDOf(webhook.EventID, id) }

// opening is where a scene's clock stands at first.
var opening = time.Date(2031, time.March, 3, 9, 0, 0, 0, time.UTC)

// scenePolicies have no jitter and no pause rule, and let a receiver take its time.
var scenePolicies = map[string]*redialv1.Policy{
	"once": {Name: "once", NoRetries: true, ResponseTimeout: durationpb.New(time.Minute)},
	"hourly": {
		Name:            "hourly",
		RetryDelays:     slices.Repeat([]*durationpb.Duration{durationpb.New(time.Hour)}, 2),
		ResponseTimeout: durationpb.New(time.Minute),
	},
}

// A scene is the organization acme with one webhook and its receiver, on a clock that
// moves only when told. Methods that cause work wait for it, unless they say otherwise.
type scene struct {
	*testenv.Env
	t            *testing.T
	receiver     *testenv.Receiver
	hook, secret string
	seen         int // The requests that arrivals has returned.
}

// newScene takes a built-in policy or one of [scenePolicies], and the receiver's answers.
func newScene(t *testing.T, policy string, statuses ...int) *scene {
	t.Helper()
	env := testenv.New(t)
	env.Clock.Set(opening)
	env.CreateOrganization("acme")
	return (&scene{Env: env, t: t}).another("acme", policy, statuses...)
}

// another returns a scene for one more webhook on the same server.
func (s *scene) another(organizationID, policy string, statuses ...int) *scene {
	s.t.Helper()
	if custom, ok := scenePolicies[policy]; ok {
		s.putPolicy(custom)
	}
	other := &scene{Env: s.Env, t: s.t, receiver: testenv.NewReceiver(s.t, statuses...)}
	other.hook, other.secret = s.CreateWebhook(organizationID, other.receiver.URL, testenv.WithPolicy(policy))
	return other
}

// restart replaces the node with one that starts from the scene's Config as it is now.
func (s *scene) restart() {
	s.t.Helper()
	s.Node.Stop()
	s.Node = s.AddNode()
	s.API = s.Node.API
}

func (s *scene) putPolicy(policy *redialv1.Policy) *redialv1.Policy {
	s.t.Helper()
	return testenv.Call(s.t, s.Policies.PutPolicy, &redialv1.PutPolicyRequest{Policy: policy}).GetPolicy()
}

// usePolicy stores a policy and gives it to the webhook.
func (s *scene) usePolicy(policy *redialv1.Policy) {
	s.t.Helper()
	s.update(&redialv1.UpdateWebhookRequest{Policy: new(s.putPolicy(policy).GetName())})
}

func (s *scene) update(req *redialv1.UpdateWebhookRequest) *redialv1.Webhook {
	s.t.Helper()
	req.WebhookId = s.hook
	return testenv.Call(s.t, s.Webhooks.UpdateWebhook, req).GetWebhook()
}

func (s *scene) updateOrganization(req *redialv1.UpdateOrganizationRequest) *redialv1.Organization {
	s.t.Helper()
	req.OrganizationId = "acme"
	return testenv.Call(s.t, s.Organizations.UpdateOrganization, req).GetOrganization()
}

func (s *scene) pause() { s.SetStatus(s.hook, "paused") }

func (s *scene) resume() {
	s.t.Helper()
	s.SetStatus(s.hook, "active")
	s.Settle()
}

func (s *scene) advance(d time.Duration) {
	s.t.Helper()
	s.advanceTo(s.Clock.Now().Add(d))
}

func (s *scene) advanceTo(t time.Time) {
	s.t.Helper()
	s.Clock.Set(t)
	s.Settle()
}

// publish publishes an event, and returns its id.
func (s *scene) publish() string {
	s.t.Helper()
	return s.publishMany(1)[0]
}

func (s *scene) publishMany(n int) []string {
	s.t.Helper()
	defer s.Settle()
	return s.enqueue(n)
}

// enqueue publishes events without waiting for their attempts.
func (s *scene) enqueue(n int) (ids []string) {
	s.t.Helper()
	event := &redialv1.PublishEventRequest{OrganizationId: "acme", Type: "order.paid", Data: `{"order": 42}`}
	for batch := range slices.Chunk(slices.Repeat([]*redialv1.PublishEventRequest{event}, n), 1000) {
		res := testenv.Call(s.t, s.Events.PublishEvents, &redialv1.PublishEventsRequest{Events: batch})
		ids = append(ids, column(res.GetResults(), (*redialv1.PublishEventResponse).GetEventId)...)
	}
	return ids
}

// latest returns the webhook's newest delivery.
func (s *scene) latest() *redialv1.Delivery {
	s.t.Helper()
	deliveries := s.Deliveries(s.hook)
	if len(deliveries) == 0 {
		s.t.Fatal("the webhook has no delivery")
	}
	return deliveries[0]
}

// wait returns how long the newest delivery has yet to wait for its retry.
func (s *scene) wait() time.Duration {
	s.t.Helper()
	d := s.latest()
	if d.GetStatus() != "pending" {
		s.t.Fatalf("got delivery %v, want one that waits for a retry", d)
	}
	return d.GetNextAttemptAt().AsTime().Sub(s.Clock.Now())
}

// runOutRetries moves the clock from retry to retry until the newest delivery ends.
func (s *scene) runOutRetries() {
	s.t.Helper()
	for s.latest().GetStatus() == "pending" {
		s.advance(s.wait())
	}
}

// startReplay asks for a replay without waiting for it.
func (s *scene) startReplay(req *redialv1.CreateWebhookReplayRequest) {
	s.t.Helper()
	req.WebhookId = s.hook
	testenv.Call(s.t, s.Webhooks.CreateWebhookReplay, req)
}

// replay runs a replay, and returns the ids of the events that it sent.
func (s *scene) replay(req *redialv1.CreateWebhookReplayRequest) []string {
	s.t.Helper()
	s.arrivals()
	s.startReplay(req)
	s.Settle()
	return s.arrivals()
}

// replays returns the webhook's replays, newest first.
func (s *scene) replays() []*redialv1.Replay {
	s.t.Helper()
	return testenv.Call(s.t, s.Webhooks.ListWebhookReplays, &redialv1.ListWebhookReplaysRequest{WebhookId: s.hook}).GetReplays()
}

func (s *scene) preview(req *redialv1.PreviewWebhookReplayRequest) *redialv1.PreviewWebhookReplayResponse {
	s.t.Helper()
	req.WebhookId = s.hook
	return testenv.Call(s.t, s.Webhooks.PreviewWebhookReplay, req)
}

func (s *scene) resend(deliveryID string) *redialv1.Delivery {
	s.t.Helper()
	defer s.Settle()
	return testenv.Call(s.t, s.Webhooks.ResendWebhookDelivery, &redialv1.ResendWebhookDeliveryRequest{DeliveryId: deliveryID}).GetDelivery()
}

func (s *scene) sendTest() *redialv1.Attempt {
	s.t.Helper()
	return testenv.Call(s.t, s.Webhooks.TestWebhook, &redialv1.TestWebhookRequest{WebhookId: s.hook}).GetAttempt()
}

// arrivals returns the webhook-id of each request since the last call, in order.
func (s *scene) arrivals() []string {
	fresh := s.receiver.Requests()[s.seen:]
	s.seen += len(fresh)
	return column(fresh, func(r testenv.Request) string { return r.ID })
}

func (s *scene) lastRequest() testenv.Request {
	s.t.Helper()
	requests := s.receiver.Requests()
	if len(requests) == 0 {
		s.t.Fatal("the receiver has had no request")
	}
	return requests[len(requests)-1]
}

// stall has the receiver keep requests waiting until release gives it their status.
func (s *scene) stall() (release func(status int)) {
	var answer int
	released := make(chan struct{})
	s.receiver.Handle(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-released:
			w.WriteHeader(answer)
		case <-r.Context().Done():
		case <-s.t.Context().Done():
		}
	})
	return func(status int) {
		answer = status
		close(released)
	}
}

// awaitArrivals waits until there are n requests that arrivals has not returned.
func (s *scene) awaitArrivals(n int) []string {
	s.t.Helper()
	s.receiver.WaitFor(s.seen + n)
	return s.arrivals()
}

// arrivalsWithin is awaitArrivals with a limit, which [testenv.Within] counts in heartbeats.
func (s *scene) arrivalsWithin(limit time.Duration, n int) []string {
	s.t.Helper()
	s.Within(limit, fmt.Sprint(n, " requests to arrive"), func() bool { return len(s.receiver.Requests()) >= s.seen+n })
	return s.arrivals()
}

func (s *scene) expectStatus(want string) {
	s.t.Helper()
	expect(s.t, "the webhook's status", s.Webhook(s.hook).GetStatus(), want)
}

// expectDeliveries compares all of the webhook's deliveries, in the words of [fate].
func (s *scene) expectDeliveries(want ...string) {
	s.t.Helper()
	expectSet(s.t, "deliveries", column(s.Deliveries(s.hook), fate), want...)
}

// fate sums a delivery up, as in "publish failed exhausted after 8".
func fate(d *redialv1.Delivery) string {
	return fmt.Sprint(strings.TrimSpace(d.GetTrigger()+" "+d.GetStatus()+" "+d.GetEndReason()), " after ", d.GetAttemptCount())
}

// together makes n calls at once, and returns their errors.
func together(n int, call func(i int) error) []error {
	errs := make([]error, n)
	start := make(chan struct{})
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() {
			<-start
			errs[i] = call(i)
		})
	}
	close(start)
	wg.Wait()
	return errs
}
