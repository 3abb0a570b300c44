package bench

import (
	"testing"
	"time"
)

func BenchmarkCrash(b *testing.B) {
	once(b, func(r *rig) {
		r.crash("the only node, with a restart", func() { r.build.Serve(r.b, r.databaseURL) })
	})
	once(b, func(r *rig) {
		r.build.Serve(r.b, r.databaseURL)
		r.crash("one of two nodes", func() {})
	})
}

// crash kills the first node at the end of a flood, while it is still delivering, and
// measures from then until every acknowledged event has arrived.
func (r *rig) crash(victim string, afterwards func()) {
	r.b.Helper()
	customers := r.customers()
	r.deliver(oneByOne, customers, scaled(10_000))       // The windows open, and the nodes settle.
	r.receiver.delay.Store(int64(20 * time.Millisecond)) // The kill must find requests in flight.
	receipts := r.flood(inBatches, customers, 2000)

	var inFlight int
	took := timed(func() {
		r.kill()
		inFlight = query[int](r.b, r.db, `SELECT sum(in_flight) FROM redial.lanes`)
		afterwards()
		r.receiver.await(receipts)
		r.drain() // Requests that had arrived, but were not recorded, count too.
	})
	r.record(figure{recovery, "Catching up after `kill -9` of " + victim, "s", atMost(5)}, took.Seconds())
	label := english.Sprintf("Duplicates after the kill of %s (%d in flight)", victim, inFlight)
	r.record(figure{recovery, label, "requests", atMost(float64(inFlight))}, float64(r.receiver.duplicates()))
}
