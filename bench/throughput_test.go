package bench

import (
	"fmt"
	"testing"
	"time"
)

// runs is how many times a rate is measured. The median counts.
const runs = 3

func BenchmarkThroughput(b *testing.B) {
	var river float64
	b.Run("baseline", func(b *testing.B) {
		river = baseline(b)
		bars = append(bars, bar{"River alone, empty jobs", river})
		note(b, "baseline: River alone, empty jobs", "%.0f/s", river)
	})
	for _, c := range []struct {
		name, label string
		load        load
		webhooks    int
		share       int // The target is the baseline divided by this.
	}{
		{"single", "64 publishers, one event a call", oneByOne, 10, 3},
		{"batches", "batches of 100, 10 webhooks", inBatches, 10, 2},
		{"wide", "batches of 100, 2,000 webhooks", inBatches, 2000, 2},
	} {
		b.Run(c.name, func(b *testing.B) {
			r := newRig(b)
			customers := r.customers(c.webhooks)
			rate := median(runs, func() float64 { return r.rate(c.load, customers, scaled(50_000)) })
			bars = append(bars, bar{c.label, rate})
			if river == 0 { // The baseline was not picked.
				note(b, c.label, "%.0f/s", rate)
			} else {
				judge(b, c.label, fmt.Sprintf("1/%d of the baseline", c.share), rate >= river/float64(c.share), "%.0f/s, %.2f of the baseline", rate, rate/river)
			}
			r.judgeMemory()
		})
	}
}

func (r *rig) judgeMemory() {
	r.b.Helper()
	peak := r.peakMemory()
	judge(r.b, "  peak memory", "200 MiB", peak <= 200, "%.0f MiB", peak)
}

func BenchmarkIdle(b *testing.B) {
	r := newRig(b)
	r.rate(oneByOne, r.customers(10), 10)
	time.Sleep(time.Minute) // Polling makes garbage, so the heap takes a while to settle.
	idle, _ := r.memory()
	judge(b, "idle memory", "60 MiB", idle <= 60, "%.0f MiB", idle)
}

func BenchmarkTenfold(b *testing.B) {
	r := newRig(b)
	customers := r.customers(10)
	usual := median(runs, func() float64 { return r.rate(inBatches, customers, scaled(50_000)) })
	before := r.peakMemory()
	tenfold := r.rate(inBatches, customers, 10*scaled(50_000))
	r.judgeAgainst("ten times the events", tenfold, usual, before)
}

// judgeAgainst compares a rate, and the peak memory so far, with those of an easier time.
func (r *rig) judgeAgainst(measure string, rate, usualRate, usualPeak float64) {
	r.b.Helper()
	peak := r.peakMemory()
	judge(r.b, measure, "rate within 20 %", rate >= 0.8*usualRate, "%.0f/s, %+.0f %%", rate, 100*(rate/usualRate-1))
	judge(r.b, "  peak memory", "flat", peak <= 1.2*usualPeak, "%.0f MiB, from %.0f", peak, usualPeak)
}
