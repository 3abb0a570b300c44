package bench

import (
	"fmt"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

const soakRetention = time.Minute

// BenchmarkSteady shows whether, at full speed, the rate lasts, the sweep keeps up and the
// database stops growing.
func BenchmarkSteady(b *testing.B) {
	if !*soakFlag && !*fullFlag {
		b.Skip("takes about 20 minutes, and runs with -soak or -full")
	}
	once(b, func(r *rig) {
		r.receiver.failEvery.Store(100)
		r.PutPolicy("one-retry", 5*time.Second)
		customers := make([]string, 10)
		for i := range customers {
			customers[i] = fmt.Sprint("customer-", i)
			r.CreateOrganization(customers[i], func(req *redialv1.CreateOrganizationRequest) { req.Retention = durationpb.New(soakRetention) })
			r.CreateWebhook(customers[i], r.receiver.url, signed, testenv.WithPolicy("one-retry"))
		}

		// Publishing is faster than delivering, so without rounds the backlog would only grow.
		round, left := scaled(20_000), scaled(5_000_000)
		for minute, began := 1, time.Now(); left > 0; minute++ {
			sent, end := 0, began.Add(time.Duration(minute)*time.Minute)
			took := timed(func() {
				for sent == 0 || sent < left && time.Now().Before(end) {
					r.receiver.await(r.flood(inBatches, customers, round))
					r.receiver.forget()
					sent += round
				}
			})
			left -= sent
			r.recordMinute(minute, perSecond(sent, took))
		}
		r.drain()
		_, peak := r.memory()
		r.record(figure{soak, "Peak memory, the soak", "MiB", target{}}, peak)
	})
}

// ageOfOldestEvent leaves out the operator's events, which have the default retention.
const ageOfOldestEvent = `
	SELECT coalesce(extract(epoch FROM now() - min(oldest.created_at)), 0)::float8
	FROM redial.organizations o, LATERAL (SELECT created_at FROM redial.events WHERE organization = o.position ORDER BY id LIMIT 1) oldest
	WHERE o.id LIKE 'customer-%'`

func (r *rig) recordMinute(minute int, speed float64) {
	label := fmt.Sprintf("Minute %d: ", minute)
	r.record(figure{soak, label + "events", rate, target{}}, speed)
	r.record(figure{soak, label + "the age of the oldest stored event", "s", atMost(2 * soakRetention.Seconds())}, query[float64](r.b, r.db, ageOfOldestEvent))
	r.record(figure{soak, label + "the database", "MiB", target{}}, r.databaseSize())
}
