package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
	"github.com/redial-webhooks/redial/internal/webhook"
)

func TestEveryKindKeepsTheSameRules(t *testing.T) {
	t.Parallel()
	kinds := map[string]func(*testing.T, *gate) *farEnd{
		"http": httpEnd, "oauth2 and mtls": enterpriseEnd, "pull": pullEnd, "sqs": sqsEnd, "kafka": kafkaEnd,
	}
	scenarios := map[string]func(*trial){
		"order":     (*trial).keepsOrder,
		"retry":     (*trial).retries,
		"pause":     (*trial).pauses,
		"recover":   (*trial).recovers,
		"kill -9":   (*trial).survivesAKill,
		"guard":     (*trial).obeysTheGuard,
		"secrets":   (*trial).keepsSecrets,
		"transform": (*trial).transforms,
	}
	for kind, start := range kinds {
		for scenario, run := range scenarios {
			t.Run(kind+"/"+scenario, func(t *testing.T) {
				t.Parallel()
				g := newGate()
				run(&trial{t: t, gate: g, farEnd: start(t, g)})
			})
		}
	}
}

// A trial is one scenario with one kind of webhook.
type trial struct {
	*farEnd
	t            *testing.T
	gate         *gate
	api          *testenv.API
	hook, secret string
}

// newScene creates the webhook on a node in the test's process.
func (tr *trial) newScene(policy string) *scene {
	s := &scene{Env: testenv.New(tr.t), t: tr.t}
	s.Clock.Set(opening)
	s.putPolicy(scenePolicies[policy])
	tr.create(s.API, policy)
	s.hook = tr.hook
	return s
}

// serve creates the webhook on a node of the real binary. Its retries come quickly.
func (tr *trial) serve(database string, variables ...string) *testenv.Process {
	node, api := testenv.Serve(tr.t, database, variables...)
	api.PutPolicy("quick", 10*time.Millisecond, time.Second, time.Second, 5*time.Second, 5*time.Second, 20*time.Second, 20*time.Second)
	tr.create(api, "quick")
	return node
}

func (tr *trial) create(api *testenv.API, policy string) {
	api.CreateOrganization("acme")
	tr.hook, tr.secret = api.CreateWebhook("acme", "", testenv.WithPolicy(policy), func(r *redialv1.CreateWebhookRequest) { proto.Merge(r, tr.settings) })
	tr.use(api)
}

// use has the test, and any consumer, call this node from now on.
func (tr *trial) use(api *testenv.API) {
	tr.api = api
	if tr.consume != nil {
		tr.consume(api, tr.hook)
	}
}

func (tr *trial) publish(orderingKey string) string {
	tr.t.Helper()
	event := &redialv1.PublishEventRequest{OrganizationId: "acme", Type: "order.paid", Data: trialData, OrderingKey: orderingKey}
	return testenv.Call(tr.t, tr.api.Events.PublishEvent, event).GetEventId()
}

const trialData = `{"total": 1.10, "note": "<` + payloadMarker + `> ✓\u0000"}`

// await waits until the webhook's deliveries are these, in the words of [fate].
func (tr *trial) await(fates ...string) {
	tr.t.Helper()
	slices.Sort(fates)
	testenv.Eventually(tr.t, fmt.Sprintf("the deliveries %q", fates), func() bool {
		return slices.Equal(slices.Sorted(slices.Values(column(tr.api.Deliveries(tr.hook), fate))), fates)
	})
}

func (tr *trial) awaitAllDelivered() {
	tr.t.Helper()
	testenv.Eventually(tr.t, "every delivery to succeed", func() bool {
		return !slices.ContainsFunc(tr.api.Deliveries(tr.hook), func(d *redialv1.Delivery) bool { return d.GetStatus() != "delivered" })
	})
}

// arrivals returns the ids of all that the far end has taken, and checks each message.
func (tr *trial) arrivals() []string {
	tr.t.Helper()
	return column(tr.taken(), func(r testenv.Request) string {
		expect(tr.t, "the signature", r.Verify(tr.secret), nil)
		expectMention(tr.t, string(r.Body), `"data":`+trialData)
		return r.ID
	})
}

