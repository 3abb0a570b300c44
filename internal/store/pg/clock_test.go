package pg

import (
	"testing"
	"time"
)

func TestAClockMovesOnlyAsFarAsAReadingProves(t *testing.T) {
	const ms = time.Millisecond
	var clock Clock
	asked := time.Now()
	for _, step := range []struct {
		name                 string
		read, answered, want time.Duration // The first two count from the question.
	}{
		{"clocks that agree", 1 * ms, 2 * ms, 0},
		{"a slow answer", 1 * ms, 2000 * ms, 0},
		{"the node jumps ahead", -29990 * ms, 20 * ms, -29990 * ms},
		{"a quicker reading", -29999 * ms, 2 * ms, -29999 * ms},
		{"a slow question", -28000 * ms, 2001 * ms, -29999 * ms},
		{"the node jumps behind", 30001 * ms, 2 * ms, 29999 * ms},
	} {
		clock.observe(asked, asked.Add(step.read), asked.Add(step.answered))
		if got := clock.Offset(); got != step.want {
			t.Errorf("%s: got an offset of %v, want %v", step.name, got, step.want)
		}
	}
}
