package policy_test

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/redial-webhooks/redial/internal/policy"
)

var rates = rapid.Float64Range(0.0001, 1e6)

func TestABucketAllowsItsRateAndOneBurstInAnySpanWhateverTheClocks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rate, now := rates.Draw(t, "rate"), epoch
		b := policy.Bucket{}.WithRate(rate, now)
		type taking struct {
			at time.Time // The latest that any node has seen.
			n  int32
		}
		var takings []taking

		for range 30 {
			now = now.Add(durations(0, 3*time.Second).Draw(t, "pause"))
			nodeNow := now.Add(-durations(0, time.Second).Draw(t, "lag"))
			n := b.Allows(rapid.Int32Range(1, 2e6).Draw(t, "wanted"), nodeNow)
			b = b.Take(n, nodeNow)
			takings = append(takings, taking{b.At, n})
		}

		for i, first := range takings {
			total := 0.0
			for _, last := range takings[i:] {
				total += float64(last.n)
				if limit := max(rate, 1) + rate*last.at.Sub(first.at).Abs().Seconds(); last.at.Before(first.at) || last.n < 0 || total > limit+1e-6 {
					t.Fatalf("took %v from %v to %v, want at most %v", total, first.at, last.at, limit)
				}
			}
		}
	})
}

func TestAnEmptyBucketSaysWhenItAllowsAgain(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rate, now := rates.Draw(t, "rate"), epoch.Add(durations(0, time.Second).Draw(t, "start"))
		b := policy.Bucket{}.WithRate(rate, now)
		burst := b.Allows(2e6, now)
		if burst != int32(max(rate, 1)) {
			t.Fatalf("the burst is %d, want one second's worth", burst)
		}

		b = b.Take(burst, now)

		next := b.NextAt()
		if early := next.Add(-3 * time.Millisecond); b.Allows(1, early) != 0 || b.Allows(1, next) != 1 {
			t.Fatalf("allows %d at %v and %d just before, want 1 and 0", b.Allows(1, next), next, b.Allows(1, early))
		}
	})
}

func TestChangingALimitRefillsNothingAndRemovingItAllowsAll(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		b := policy.Bucket{}.WithRate(rates.Draw(t, "rate"), epoch)
		b = b.Take(b.Allows(2e6, epoch), epoch)

		if got := b.WithRate(rates.Draw(t, "new rate"), epoch).Allows(9, epoch); got != 0 {
			t.Fatalf("allows %d under another limit, want 0", got)
		}
		if got := b.WithRate(0, epoch).Take(9, epoch).Allows(9, epoch); got != 9 {
			t.Fatalf("allows %d under no limit, want 9", got)
		}
	})
}
