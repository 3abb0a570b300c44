package bench

import (
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// watch outlasts the standard policy's timeout, so that it takes in the moment when all
// hanging requests fail and the next ones start.
const watch = 20 * time.Second

func BenchmarkLatency(b *testing.B) {
	r := newRig(b)
	customers := r.customers(10)
	alone := r.trickle(customers, 1, lasting(watch))
	p50, p99 := milliseconds(quantile(alone, 0.5)), milliseconds(quantile(alone, 0.99))
	judge(b, "publish to arrival at 100/s", "p50 10 ms, p99 30 ms", p50 <= 10 && p99 <= 30, "p50 %.1f ms, p99 %.1f ms", p50, p99)

	r.CreateOrganization("hanging")
	hanger := newHanger(b)
	for range 200 {
		r.CreateWebhook("hanging", hanger.URL)
	}
	r.flood(oneByOne, []string{"hanging"}, scaled(500))
	p99 = milliseconds(quantile(r.trickle(customers, 1, lasting(watch)), 0.99))
	judge(b, "  beside 200 hanging webhooks with a backlog", "p99 50 ms", p99 <= 50, "p99 %.1f ms", p99)
	r.judgeMemory()
}

func BenchmarkBacklog(b *testing.B) {
	r := newRig(b)
	customers := r.customers(10)
	others := func() float64 {
		return median(runs, func() float64 { return r.rate(inBatches, customers, scaled(50_000)) })
	}
	usual := others()
	before := r.peakMemory()

	dead, began := newHanger(b), timestamppb.Now()
	r.CreateOrganization("dead")
	r.CreateWebhook("dead", dead.URL)
	r.flood(inBatches, []string{"dead"}, scaled(1_000_000))
	r.judgeAgainst("others, beside 1,000,000 waiting for a webhook that hangs", others(), usual, before)
	must(b, dead.Listener.Close())
	dead.CloseClientConnections()
	r.judgeAgainst("others, once it refuses connections instead", others(), usual, before)

	r.onCall("withdrawing those events", customers, func() int32 {
		req := &redialv1.WithdrawEventsRequest{OrganizationId: "dead", Type: "order.paid", Since: began, Until: timestamppb.Now()}
		return testenv.Call(b, r.Operations.WithdrawEvents, req).GetCount()
	})
}

func BenchmarkOutage(b *testing.B) {
	r := newRig(b)
	customers := r.customers(10)
	down, began := newReceiver(b), timestamppb.Now()
	down.failEvery = 1
	r.PutPolicy("once")
	r.CreateOrganization("down")
	var hook string
	for range 20 {
		hook, _ = r.CreateWebhook("down", down.url, signed, testenv.WithPolicy("once"))
	}
	r.flood(inBatches, []string{"down"}, scaled(50_000))
	r.drain()
	r.judgeReplay("selecting a replay from 50,000 failures", hook)

	r.onCall("retrying failed deliveries", customers, func() int32 {
		return testenv.Call(b, r.Operations.RetryDeliveries, &redialv1.RetryDeliveriesRequest{Since: began}).GetCount()
	})
}

// onCall times an operation that returns a count, with live traffic going on.
func (r *rig) onCall(measure string, customers []string, operate func() int32) {
	r.b.Helper()
	var (
		count int32
		took  time.Duration
	)
	live := r.trickle(customers, 1, func() { took = timed(func() { count = operate() }) })
	note(r.b, measure, "%d in %.0f s; live p99 %.0f ms", count, took.Seconds(), milliseconds(quantile(live, 0.99)))
	r.judgeMemory()
}
