package bench

import (
	"slices"
	"testing"
	"time"

	"github.com/redial-webhooks/redial/internal/testenv"
)

// BenchmarkRetry measures how long after their due time retries start on an idle server.
func BenchmarkRetry(b *testing.B) { once(b, (*rig).measureRetries) }

func (r *rig) measureRetries() {
	// River finds a job in one way if it is due within 5 s, and in another if later.
	delays := []time.Duration{time.Second, 12 * time.Second}
	r.receiver.failEvery.Store(1)
	r.PutPolicy("twice", delays...)
	r.CreateOrganization("down")
	hook, _ := r.CreateWebhook("down", r.receiver.url, signed, testenv.WithPolicy("twice"))
	for range 50 {
		r.Publish("down", eventType, r.payloads[0])
		time.Sleep(110 * time.Millisecond) // Out of step with River's ticks, and over a whole round of them.
	}
	r.drain()

	var latest time.Duration
	ended := make(map[string]time.Time) // By delivery.
	for _, attempt := range slices.Backward(r.Attempts(hook)) {
		id, began := attempt.GetDeliveryId(), attempt.GetAttemptedAt().AsTime()
		if n := attempt.GetNumber(); n > 1 {
			latest = max(latest, began.Sub(ended[id])-delays[n-2])
		}
		ended[id] = began.Add(time.Duration(attempt.GetResponseDurationMs()) * time.Millisecond)
	}
	r.record(figure{recovery, "The latest of 100 retries, after its due time", "ms", atMost(1000)}, milliseconds(latest))
}
