package bench

import (
	"syscall"
	"testing"
	"time"

	"github.com/redial-webhooks/redial/internal/testenv"
)

func BenchmarkCrash(b *testing.B) {
	b.Run("restart", func(b *testing.B) {
		r := newRig(b)
		r.crash("kill -9 of the only node, then a restart", func() { testenv.Serve(b, r.databaseURL) })
	})
	b.Run("survivor", func(b *testing.B) {
		r := newRig(b)
		testenv.Serve(b, r.databaseURL)
		r.crash("kill -9 of one of two nodes", func() {})
	})
}

// crash kills the first node at the end of a flood, while it is still delivering, and
// measures from then until every acknowledged event has arrived.
func (r *rig) crash(measure string, afterwards func()) {
	r.b.Helper()
	customers := r.customers(10)
	r.rate(oneByOne, customers, scaled(20_000)) // The windows open, and the nodes settle.
	receipts := r.flood(inBatches, customers, 2000)

	killedAt := time.Since(start)
	r.node.Stop(syscall.SIGKILL)
	inFlight := query[float64](r.b, r.databaseURL, `SELECT sum(in_flight)::float8 FROM redial.lanes`)
	afterwards()
	r.receiver.await(r.b, receipts)
	r.drain() // Requests that had arrived, but were not recorded, count too.

	took := time.Since(start) - killedAt
	r.receiver.mu.Lock()
	defer r.receiver.mu.Unlock()
	judge(r.b, measure, "5 s", took <= 5*time.Second, "caught up in %.1f s", took.Seconds())
	judge(r.b, "  duplicates", "at most those in flight", r.receiver.duplicates <= int(inFlight), "%d, with %.0f in flight", r.receiver.duplicates, inFlight)
}
