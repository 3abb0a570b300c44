package bench

import (
	"os"
	"testing"
	"time"

	"github.com/prometheus/procfs"
)

const (
	mebibyte       = 1 << 20
	ticksPerSecond = 100 // The unit of CPU time in /proc.
)

// cpuTimes are the seconds of CPU that have been used so far.
type cpuTimes struct{ machine, redial, postgres, load float64 }

// ofRig leaves out whatever else the machine was doing.
func (c cpuTimes) ofRig() float64 { return c.redial + c.postgres + c.load }

func (r *rig) cpuTimes() (used cpuTimes) {
	fs, err := procfs.NewDefaultFS()
	must(r.b, err)
	stat, err := fs.Stat()
	must(r.b, err)
	all := stat.CPUTotal
	used.machine = all.User + all.Nice + all.System + all.IRQ + all.SoftIRQ

	backend, err := fs.Proc(query[int](r.b, r.db, `SELECT pg_backend_pid()`))
	must(r.b, err)
	backendStat, err := backend.Stat()
	must(r.b, err)
	postmaster := backendStat.PPID

	processes, err := fs.AllProcs()
	must(r.b, err)
	for _, process := range processes {
		s, err := process.Stat()
		switch {
		case err != nil: // The process has just ended.
		case s.PID == r.node.PID:
			used.redial = s.CPUTime()
		case s.PID == os.Getpid():
			used.load = s.CPUTime()
		case s.PID == postmaster || s.PPID == postmaster:
			used.postgres += s.CPUTime() + float64(s.CUTime+s.CSTime)/ticksPerSecond // With the children that have ended.
		}
	}
	return used
}

// recordCPU records the CPU that each delivery has taken since an earlier reading.
func (r *rig) recordCPU(load string, before cpuTimes, deliveries int, ofPostgres target) {
	now := r.cpuTimes()
	record := func(whose string, seconds float64, t target) {
		r.record(figure{costs, "CPU for a delivery, " + load + ": " + whose, "µs", t}, 1e6*seconds/float64(deliveries))
	}
	record("the machine", now.machine-before.machine, target{})
	record("Redial", now.redial-before.redial, target{})
	record("PostgreSQL", now.postgres-before.postgres, ofPostgres)
	record("publishers and receiver", now.load-before.load, target{})
}

// walWritten returns how many bytes PostgreSQL has added to its write-ahead log so far.
func (r *rig) walWritten() float64 {
	return query[float64](r.b, r.db, `SELECT (pg_current_wal_insert_lsn() - '0/0')::float8`)
}

// recordWAL records the write-ahead log that each delivery has taken since an earlier reading.
func (r *rig) recordWAL(load string, before float64, deliveries int) {
	r.record(figure{costs, "WAL for a delivery, " + load, "bytes", ratioAtMost(0.6)}, (r.walWritten()-before)/float64(deliveries))
}

// memory returns the node's resident memory, now and at its highest, in MiB.
func (r *rig) memory() (now, peak float64) {
	process, err := procfs.NewProc(r.node.PID)
	must(r.b, err)
	status, err := process.NewStatus()
	must(r.b, err)
	return float64(status.VmRSS) / mebibyte, float64(status.VmHWM) / mebibyte
}

func (r *rig) recordPeakMemory(load string) {
	_, peak := r.memory()
	r.record(figure{costs, "Peak memory, " + load, "MiB", noWorse}, peak)
}

// databaseSize returns the size of all tables and indexes, River's too, in MiB.
func (r *rig) databaseSize() float64 {
	return query[float64](r.b, r.db, `SELECT pg_database_size(current_database())::float8`) / mebibyte
}

func BenchmarkIdle(b *testing.B) {
	var before float64
	measure := func(r *rig) {
		r.deliver(oneByOne, r.customers(), 10)
		lasting(30 * time.Second)() // Polling makes garbage, so the heap takes a while to settle.
		idle, _ := r.memory()
		r.record(figure{costs, "Memory of an idle node", "MiB", atMost(60)}, idle)
		if r.version == baseline {
			before = idle
		} else if before > 0 {
			r.record(figure{costs, "Memory that an idle node has gained", "MiB", atMost(10)}, idle-before)
		}
	}
	if *againstFlag != "" && !*aloneFlag {
		takeTurn(b, turn{baseline, 0}, near, measure)
	}
	once(b, measure)
}