func (tr *trial) keepsOrder() {
	s := tr.newScene("hourly")
	s.update(&redialv1.UpdateWebhookRequest{Ordered: new(true)})
	tr.gate.refuse()
	published := make(map[string][]string)
	for _, key := range slices.Repeat([]string{"order-1", "order 2 ✓"}, 4) {
		published[key] = append(published[key], tr.publish(key))
	}
	tr.await(append(slices.Repeat([]string{"publish pending after 0"}, 6), "publish pending after 1", "publish pending after 1")...)

	tr.gate.open()
	tr.publish("") // It has no key, so it overtakes them all.
	tr.await(append(slices.Repeat([]string{"publish pending after 0"}, 6), "publish pending after 1", "publish pending after 1", "publish delivered after 1")...)
	s.advance(time.Hour)
	tr.awaitAllDelivered()

	arrivals := tr.arrivals()
	for key, want := range published {
		got := slices.DeleteFunc(slices.Clone(arrivals), func(id string) bool { return !slices.Contains(want, id) })
		expect(tr.t, "the events of "+key, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func (tr *trial) retries() {
	s := tr.newScene("hourly")
	notifying := proto.CloneOf(scenePolicies["hourly"])
	notifying.NotifyDegraded = true
	s.putPolicy(notifying)
	tr.gate.refuse()
	event := tr.publish("")
	tr.await("publish pending after 1")

	attempt := s.Attempts(tr.hook)[0]
	expect(tr.t, "the reason", attempt.GetFailureReason(), tr.failure)
	expect(tr.t, "the attempt's address", attempt.GetUrl(), webhook.AddressOf(s.Webhook(tr.hook)))
	expect(tr.t, "the wait for the retry", s.wait(), time.Hour)
	s.expectStatus("degraded")
	expectMention(tr.t, fmt.Sprint(column(s.SettleMail(), func(m testenv.Message) string { return m.Subject })), "webhook to "+tr.name)

	tr.gate.open()
	s.advance(time.Hour)
	tr.await("publish delivered after 2")
	s.expectStatus("active")
	expectSet(tr.t, "arrivals", tr.arrivals(), event)
}

func (tr *trial) transforms() {
	s := tr.newScene("hourly")
	s.update(&redialv1.UpdateWebhookRequest{Transform: new(`[data.sum]`)})
	event := tr.publish("")
	tr.await("publish failed rejected after 1")
	expect(tr.t, "the reason", s.Attempts(tr.hook)[0].GetFailureReason(), "transform")

	s.update(&redialv1.UpdateWebhookRequest{Transform: new(`[id, data.total]`)})
	s.startReplay(&redialv1.CreateWebhookReplayRequest{})
	tr.await("publish failed rejected after 1", "replay delivered after 1")
	expectSet(tr.t, "bodies", column(tr.taken(), func(r testenv.Request) string {
		expect(tr.t, "the signature", r.Verify(tr.secret), nil)
		return string(r.Body)
	}), `["`+event+`",1.1]`)
}

func (tr *trial) pauses() {
	s := tr.newScene("hourly")
	tr.gate.refuse()
	queued := tr.publish("")
	tr.await("publish pending after 1")

	s.pause()
	tr.gate.open()
	tr.publish("")
	s.advance(time.Hour)
	s.expectDeliveries("publish pending after 1")
	expectSet(tr.t, "arrivals during the pause", tr.arrivals())

	s.resume()
	tr.await("publish delivered after 2")
	expectSet(tr.t, "arrivals", tr.arrivals(), queued)
}

func (tr *trial) recovers() {
	s := tr.newScene("once")
	delivered := tr.publish("order-1")
	tr.await("publish delivered after 1")
	first := s.latest().GetId()
	tr.gate.refuse()
	failed := tr.publish("order-1")
	tr.await("publish delivered after 1", "publish failed exhausted after 1")
	s.pause()
	missed := tr.publish("order-1")

	tr.gate.open()
	s.advance(time.Minute)
	testenv.Call(tr.t, s.Webhooks.RecoverWebhook, &redialv1.RecoverWebhookRequest{WebhookId: tr.hook})
	recovered := []string{"publish delivered after 1", "publish failed exhausted after 1", "replay delivered after 1", "replay delivered after 1"}
	tr.await(recovered...)
	expectSet(tr.t, "arrivals", tr.arrivals(), delivered, failed, missed)

	s.resend(first)
	tr.await(append(recovered, "resend delivered after 1")...)
	expectSet(tr.t, "arrivals after a resend", tr.arrivals(), delivered, failed, missed, delivered)
}

func (tr *trial) survivesAKill() {
	database := testenv.Database(tr.t)
	node := tr.serve(database)
	tr.gate.stall()
	var published []string
	for range 8 {
		published = append(published, tr.publish(""))
	}
	testenv.Eventually(tr.t, "a message to be in flight", func() bool { return tr.gate.knocks.Load() > 0 })

	node.Stop(syscall.SIGKILL)
	tr.gate.open()
	_, api := testenv.Serve(tr.t, database)
	tr.use(api)

	tr.awaitAllDelivered()
	expectSet(tr.t, "the events that arrived", slices.Compact(slices.Sorted(slices.Values(tr.arrivals()))), published...)
}

func (tr *trial) obeysTheGuard() {
	s := tr.newScene("once")
	s.Config.AllowNetworks = nil
	s.restart()
	tr.use(s.API)
	event := tr.publish("")
	if tr.consume != nil { // Redial connects to nothing, so the guard has nothing to stop.
		tr.await("publish delivered after 1")
		expectSet(tr.t, "arrivals", tr.arrivals(), event)
		return
	}

	tr.await("publish failed exhausted after 1")
	expect(tr.t, "the reason", s.Attempts(tr.hook)[0].GetFailureReason(), "blocked_address")
	expectMention(tr.t, s.sendTest().GetError(), "REDIAL_ALLOW_NETWORKS")
	expect(tr.t, "messages that reached the far end", tr.gate.knocks.Load(), 0)

	s.update(&redialv1.UpdateWebhookRequest{Description: new("It can still be edited.")})
	another := proto.CloneOf(tr.settings)
	another.OrganizationId, another.Events = "acme", []string{"*"}
	expectMention(tr.t, testenv.Refused(tr.t, connect.CodeInvalidArgument, s.Webhooks.CreateWebhook, another).Error(), "blocked address")
}

func (tr *trial) keepsSecrets() {
	database, collector := testenv.Database(tr.t), testenv.NewCollector(tr.t)
	node := tr.serve(database, "REDIAL_LOG_LEVEL=debug", "REDIAL_METRICS_LISTEN=127.0.0.1:0", "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL)
	tr.gate.refuse()
	tr.publish("")
	testenv.Eventually(tr.t, "an attempt to fail", func() bool { return len(tr.api.Attempts(tr.hook)) > 0 })
	tr.gate.open()
	tr.awaitAllDelivered()

	answers := fmt.Sprint(tr.api.Webhook(tr.hook), tr.api.Attempts(tr.hook))
	_, metrics := readPage(tr.t, node.WaitForOutput(`"exporting metrics" url=(\S+)`)[1])
	node.Stop(syscall.SIGTERM)
	traces, dump := fmt.Sprint(collector.Batches()), testenv.Dump(tr.t, database)
	expectMention(tr.t, metrics, `failure_reason="`+tr.failure+`"`)
	expectMention(tr.t, dump, tr.hook)

	secrets := append([]string{strings.TrimPrefix(tr.secret, "whsec_")}, tr.secrets...)
	expectNoMarkers(tr.t, "the dump", dump, secrets)
	for place, text := range map[string]string{"the log": node.Output.String(), "a trace": traces, "a metric": metrics, "an answer": answers} {
		expectNoMarkers(tr.t, place, text, append(secrets, payloadMarker))
	}
}
