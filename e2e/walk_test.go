package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

var modelSeeds = flag.Uint64("model.seeds", 3, "how many seeds the model test tries")

func TestTheServerAgreesWithAModelOfTheRules(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	for seed := range *modelSeeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			w := newWalk(t, seed)
			var steps []string
			for range 150 {
				steps = append(steps, w.step())
				w.compare()
				if t.Failed() {
					t.Fatalf("the steps so far:\n%s", strings.Join(steps, "\n"))
				}
			}
			w.mendAndRecover()
			isWarning := func(m testenv.Message) bool { return strings.Contains(m.Subject, "expiring") }
			expect(t, "mails but warnings", len(slices.DeleteFunc(w.SettleMail(), isWarning)), w.model.rulePauses)
		})
	}
}

// A walk takes random steps on a server and a [model] alike.
type walk struct {
	*scene
	model  *model
	random *rand.Rand

	mu       sync.Mutex
	answer   int            // The receiver's.
	requests []walkRequest  // Those that compare has not yet seen.
	accepted map[string]int // By event, how often the receiver has answered 200 to a delivery that was no resend.
}

type walkRequest struct{ eventID, trigger string }

// receive answers a request. A retry and a replay of one event look alike, and either may
// come first, so receive asks the database which delivery holds the webhook's only slot.
func (w *walk) receive(res http.ResponseWriter, req *http.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer res.WriteHeader(w.answer)
	if req.Header.Get("Webhook-Test") != "" {
		return
	}
	r := walkRequest{eventID: req.Header.Get("Webhook-Id")}
	const admitted = `SELECT trigger FROM redial.deliveries WHERE event_id = $1 AND stage = 'admitted'`
	expect(w.t, "finding the delivery of "+r.eventID, w.Node.DB.General.QueryRow(req.Context(), admitted, eventKey(r.eventID)).Scan(&r.trigger), nil)
	w.requests = append(w.requests, r)
	if w.answer == http.StatusOK && r.trigger != "resend" {
		w.accepted[r.eventID]++
	}
}

func (w *walk) setAnswer(status int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.answer = status
}

