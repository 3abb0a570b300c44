package bench

import (
	"testing"
	"time"
)

// rate is the unit of throughput.
const rate = "a second"

func BenchmarkSingleNear(b *testing.B) {
	compare(b, near, func(r *rig) {
		customers, events := r.customers(), scaled(8000)
		r.warmUp(oneByOne, customers)
		before, wal := r.cpuTimes(), r.walWritten()
		took := r.probed("single-near", func() { r.deliver(oneByOne, customers, events) })
		r.record(figure{throughput, "Single calls, near", rate, ratioAtLeast(1.15)}, perSecond(events, took))
		r.recordCPU("single calls", before, events, ratioAtMost(0.65))
		r.recordWAL("single calls", wal, events)
		r.recordPeakMemory("single calls")
	})
}

func BenchmarkSingleFar(b *testing.B) {
	compare(b, far, func(r *rig) {
		r.recordRoundTrips()
		customers, events := r.customers(), scaled(5000)
		r.warmUp(oneByOne, customers)
		took := r.probed("single-far", func() { r.deliver(oneByOne, customers, events) })
		r.record(figure{throughput, "Single calls, far", rate, noLoss}, perSecond(events, took))
	})
}

// recordRoundTrips records what the relay really costs.
func (r *rig) recordRoundTrips() {
	relayed := connect(r.b, r.databaseURL)
	r.record(figure{latency, "An empty round trip to PostgreSQL, near", "ms", target{}}, typically(func() { must(r.b, r.db.Ping(r.b.Context())) }))
	r.record(figure{latency, "An empty round trip to PostgreSQL, far", "ms", target{}}, typically(func() { must(r.b, relayed.Ping(r.b.Context())) }))
}

func BenchmarkBatches(b *testing.B) {
	compare(b, near, func(r *rig) {
		customers, events := r.customers(), scaled(15_000)
		r.warmUp(inBatches, customers)
		size, wal, before := r.databaseSize(), r.walWritten(), r.cpuTimes()
		took := r.probed("batches", func() { r.deliver(inBatches, customers, events) })
		r.record(figure{throughput, "Batches of 100, near", rate, ratioAtLeast(1.4)}, perSecond(events, took))
		r.recordCPU("batches", before, events, ratioAtMost(0.55))
		r.recordWAL("batches", wal, events)
		r.recordPeakMemory("batches")
		label := english.Sprintf("Disk for a million events, each delivered once, before a vacuum, scaled from %d", events)
		r.record(figure{costs, label, "MiB", ratioAtMost(0.55)}, (r.databaseSize()-size)*1e6/float64(events))
	})
}

func BenchmarkFanOut(b *testing.B) {
	compare(b, near, func(r *rig) {
		receivers := make([]*receiver, 10)
		for i := range receivers {
			receivers[i] = newReceiver(r.b)
		}
		customers := r.organizations("customer", 10, receivers[0].url)
		for _, id := range customers {
			for _, receiver := range receivers[1:] {
				r.CreateWebhook(id, receiver.url, signed)
			}
		}
		deliver := func(events int) {
			receipts := r.flood(oneByOne, customers, events)
			for _, receiver := range receivers {
				receiver.await(receipts)
			}
			r.drain()
		}
		deliver(scaled(300))
		events := scaled(1500)
		took := r.probed("fan-out", func() { deliver(events) })
		r.record(figure{throughput, "Each event to 10 webhooks, near", rate, ratioAtLeast(1.3)}, perSecond(events*len(receivers), took))
		r.recordPeakMemory("each event to 10 webhooks")
	})
}

func BenchmarkSlowReceivers(b *testing.B) {
	const (
		delay = 200 * time.Millisecond
		slots = 10 * 32 // Ten webhooks with the default max_in_flight.
		// A round is one request in each slot. Whole rounds are timed, since requests come
		// in waves. The windows open in the first rounds, and the backlogs end in the last.
		opening, closing = 4, 2
	)
	compare(b, far, func(r *rig) {
		r.receiver.delay.Store(int64(delay))
		customers, rounds := r.customers(), max(int(12**scaleFlag), 1)
		r.probed("slow-receivers", func() { r.deliver(oneByOne, customers, (opening+rounds+closing)*slots) })
		reached := perSecond(rounds*slots, r.receiver.timeOf((opening+rounds)*slots)-r.receiver.timeOf(opening*slots))
		r.record(figure{throughput, "Receivers that take 200 ms, far", rate, noLoss}, reached)
		r.record(figure{throughput, "The same, of what `max_in_flight` allows", "%", atLeast(90)}, 100*reached/perSecond(slots, delay))
	})
}

func BenchmarkManyWebhooks(b *testing.B) {
	once(b, func(r *rig) {
		customers, events := r.organizations("customer", scaled(2000), r.receiver.url), scaled(20_000)
		r.warmUp(inBatches, customers)
		took := r.probed("many-webhooks", func() { r.deliver(inBatches, customers, events) })
		load := english.Sprintf("%d webhooks", len(customers))
		r.record(figure{throughput, "Batches of 100 to " + load + ", near", rate, target{}}, perSecond(events, took))
		r.recordPeakMemory("batches to " + load)
	})
}
