package e2e

import (
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"connectrpc.com/connect"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/app"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// pullLease is the lease that [testenv.API.Pull] asks for.
const pullLease = 10 * time.Minute

// newPullScene is a scene with the policy hourly, whose webhook is pulled from and has no receiver.
func newPullScene(t *testing.T, options ...func(*app.Config)) *scene {
	t.Helper()
	s := &scene{Env: testenv.New(t, append(options, func(c *app.Config) { c.MetricsListen = "127.0.0.1:0" })...), t: t}
	s.Clock.Set(opening)
	s.CreateOrganization("acme")
	s.hook, s.secret = s.CreatePullWebhook("acme", testenv.WithPolicy(s.putPolicy(scenePolicies["hourly"]).GetName()))
	return s
}

// expectPull pulls all that there is, which must be the given events.
func (s *scene) expectPull(what string, events ...string) []*redialv1.PulledMessage {
	s.t.Helper()
	messages := s.Pull(s.hook, 1000)
	expectSet(s.t, what, column(messages, (*redialv1.PulledMessage).GetEventId), events...)
	if s.t.Failed() {
		s.t.FailNow()
	}
	return messages
}

func TestAPulledMessageIsSignedAndItsAckIsASuccessfulAttempt(t *testing.T) {
	t.Parallel()
	s := newPullScene(t)
	s.update(&redialv1.UpdateWebhookRequest{Signatures: []*redialv1.Signature{{Scheme: "github"}}})
	event := s.Publish("acme", "order.paid", `{"total": 1.10, "note":"<é>"}`)

	message := s.expectPull("pulled", event)[0]
	expect(t, "body", message.GetBody(), `{"type":"order.paid","timestamp":"2031-03-03T09:00:00.000000Z","data":{"total": 1.10, "note":"<é>"}}`)
	expect(t, "delivery", message.GetDeliveryId(), s.latest().GetId())
	header := http.Header{}
	for name, value := range message.GetHeaders() {
		header.Set(name, value)
	}
	verifier, err := standardwebhooks.NewWebhook(s.secret)
	expect(t, "reading the secret", err, nil)
	expect(t, "verifying", verifier.Verify([]byte(message.GetBody()), header), nil)
	expectMention(t, header.Get("X-Hub-Signature-256"), "sha256=")
	s.expectPull("pulled while it is leased")

	s.Clock.Advance(3 * time.Second)
	expectSet(t, "stale", s.Ack(s.hook, message, message))
	expectSet(t, "stale on a repeat", s.Fail(s.hook, "too late", message), message.GetAckId())
	s.advance(pullLease)
	s.expectDeliveries("publish delivered after 1")
	attempt := s.Attempts(s.hook)[0]
	expect(t, "the attempt", fmt.Sprint(attempt.GetStatus(), " ", attempt.GetResponseDurationMs(), " ", attempt.GetAttemptedAt().AsTime()), fmt.Sprint("delivered 3000 ", opening))
}

func TestAFailureAndAnEndedLeaseAreRetriedByThePolicy(t *testing.T) {
	t.Parallel()
	s := newPullScene(t)
	event := s.publish()

	s.Fail(s.hook, "out of stock "+strings.Repeat("é", 2000), s.expectPull("the first attempt", event)...)
	s.expectStatus("degraded")
	s.advance(time.Hour - instant)
	s.expectPull("before the retry is due")
	s.advance(instant)

	abandoned := s.expectPull("the second attempt", event)[0]
	s.advance(pullLease - instant)
	expect(t, "attempts while the lease runs", len(s.Attempts(s.hook)), 1)
	s.Clock.Advance(instant)
	expectSet(t, "stale once the time is up", s.Ack(s.hook, abandoned), abandoned.GetAckId())
	s.Settle()
	s.advance(time.Hour)

	last := s.expectPull("the third attempt", event)
	expectSet(t, "stale under a later lease", s.Ack(s.hook, abandoned), abandoned.GetAckId())
	s.Fail(s.hook, "", last...)
	s.expectDeliveries("publish failed exhausted after 3")
	attempts := s.Attempts(s.hook)
	expect(t, "reasons", fmt.Sprint(column(attempts, (*redialv1.Attempt).GetFailureReason)), "[consumer lease_expired consumer]")
	expectMention(t, attempts[0].GetError(), "gave no cause")
	expectMention(t, attempts[1].GetError(), "within its lease of 10m0s")
	expect(t, "the consumer's error", attempts[2].GetError(), "out of stock "+strings.Repeat("é", 505))

	s.startReplay(&redialv1.CreateWebhookReplayRequest{})
	s.Settle()
	s.Ack(s.hook, s.expectPull("the replay", event)...)
	expect(t, "the replay's status", s.replays()[0].GetStatus(), "done")
	s.expectStatus("active")
}

func TestConsumersOnTwoNodesNeverShareADelivery(t *testing.T) {
	t.Parallel()
	s := newPullScene(t)
	s.update(&redialv1.UpdateWebhookRequest{MaxInFlight: new(int32(300))})
	nodes, events := []*testenv.API{s.API, s.AddNode().API}, s.enqueue(400)

	var mu sync.Mutex
	var leased []*redialv1.PulledMessage
	for _, err := range together(40, func(i int) error {
		res, err := nodes[i%2].Webhooks.PullDeliveries(t.Context(), &redialv1.PullDeliveriesRequest{WebhookId: s.hook})
		mu.Lock()
		defer mu.Unlock()
		leased = append(leased, res.GetMessages()...)
		return err
	}) {
		expect(t, "pulling", err, nil)
	}
	expect(t, "leased at once", len(leased), 300)
	s.expectPull("beyond max_in_flight")

	// What is leased takes none of the organization's requests.
	pushed := s.another("acme", "once")
	release := pushed.stall()
	events = append(events, s.enqueue(4)...)
	pushed.awaitArrivals(4)
	release(http.StatusOK)

	expectSet(t, "stale", nodes[1].Ack(s.hook, leased...))
	expectSet(t, "pulled in all", column(append(leased, s.Pull(s.hook, 1000)...), (*redialv1.PulledMessage).GetEventId), events...)
}

func TestPullKeepsToOrderRateLimitPauseAndWithdrawal(t *testing.T) {
	t.Parallel()
	s := newPullScene(t)
	s.update(&redialv1.UpdateWebhookRequest{Ordered: new(true)})
	keyed := func(key string) string {
		return testenv.Call(t, s.Events.PublishEvent, &redialv1.PublishEventRequest{OrganizationId: "acme", Type: "a", OrderingKey: key}).GetEventId()
	}
	a1, a2, a3, b1 := keyed("a"), keyed("a"), keyed("a"), keyed("b")
	leased := s.expectPull("each key's first", a1, b1)

	s.pause()
	expectSet(t, "stale during a pause", s.Ack(s.hook, leased...))
	res := testenv.Call(t, s.Webhooks.PullDeliveries, &redialv1.PullDeliveriesRequest{WebhookId: s.hook})
	expect(t, "the answer during a pause", proto.Equal(res, &redialv1.PullDeliveriesResponse{Paused: true}), true)
	s.resume()

	// The mark comes first, and the deliveries are ended after it.
	s.Count(`INSERT INTO redial.withdrawals VALUES ($1) RETURNING 1`, eventKey(a2))
	s.Ack(s.hook, s.expectPull("after a withdrawn event", a3)...)

	s.update(&redialv1.UpdateWebhookRequest{RateLimit: new(2.0)})
	s.publishMany(5)
	expect(t, "the burst", len(s.Pull(s.hook, 10)), 2)
	s.expectPull("beyond the rate limit")
	s.advance(500 * time.Millisecond)
	s.advance(100 * time.Millisecond)
	expect(t, "half a second's worth", len(s.Pull(s.hook, 10)), 1)
}

func TestAResendWaitsForItsLeasedEventAndDelaysNoOther(t *testing.T) {
	t.Parallel()
	s := newPullScene(t)
	first := s.publish()
	leased := s.expectPull("pulled", first)
	s.resend(leased[0].GetDeliveryId())
	s.Clock.Advance(time.Second)
	second := s.publish()

	expectSet(t, "pulled singly", column(s.Pull(s.hook, 1), (*redialv1.PulledMessage).GetEventId), second)
	s.expectPull("while the event is leased")
	s.Ack(s.hook, leased...)
	s.expectPull("the resend", first)
}

func TestUnaskedDeliveriesWaitUpToOwedRetentionAndRaiseNoAlarm(t *testing.T) {
	t.Parallel()
	s := newPullScene(t)
	s.publishMany(2)
	expect(t, "jobs", s.Count(`SELECT count(*) FROM redial.river_job WHERE queue = 'deliver'`), 0)
	s.advance(2 * oneDay)
	young := s.publishMany(2)
	s.advance(28*oneDay + time.Second)
	s.Sweep()
	s.expectDeliveries("publish failed expired after 0", "publish failed expired after 0", "publish pending after 0", "publish pending after 0")
	s.expectStatus("active")

	backlogs := testenv.Call(t, s.Operations.ListBacklogs, &redialv1.ListBacklogsRequest{}).GetBacklogs()
	expectSet(t, "limits", column(backlogs, (*redialv1.Backlog).GetLimitedBy), "consumer")
	expectNoAlarm := func() {
		t.Helper()
		repaired, err := s.Node.Queue.Repair(t.Context())
		expect(t, "repairs", fmt.Sprint(repaired, err), "0 <nil>")
		_, scrape := readPage(t, s.Node.MetricsURL)
		expectMention(t, scrape, "\nredial_oldest_due_delivery_age_seconds 0\n", "\nredial_deliveries_in_flight 0\n", "\nredial_deliveries_pending 2\n")
	}
	expectNoAlarm()
	s.expectPull("what is left", young...)
	expectNoAlarm()

	testenv.ExpectRepairs(t)
	s.application().run(`DELETE FROM redial.river_job WHERE kind = 'end_lease'`)
	_, err := s.Node.Queue.Repair(t.Context())
	expect(t, "repairing", err, nil)
	s.Ack(s.hook, s.expectPull("after the lease's job was lost", young...)...)
	_, scrape := readPage(t, s.Node.MetricsURL)
	expectMention(t, scrape, "\nredial_attempt_duration_seconds_count 2\n", "\nredial_first_attempt_delay_seconds_count 0\n")
}

func TestALeaseOutlivesItsNode(t *testing.T) {
	t.Parallel()
	database := testenv.Database(t)
	node, api := testenv.Serve(t, database)
	api.CreateOrganization("acme")
	api.PutPolicy("quick", 10*time.Millisecond)
	hook, _ := api.CreatePullWebhook("acme", testenv.WithPolicy("quick"))
	api.Publish("acme", "a", "{}")
	kept := api.Pull(hook, 1)
	abandoned := api.Publish("acme", "a", "{}")
	testenv.Call(t, api.Webhooks.PullDeliveries, &redialv1.PullDeliveriesRequest{WebhookId: hook, Lease: durationpb.New(time.Second)})
	node.Stop(syscall.SIGKILL)

	_, api = testenv.Serve(t, database)
	again := testenv.Call(t, api.Webhooks.PullDeliveries, &redialv1.PullDeliveriesRequest{WebhookId: hook, Wait: durationpb.New(30 * time.Second)})
	expectSet(t, "pulled again", column(again.GetMessages(), (*redialv1.PulledMessage).GetEventId), abandoned)
	expectSet(t, "stale", api.Ack(hook, kept...))
	expectSet(t, "failures", column(api.Attempts(hook), (*redialv1.Attempt).GetFailureReason), "", "lease_expired")
}

func TestAPullAndItsAcksCostTheSameInALongBacklog(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	const count = 20
	// The reading of the log is also counted alone, since the queue's larger cost could hide its growth.
	for _, tables := range []string{"events|deliveries|attempts", anyLargeTable + "|claims"} {
		expectFlatCost(t, 100, func(t *testing.T, events int) float64 {
			s := newPullScene(t)
			s.StopPeriodicSweeps()
			s.publish()
			expect(t, "fixing the statistics", s.lock(neverAnalyze).Commit(t.Context()), nil)
			s.Ack(s.hook, s.Pull(s.hook, count)...) // The plans are made for tables of one row.
			s.enqueue(events)
			return float64(s.Buffers(namedStatementsOn(tables), func() {
				pulled := s.Pull(s.hook, count)
				expect(t, "pulled", len(pulled), count)
				expectSet(t, "stale", s.Ack(s.hook, pulled...))
			})) / count
		})
	}
}

func TestAPullsAnswerIsBounded(t *testing.T) {
	t.Parallel()
	s := newPullScene(t)
	s.update(&redialv1.UpdateWebhookRequest{RateLimit: new(5.0)}) // A delivery that was taken and put back would spend it.
	for range 5 {
		s.Publish("acme", "a", `"`+strings.Repeat("x", 1<<20-2)+`"`)
	}
	expect(t, "the first answer", len(s.Pull(s.hook, 10)), 3)
	expect(t, "the second answer", len(s.Pull(s.hook, 10)), 2)
}

func TestWhatATransformMakesTooLargeForOneAnswerComesInTheNext(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	s := newPullScene(t)
	s.update(&redialv1.UpdateWebhookRequest{Transform: new(`[data, data, data, data]`)})
	var events []string
	for range 6 {
		events = append(events, s.Publish("acme", "a", `"`+strings.Repeat("x", 200_000)+`"`))
	}
	first := s.Pull(s.hook, 10)
	expect(t, "the first answer", len(first), 4)
	expectSet(t, "pulled", column(append(first, s.Pull(s.hook, 10)...), (*redialv1.PulledMessage).GetEventId), events...)
	expect(t, "attempts", len(s.Attempts(s.hook)), 0)
}

func TestAPullThatFindsNoMemorySpendsNoAttempt(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	s := newPullScene(t)
	var events []string
	for range 3 {
		events = append(events, s.Publish("acme", "a", `"`+strings.Repeat("x", 1_000_000)+`"`))
	}
	// Two large requests that never finish hold the admin key's share.
	var stalled []net.Conn
	for range 2 {
		stalled = append(stalled, beginCall(t, s.URL, testenv.AdminKey, "EventService/PublishEvents", 16*mebibyte, strings.Repeat(" ", 20_000)))
	}
	testenv.Eventually(t, "the memory to be taken", func() bool { return s.usedIn(s.Node, "transfers") >= 32*mebibyte })

	testenv.Refused(t, connect.CodeUnavailable, s.Webhooks.PullDeliveries, &redialv1.PullDeliveriesRequest{WebhookId: s.hook, Lease: durationpb.New(time.Second)})
	for _, conn := range stalled {
		conn.Close()
	}
	s.advance(time.Second)
	s.expectPull("once there is memory", events...)
	expect(t, "attempts", len(s.Attempts(s.hook)), 0)
}

func TestBadPullsAndAckIDsChangeNothing(t *testing.T) {
	t.Parallel()
	s := newPullScene(t)
	pushed := s.another("acme", "once")
	other, _ := s.CreatePullWebhook("acme")
	event := s.publish()
	message := s.expectPull("pulled", event)[0]
	ack := message.GetAckId()

	expectMention(t, testenv.Refused(t, connect.CodeFailedPrecondition, s.Webhooks.PullDeliveries, &redialv1.PullDeliveriesRequest{WebhookId: pushed.hook}).Error(), "kind pull")
	expectMention(t, testenv.Refused(t, connect.CodeFailedPrecondition, s.Webhooks.TestWebhook, &redialv1.TestWebhookRequest{WebhookId: s.hook}).Error(), "publish an event")
	testenv.Refused(t, connect.CodeNotFound, s.Webhooks.PullDeliveries, &redialv1.PullDeliveriesRequest{WebhookId: "whk_none"})
	for field, req := range map[string]*redialv1.SettleDeliveriesRequest{
		"acks[1]":            {Acks: []string{ack, message.GetDeliveryId()}},
		"acks[0]":            {Acks: []string{ack[:len(ack)-4]}},
		"failures[0].ack_id": {Acks: []string{ack}, Failures: []*redialv1.PullFailure{{AckId: ack}}},
	} {
		req.WebhookId = s.hook
		expectMention(t, testenv.Refused(t, connect.CodeInvalidArgument, s.Webhooks.SettleDeliveries, req).Error(), field, "nothing was settled")
	}

	expectSet(t, "stale on another webhook", s.Ack(other, message), ack)
	delivery, encoded, _ := strings.Cut(ack, ".")
	terms, err := base64.RawURLEncoding.DecodeString(encoded)
	expect(t, "decoding the ack id", err, nil)
	var altered []*redialv1.PulledMessage
	for i := range terms {
		changed := slices.Clone(terms)
		changed[i]++
		altered = append(altered, &redialv1.PulledMessage{AckId: delivery + "." + base64.RawURLEncoding.EncodeToString(changed)})
	}
	expect(t, "stale among altered ack ids", len(s.Ack(s.hook, altered...)), len(altered))
	s.expectDeliveries("publish pending after 0")

	expectSet(t, "stale as pasted", s.Ack(s.hook, &redialv1.PulledMessage{AckId: " " + ack + "\r\n"}))
	s.expectDeliveries("publish delivered after 1")
}

func TestAPullKeyIsForOneWebhookAndGoesWithIt(t *testing.T) {
	t.Parallel()
	s := newPullScene(t)
	s.CreateOrganization("globex")
	sibling, _ := s.CreatePullWebhook("acme")
	key := s.pullKey(s.hook)
	expect(t, "the key", key.GetApiKey().GetOrganizationId()+" "+key.GetApiKey().GetWebhookId(), "acme "+s.hook)
	consumer := s.As(key.GetToken())
	s.publish()
	expectSet(t, "stale", consumer.Ack(s.hook, consumer.Pull(s.hook, 1)...))
	s.expectDeliveries("publish delivered after 1")
	testenv.Refused(t, connect.CodeNotFound, consumer.Webhooks.PullDeliveries, &redialv1.PullDeliveriesRequest{WebhookId: sibling})

	for code, requests := range map[connect.Code][]*redialv1.CreateApiKeyRequest{
		connect.CodeInvalidArgument: {
			{Scope: "pull", OrganizationId: "acme"},
			{Scope: "pull", WebhookId: s.another("acme", "once").hook},
			{Scope: "pull", OrganizationId: "globex", WebhookId: s.hook},
			{Scope: "read", OrganizationId: "acme", WebhookId: s.hook},
		},
		connect.CodeNotFound: {{Scope: "pull", WebhookId: "whk_none"}},
	} {
		for _, req := range requests {
			expectMention(t, testenv.Refused(t, code, s.Organizations.CreateApiKey, req).Error(), "webhook")
		}
	}

	testenv.Call(t, s.Webhooks.DeleteWebhook, &redialv1.DeleteWebhookRequest{WebhookId: s.hook})
	expect(t, "keys", len(testenv.Call(t, s.Organizations.ListApiKeys, &redialv1.ListApiKeysRequest{}).GetApiKeys()), 0)
}

func TestAnOrganizationMayRaiseMaxInFlightOnlyToPullLargeBatches(t *testing.T) {
	t.Parallel()
	s := newPullScene(t)
	key := testenv.Call(t, s.Organizations.CreateApiKey, &redialv1.CreateApiKeyRequest{Scope: "manage", OrganizationId: "acme"})
	customer := s.As(key.GetToken())
	testenv.Call(t, customer.Webhooks.UpdateWebhook, &redialv1.UpdateWebhookRequest{WebhookId: s.hook, MaxInFlight: new(int32(100))})
	s.enqueue(101)
	expect(t, "the first batch", len(customer.Pull(s.hook, 1000)), 100)

	testenv.Call(t, customer.Webhooks.CreateWebhook, &redialv1.CreateWebhookRequest{Kind: "pull", Events: []string{"*"}, MaxInFlight: 1000})
	testenv.Refused(t, connect.CodePermissionDenied, customer.Webhooks.CreateWebhook,
		&redialv1.CreateWebhookRequest{Url: "https://acme.example/", Events: []string{"*"}, MaxInFlight: 33})
	testenv.Refused(t, connect.CodePermissionDenied, customer.Webhooks.UpdateWebhook,
		&redialv1.UpdateWebhookRequest{WebhookId: s.another("acme", "once").hook, MaxInFlight: new(int32(33))})
}

func (s *scene) pullKey(webhookID string) *redialv1.CreateApiKeyResponse {
	s.t.Helper()
	return testenv.Call(s.t, s.Organizations.CreateApiKey, &redialv1.CreateApiKeyRequest{Scope: "pull", WebhookId: webhookID})
}

func TestATemporaryWebhookMailsNobodyAndIsDeletedOnceNobodyPulls(t *testing.T) {
	t.Parallel()
	s := newPullScene(t)
	idle := func(req *redialv1.CreateWebhookRequest) { req.IdleTimeout = durationpb.New(time.Minute) }
	temporary, _ := s.CreatePullWebhook("acme", idle)
	s.publish()

	s.advance(50 * time.Second)
	s.Fail(temporary, "no", s.Pull(temporary, 1)...)
	expect(t, "mails", len(s.SettleMail()), 0)
	s.advance(time.Minute)
	s.Sweep()
	expect(t, "its status", s.Webhook(temporary).GetStatus(), "degraded")
	s.advance(instant)
	s.Sweep()
	testenv.Refused(t, connect.CodeNotFound, s.Webhooks.GetWebhook, &redialv1.GetWebhookRequest{WebhookId: temporary})
	s.expectStatus("active")
	expect(t, "deletions in the audit log", s.Count(`SELECT count(*) FROM redial.audit_entries WHERE actor = 'idle timeout' AND webhook_id = $1`, temporary), 1)

	pushed := &redialv1.CreateWebhookRequest{OrganizationId: "acme", Url: "http://127.0.0.1:9000", Events: []string{"*"}}
	idle(pushed)
	expectMention(t, testenv.Refused(t, connect.CodeInvalidArgument, s.Webhooks.CreateWebhook, pushed).Error(), "idle_timeout")
}

func TestAPullWithABrokenTransformFailsNoMoreThanItAskedFor(t *testing.T) {
	t.Parallel()
	_, api := testenv.Serve(t, testenv.EmptyDatabase(t))
	api.CreateOrganization("acme")
	hook, _ := api.CreatePullWebhook("acme", func(r *redialv1.CreateWebhookRequest) { r.Transform = "data.missing" })
	event := &redialv1.PublishEventRequest{OrganizationId: "acme", Type: "a.b", Data: "{}"}
	testenv.Call(t, api.Events.PublishEvents, &redialv1.PublishEventsRequest{Events: slices.Repeat([]*redialv1.PublishEventRequest{event}, 20)})

	pulled := testenv.Call(t, api.Webhooks.PullDeliveries, &redialv1.PullDeliveriesRequest{WebhookId: hook, MaxCount: 1, Wait: durationpb.New(5 * time.Second)})
	expect(t, "messages", len(pulled.GetMessages()), 0)
	expect(t, "attempts", len(api.Attempts(hook)), 1)
}

func TestManySettlesLeaveConnectionsForOtherOrganizations(t *testing.T) {
	t.Parallel()
	s := newPullScene(t)
	s.CreateOrganization("quiet")
	key := testenv.Call(t, s.Organizations.CreateApiKey, &redialv1.CreateApiKeyRequest{OrganizationId: "quiet", Name: "reader", Scope: "read"}).GetToken()
	message := s.expectPull("pulled", s.Publish("acme", "a.b", "{}"))[0]

	// The lock makes the reads of the settles slow.
	lock := s.lock(`LOCK redial.events`)
	var calls sync.WaitGroup
	for range 20 {
		calls.Go(func() {
			_, err := s.Webhooks.SettleDeliveries(t.Context(), &redialv1.SettleDeliveriesRequest{WebhookId: s.hook, Acks: []string{message.GetAckId()}})
			expect(t, "a settle's error", err, nil)
		})
	}
	s.awaitBlocked(4)
	testenv.Eventually(t, "the settles to arrive", func() bool { return s.usedIn(s.Node, "calls") >= 20*16<<10 })
	var answered atomic.Bool
	calls.Go(func() {
		_, err := s.As(key).Webhooks.ListWebhooks(t.Context(), &redialv1.ListWebhooksRequest{OrganizationId: "quiet"})
		expect(t, "the other organization's error", err, nil)
		answered.Store(true)
	})
	defer calls.Wait()
	defer func() { expect(t, "unlocking", lock.Rollback(t.Context()), nil) }()
	s.Within(5*time.Second, "the other organization's answer", answered.Load)
}