func newWalk(t *testing.T, seed uint64) *walk {
	s := newScene(t, "")
	for _, policy := range modelPolicies {
		s.putPolicy(policy)
	}
	m := &model{
		now: opening, lastSuccess: opening, status: "active", subscription: "*",
		policy: modelPolicies[seed%2], replaysByDate: make(map[string]int),
	}
	// One at a time, so that results are recorded in the order in which requests arrive.
	s.update(&redialv1.UpdateWebhookRequest{MaxInFlight: new(int32(1)), Policy: new(m.policy.GetName())})
	s.updateOrganization(&redialv1.UpdateOrganizationRequest{DailyReplayQuota: new(int32(modelQuota)), OwedRetention: durationpb.New(modelOwedRetention)})
	w := &walk{scene: s, model: m, random: rand.New(rand.NewPCG(seed, 0)), answer: http.StatusOK, accepted: make(map[string]int)}
	s.receiver.Handle(w.receive)
	return w
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// step takes a step, and says which. The commoner ones are listed more often.
func (w *walk) step() string {
	return oneOf(w.random,
		w.publishSome, w.publishSome, w.publishSome, w.publishSome,
		w.jump, w.jump, w.jump, w.jump,
		w.changeAnswer, w.changeAnswer,
		w.writeStatus, w.writeStatus,
		w.replayWindow, w.recover, w.recover,
		w.resendOne, w.edit, w.test,
	)()
}

func (w *walk) publishSome() string {
	event := &redialv1.PublishEventRequest{OrganizationId: "acme", Type: oneOf(w.random, "order.paid", "user.created")}
	batch := &redialv1.PublishEventsRequest{Events: slices.Repeat([]*redialv1.PublishEventRequest{event}, 1+w.random.IntN(3))}
	ids := column(testenv.Call(w.t, w.Events.PublishEvents, batch).GetResults(), (*redialv1.PublishEventResponse).GetEventId)
	for _, id := range ids {
		w.model.publish(id, event.GetType())
	}
	return fmt.Sprint("publish ", event.GetType(), ids)
}

func (w *walk) jump() string {
	w.model.now = w.model.now.Add(oneOf(w.random, time.Minute, time.Minute, time.Hour, time.Hour, time.Hour, 5*time.Hour, oneDay, oneDay, modelRetention))
	w.Clock.Set(w.model.now)
	return "jump to " + w.model.now.Format(time.DateTime)
}

func (w *walk) changeAnswer() string {
	w.setAnswer(oneOf(w.random, http.StatusOK, http.StatusBadRequest, http.StatusServiceUnavailable, http.StatusServiceUnavailable))
	return fmt.Sprint("answer ", w.answer)
}

func (w *walk) writeStatus() string {
	status := oneOf(w.random, "active", "active", "active", "active", "paused")
	w.SetStatus(w.hook, status)
	if status == "active" {
		w.model.resume()
	} else {
		w.model.pause()
	}
	return "write " + status
}

func (w *walk) replayWindow() string {
	since, includeMissed := w.model.now.Add(-oneOf(w.random, time.Hour, oneDay, 9*oneDay)), oneOf(w.random, false, true)
	req := &redialv1.CreateWebhookReplayRequest{WebhookId: w.hook, Since: timestamppb.New(since), IncludeMissed: includeMissed}
	if w.model.replay(since, includeMissed) {
		w.startReplay(req)
	} else {
		testenv.Refused(w.t, connect.CodeResourceExhausted, w.Webhooks.CreateWebhookReplay, req)
	}
	return fmt.Sprint("replay since ", since.Format(time.DateTime), ", with missed events: ", includeMissed)
}

// recover also checks that a working receiver then has each owed event exactly once.
func (w *walk) recover() string {
	owed := w.model.owedEvents()
	if !w.model.recover() {
		testenv.Refused(w.t, connect.CodeResourceExhausted, w.Webhooks.RecoverWebhook, &redialv1.RecoverWebhookRequest{WebhookId: w.hook})
		return "recover with no quota"
	}
	expect(w.t, "the recovery's count", int(w.startRecovery().GetCount()), len(owed))
	if w.answer == http.StatusOK && len(owed) > 0 {
		w.compare()
		w.mu.Lock()
		defer w.mu.Unlock()
		for _, e := range owed {
			expect(w.t, "acceptances of "+e.id, w.accepted[e.id], 1)
		}
		w.expectAllArrived(len(owed))
	}
	return fmt.Sprint("recover ", len(owed), " events")
}

// mendAndRecover ends a walk on a new day, which has a new quota, with nothing owed.
func (w *walk) mendAndRecover() {
	w.model.now = w.model.now.Add(oneDay)
	w.Clock.Set(w.model.now)
	w.compare()
	w.setAnswer(http.StatusOK)
	w.recover()
	w.compare()
	expect(w.t, "events owed at the end", w.owed().GetCount(), 0)
}

func (w *walk) resendOne() string {
	listed := w.model.listed()
	if len(listed) == 0 {
		return "find nothing to resend"
	}
	event := oneOf(w.random, listed...).event
	deliveries := testenv.Call(w.t, w.Events.GetEvent, &redialv1.GetEventRequest{EventId: event.id}).GetDeliveries()
	req := &redialv1.ResendWebhookDeliveryRequest{DeliveryId: oneOf(w.random, deliveries...).GetId()}
	if w.model.status == "paused" {
		testenv.Refused(w.t, connect.CodeFailedPrecondition, w.Webhooks.ResendWebhookDelivery, req)
	} else {
		testenv.Call(w.t, w.Webhooks.ResendWebhookDelivery, req)
		w.model.queue(event, "resend")
	}
	return "resend " + event.id
}

func (w *walk) edit() string {
	req := new(redialv1.UpdateWebhookRequest)
	switch w.random.IntN(3) {
	case 0:
		req.Url = new(w.receiver.URL + oneOf(w.random, "", "/v2"))
		if req.GetUrl() != w.Webhook(w.hook).GetUrl() {
			w.model.mend()
		}
	case 1:
		w.model.subscription = oneOf(w.random, "*", "order.*")
		req.Events = []string{w.model.subscription}
	default:
		w.model.policy = oneOf(w.random, modelPolicies...)
		req.Policy = new(w.model.policy.GetName())
	}
	w.update(req)
	return fmt.Sprint("edit ", req)
}

func (w *walk) test() string {
	w.arrivals()
	expectSet(w.t, "the test's request", []string{w.sendTest().GetEventId()}, w.arrivals()...)
	if w.answer == http.StatusOK {
		w.model.succeed()
	}
	return "test"
}

// compare lets the server and the model do what is due, and checks that they agree.
func (w *walk) compare() {
	m := w.model
	w.Settle()
	w.Sweep()
	m.review()
	w.mu.Lock()
	requests := w.requests
	w.requests = nil
	w.mu.Unlock()
	for _, r := range requests {
		sendable := m.sendable()
		i := slices.IndexFunc(sendable, func(d *modelDelivery) bool { return d.event.id == r.eventID && d.trigger == r.trigger })
		if i < 0 {
			w.t.Errorf("%v was sent, but what is due is %v", r, sendable)
			return
		}
		m.attempt(sendable[i], w.answer)
	}

	expectSet(w.t, "due but not sent", column(m.sendable(), (*modelDelivery).String))
	expect(w.t, "events owed", int(w.owed().GetCount()), len(m.owedEvents()))
	w.expectStatus(m.status)
	expectSet(w.t, "deliveries", column(w.Deliveries(w.hook), func(d *redialv1.Delivery) string {
		return describeDelivery(d.GetEventId(), fate(d), d.GetNextAttemptAt().AsTime())
	}), column(m.listed(), (*modelDelivery).String)...)
}
