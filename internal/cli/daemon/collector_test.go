package daemon

import "testing"

func TestOnlyASmallHeapIsCollectedLessOften(t *testing.T) {
	for liveMiB, want := range map[uint64]int{0: 300, 8: 300, 30: 200, 50: 100, 4096: 100} {
		if got := gcPercent(liveMiB << 20); got != want {
			t.Errorf("with %d MiB live, got GOGC %d, want %d", liveMiB, got, want)
		}
	}
}
