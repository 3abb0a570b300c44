package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/types/known/durationpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

const (
	publishInterval = 250 * time.Millisecond // Of each publisher.
	// callTimeout is how long a caller waits for a node before it turns to the next.
	callTimeout = 2 * time.Second
	// drainPatience is how long the last deliveries may take after the last fault.
	drainPatience = 3 * time.Minute
)

var (
	// With the stubborn policy a delivery never fails for good, so it must arrive with no one's help.
	stubborn = &redialv1.Policy{Name: "stubborn", RetryDelays: slices.Repeat([]*durationpb.Duration{durationpb.New(100 * time.Millisecond)}, 20)}
	// With the fragile policy a short outage loses deliveries and pauses the webhook.
	fragile = &redialv1.Policy{
		Name:        "fragile",
		RetryDelays: []*durationpb.Duration{durationpb.New(time.Second)},
		PauseRules:  []*redialv1.PauseRule{{FailedDeliveries: 10}},
	}
)

// A load is the publishers, the customers and the operator that keep a cluster busy.
type load struct {
	t            *testing.T
	cluster      *cluster
	customers    []*customer
	operator     *operator
	abandoned    atomic.Int64 // The leases that consumers have left to run out.
	acknowledged atomic.Int64
	stop         func() // Returns once each publisher's last event is acknowledged.
}

// A publisher publishes the events of one ordering key, one after another.
type publisher struct {
	organization, key string
	acknowledged      int // How many events. Read it only after the load has stopped.
}

func startLoad(t *testing.T, c *cluster) *load {
	t.Helper()
	l, api := &load{t: t, cluster: c}, c.api(0)
	for _, policy := range []*redialv1.Policy{stubborn, fragile} {
		testenv.Call(t, api.Policies.PutPolicy, &redialv1.PutPolicyRequest{Policy: policy})
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	l.stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(l.stop)

	var consumers sync.WaitGroup // They outlast the rest, since the drain needs them.
	t.Cleanup(consumers.Wait)

	organizations := []string{"acme", "globex"}
	for i, organization := range organizations {
		customer := newCustomer(t, c, organization, i == 1, newRandom(1+i))
		for node := range c.nodes {
			random := rand.New(rand.NewPCG(customer.random.Uint64(), 0))
			consumers.Go(func() { l.consume(customer.pulled, node, random) })
		}
		l.customers = append(l.customers, customer)
		running.Go(func() { customer.run(ctx) })
		for way, send := range []sender{l.newAPISender(0), l.newAPISender(1), l.newAPISender(2), l.newSQLSender()} {
			p := &publisher{organization: organization, key: fmt.Sprint("key", way)}
			customer.publishers = append(customer.publishers, p)
			running.Go(func() { l.publish(ctx, p, send) })
		}
	}
	l.operator = &operator{t: t, cluster: c, random: newRandom(1 + len(organizations)), organizations: organizations}
	running.Go(func() { l.operator.run(ctx) })
	return l
}

// A sender makes one try to publish an event.
type sender func(context.Context, *redialv1.PublishEventRequest) error

// publish repeats each event until it is acknowledged, as a careful application does.
func (l *load) publish(ctx context.Context, p *publisher, send sender) {
	for ticks := time.Tick(publishInterval); ctx.Err() == nil; <-ticks {
		data, _ := json.Marshal(payload{p.key, p.acknowledged}) // It cannot fail.
		event := &redialv1.PublishEventRequest{
			OrganizationId: p.organization, Type: "order.paid", Data: string(data), OrderingKey: p.key, IdempotencyKey: string(data),
		}
		giveUp := time.Now().Add(drainPatience)
		for {
			err := try(l.t, func(ctx context.Context) error { return send(ctx, event) })
			if err == nil {
				break
			}
			if l.t.Context().Err() != nil {
				return
			}
			if time.Now().After(giveUp) {
				l.t.Errorf("publishing %s has failed for %s: %v", data, drainPatience, err)
				return
			}
			<-ticks
		}
		p.acknowledged++
		l.acknowledged.Add(1)
	}
}

// newAPISender returns a sender that keeps to a node until a call fails, and then turns to the next.
func (l *load) newAPISender(i int) sender {
	return func(ctx context.Context, event *redialv1.PublishEventRequest) error {
		_, err := l.cluster.api(i).Events.PublishEvent(ctx, event)
		if err != nil {
			i++
		}
		return err
	}
}

// newSQLSender returns a sender that calls redial.publish, and reconnects after a failure.
func (l *load) newSQLSender() sender {
	var conn *pgx.Conn // The relay closes the last connection when the test ends.
	return func(ctx context.Context, event *redialv1.PublishEventRequest) (err error) {
		if conn == nil {
			if conn, err = pgx.Connect(ctx, l.cluster.application.URL); err != nil {
				return err
			}
		}
		_, err = conn.Exec(ctx, `SELECT redial.publish($1, $2, $3, idempotency_key => $4, ordering_key => $5)`,
			event.GetOrganizationId(), event.GetType(), event.GetData(), event.GetIdempotencyKey(), event.GetOrderingKey())
		if err != nil {
			conn.Close(ctx)
			conn = nil
		}
		return err
	}
}

// try makes a call that a fault may cause to fail. A node must then tell its caller to try
// again, so "internal" fails the test.
func try(t *testing.T, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(t.Context(), callTimeout)
	defer cancel()
	err := call(ctx)
	if connect.IsWireError(err) && connect.CodeOf(err) == connect.CodeInternal {
		t.Errorf("a node answered: %v", err)
	}
	return err
}

// awaitFlow waits until several more events have been acknowledged, and several more accepted by receivers.
func (l *load) awaitFlow() {
	l.t.Helper()
	accepted := func() (n int64) {
		for _, customer := range l.customers {
			for _, r := range customer.receivers() {
				n += r.acceptedCount.Load()
			}
		}
		return n
	}
	eventGoal, acceptedGoal := l.acknowledged.Load()+5, accepted()+10
	testenv.Eventually(l.t, "traffic to flow", func() bool { return l.acknowledged.Load() >= eventGoal && accepted() >= acceptedGoal })
}

// drain waits until the stopped load has been worked off. Meanwhile the operator releases
// any hold, and the customers mend and recover their fragile webhooks. The other webhooks get no help.
func (l *load) drain() {
	l.t.Helper()
	const unfinished = `
		SELECT (SELECT count(*) FROM redial.queue) + (SELECT count(*) FROM redial.outbox)
		     + (SELECT count(*) FROM redial.replays WHERE status IN ('queued', 'running'))`
	for giveUp, ticks := time.Now().Add(drainPatience), time.Tick(500*time.Millisecond); ; <-ticks {
		l.operator.releaseAll()
		left := l.cluster.count(unfinished)
		for _, customer := range l.customers {
			if !customer.catchUp() {
				left++
			}
		}
		if left == 0 {
			return
		} else if time.Now().After(giveUp) {
			l.t.Errorf("%d deliveries, replays, recoveries and outbox rows are unfinished %s after the last fault", left, drainPatience)
			return
		}
	}
}
