package daemon

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// memoryLimit makes the collector work harder as a node nears 512 MiB. The rest is for the
// program's own code, and for what is allocated while a collection runs.
const memoryLimit = 384 << 20

// garbageAllowance is how much garbage may gather between collections.
const garbageAllowance = 80 << 20

// paceCollector sets a memory limit, and lets a small heap grow further between collections
// than Go's default would. A busy node keeps little and allocates much, so with the default
// it spends a quarter of its time collecting. A fixed, higher GOGC would multiply a large
// heap as well. GOMEMLIMIT and GOGC override the two settings.
func paceCollector() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(memoryLimit)
	}
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	var adjust func(previous int)
	adjust = func(previous int) {
		metrics.Read(live)
		percent := gcPercent(live[0].Value.Uint64())
		if percent != previous { // Setting it stops the world.
			debug.SetGCPercent(percent)
		}
		runtime.AddCleanup(new(*int), adjust, percent) // Runs after the next collection.
	}
	adjust(0)
}

// gcPercent returns a GOGC of 100, 200 or 300. A higher one would cost an idle node memory.
func gcPercent(liveBytes uint64) int {
	return 100 * int(min(max(garbageAllowance/(liveBytes+1), 1), 3))
}
