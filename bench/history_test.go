package bench

import (
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// BenchmarkHistory fills one webhook's log with real attempts, of which one in 50 fails.
func BenchmarkHistory(b *testing.B) {
	r := newRig(b)
	r.receiver.failEvery = 50
	r.PutPolicy("once")
	r.CreateOrganization("busy")
	hook, _ := r.CreateWebhook("busy", r.receiver.url, signed, testenv.WithPolicy("once"), func(req *redialv1.CreateWebhookRequest) { req.MaxInFlight = 256 })
	reads := func() (page, stats float64) {
		r.drain()
		return typically(func() {
				testenv.Call(b, r.Webhooks.ListWebhookAttempts, &redialv1.ListWebhookAttemptsRequest{WebhookId: hook})
			}), typically(func() {
				testenv.Call(b, r.Webhooks.GetWebhookStats, &redialv1.GetWebhookStatsRequest{WebhookId: hook})
			})
	}

	tenth := scaled(100_000)
	r.rate(inBatches, []string{"busy"}, tenth)
	smallPage, smallStats := reads()
	deliveryRate := r.rate(inBatches, []string{"busy"}, 9*tenth)
	page, stats := reads()
	judge(b, "a page of attempts, at 100,000 and 1,000,000", "about the same", page <= 1.5*smallPage, "%.1f ms, %.1f ms", smallPage, page)
	judge(b, "a webhook's hourly totals, likewise", "about the same", stats <= 1.5*smallStats, "%.1f ms, %.1f ms", smallStats, stats)
	note(b, "disk for 1,000,000 events, deliveries and attempts", "%.0f MiB", r.databaseSize())

	r.judgeReplay("selecting a replay from that log", hook)

	r.keepFor("busy", time.Second)
	// The wait for the next sweep to begin counts against it.
	sweepRate := float64(10*tenth) / timed(func() { r.until(`NOT EXISTS (SELECT FROM redial.events WHERE organization_id = 'busy')`) }).Seconds()
	judge(b, "sweeping that log", "faster than delivering", sweepRate > deliveryRate, "%.0f events/s, delivered at %.0f/s", sweepRate, deliveryRate)
}

func (r *rig) judgeReplay(measure, webhookID string) {
	r.b.Helper()
	var selected int32
	took := timed(func() {
		selected = testenv.Call(r.b, r.Webhooks.PreviewWebhookReplay, &redialv1.PreviewWebhookReplayRequest{WebhookId: webhookID}).GetCount()
	})
	judge(r.b, measure, "2 s", took <= 2*time.Second, "%d events in %.2f s", selected, took.Seconds())
}

// typically returns the median time of a call, in milliseconds.
func typically(call func()) float64 {
	return milliseconds(median(201, func() time.Duration { return timed(call) }))
}

func (r *rig) keepFor(organizationID string, retention time.Duration) {
	req := &redialv1.UpdateOrganizationRequest{OrganizationId: organizationID, Retention: durationpb.New(retention)}
	testenv.Call(r.b, r.Organizations.UpdateOrganization, req)
}

func BenchmarkSteady(b *testing.B) {
	const retention = time.Minute
	r := newRig(b)
	customers := r.customers(10)
	for _, id := range customers {
		r.keepFor(id, retention)
	}
	sizes := make([]float64, 5)
	r.trickle(customers, 5, func() {
		for period := range sizes {
			time.Sleep(retention)
			sizes[period] = r.databaseSize()
		}
	})
	// With nothing reused, each period would add as much as the first.
	judge(b, "database size after each of five retention periods", "levels off", sizes[4]-sizes[3] <= 0.1*sizes[0], "%.0f MiB", sizes)
}
