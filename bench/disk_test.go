package bench

import "testing"

// BenchmarkDisk measures the disk that stays in use, once dead rows have made room for new
// ones. The machine's speed hardly matters to it, so one pair of turns is enough.
func BenchmarkDisk(b *testing.B) {
	const fanOut = 10
	comparePairs(b, 1, near, func(r *rig) {
		deliveredOnce := r.bytesThatStay(r.customers(), 10)
		r.record(figure{costs, "Disk that stays for a million events, each delivered once", "MiB", ratioAtMost(0.55)}, deliveredOnce*1e6/mebibyte)

		subscribers := r.organizations("subscriber", 10, r.receiver.url)
		for _, id := range subscribers {
			for range fanOut - 1 {
				r.CreateWebhook(id, r.receiver.url, signed)
			}
		}
		fannedOut := r.bytesThatStay(subscribers, 4)
		r.record(figure{costs, "Disk that stays for each further delivery of an event", "bytes", atMost(650)}, (fannedOut-deliveredOnce)/(fanOut-1))
	})
}

// bytesThatStay returns the database's growth for each event, over rounds that each end with
// a vacuum such as autovacuum makes.
func (r *rig) bytesThatStay(organizations []string, rounds int) float64 {
	events := scaled(2000)
	sizeAfter := func(rounds int) float64 {
		for range rounds {
			r.deliver(inBatches, organizations, events)
			execute(r.b, r.db, `VACUUM`)
		}
		return r.databaseSize() * mebibyte
	}
	before := sizeAfter(2) // The queue grows to the size that later rounds reuse.
	return (sizeAfter(rounds) - before) / float64(rounds*events)
}
