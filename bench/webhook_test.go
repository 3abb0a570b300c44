package bench

import (
	"testing"
	"time"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// BenchmarkOneWebhook sends everything to one webhook: during an outage, as a replay, and live.
func BenchmarkOneWebhook(b *testing.B) {
	events := min(scaled(10_000), 10_000) // A replay covers no more.
	rateOf := func(what string, t target) figure {
		return figure{oneWebhook, english.Sprintf("%d deliveries, %s", events, what), rate, t}
	}
	compare(b, near, func(r *rig) {
		failing, replayed := r.failAndReplay(events)
		r.record(rateOf("failing at once", ratioAtLeast(2)), failing)
		r.record(rateOf("replayed", noLoss), replayed)
		took := r.probed("one-live", func() { r.deliver(inBatches, []string{"acme"}, events) })
		r.record(rateOf("live", noLoss), perSecond(events, took))
		r.recordPeakMemory("one webhook")
		r.record(figure{oneWebhook, english.Sprintf("%d deliveries, failing with a retry to come", events/4), rate, noLoss}, r.failForRetry(events/4))
	})
}

// failForRetry has a new webhook refuse events whose retries are due in an hour, and returns the rate.
func (r *rig) failForRetry(events int) float64 {
	r.PutPolicy("later", time.Hour)
	r.CreateOrganization("down")
	r.CreateWebhook("down", r.receiver.url, signed, testenv.WithPolicy("later"))
	r.receiver.failEvery.Store(1)
	return perSecond(events, r.probed("one-retrying", func() {
		r.receiver.await(r.flood(inBatches, []string{"down"}, events))
		r.until(`sum(in_flight) = 0 FROM redial.lanes`)
	}))
}

// failAndReplay has a new webhook refuse events and then take their replay. It returns both rates.
func (r *rig) failAndReplay(events int) (failing, replayed float64) {
	r.CreateOrganization("acme")
	hook, _ := r.CreateWebhook("acme", r.receiver.url, signed, testenv.WithPolicy("once"))
	r.receiver.failEvery.Store(1)
	var receipts []receipt
	failing = perSecond(events, r.probed("one-failing", func() {
		receipts = r.flood(inBatches, []string{"acme"}, events)
		r.receiver.await(receipts)
		r.drain()
	}))

	r.receiver.failEvery.Store(0)
	r.receiver.forget()
	replayed = perSecond(events, r.probed("one-replayed", func() {
		testenv.Call(r.b, r.Webhooks.CreateWebhookReplay, &redialv1.CreateWebhookReplayRequest{WebhookId: hook})
		r.receiver.await(receipts)
		r.drain()
	}))
	return failing, replayed
}
