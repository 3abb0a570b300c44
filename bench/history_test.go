package bench

import (
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// BenchmarkHistory fills one webhook's log with real attempts, of which one in 50 fails.
func BenchmarkHistory(b *testing.B) { once(b, (*rig).measureHistory) }

func (r *rig) measureHistory() {
	r.receiver.failEvery.Store(50)
	r.CreateOrganization("busy")
	hook, _ := r.CreateWebhook("busy", r.receiver.url, signed, testenv.WithPolicy("once"), func(req *redialv1.CreateWebhookRequest) { req.MaxInFlight = 256 })
	size := 0
	grow := func(events int) {
		r.deliver(inBatches, []string{"busy"}, events)
		size += events
		r.record(figure{histories, english.Sprintf("A page of attempts, among %d", size), "ms", target{}}, typically(func() {
			testenv.Call(r.b, r.Webhooks.ListWebhookAttempts, &redialv1.ListWebhookAttemptsRequest{WebhookId: hook})
		}))
		r.record(figure{histories, english.Sprintf("A webhook's hourly totals, over %d attempts", size), "ms", target{}}, typically(func() {
			testenv.Call(r.b, r.Webhooks.GetWebhookStats, &redialv1.GetWebhookStatsRequest{WebhookId: hook})
		}))
	}
	tenth := max(millionOr(100_000)/10/batchSize, 1) * batchSize
	grow(tenth)
	grow(9 * tenth)

	var selected int32
	took := timed(func() {
		selected = testenv.Call(r.b, r.Webhooks.PreviewWebhookReplay, &redialv1.PreviewWebhookReplayRequest{WebhookId: hook}).GetCount()
	})
	r.record(figure{histories, english.Sprintf("Selecting %d events to replay from %d attempts", selected, size), "s", atMost(2)}, took.Seconds())

	if *fullFlag { // In a short log, the wait for the next sweep would be most of the time.
		r.keepFor("busy", time.Second)
		took = timed(func() {
			r.until(`NOT EXISTS (SELECT FROM redial.events e JOIN redial.organizations o ON o.position = e.organization WHERE o.id = 'busy')`)
		})
		r.record(figure{histories, english.Sprintf("Sweeping %d events with their deliveries and attempts", size), rate, target{}}, perSecond(size, took))
	}
}

func (r *rig) keepFor(organizationID string, retention time.Duration) {
	req := &redialv1.UpdateOrganizationRequest{OrganizationId: organizationID, Retention: durationpb.New(retention)}
	testenv.Call(r.b, r.Organizations.UpdateOrganization, req)
}
