package policy_test

import (
	"flag"
	"log"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var epoch = time.Date(2031, time.March, 3, 9, 0, 0, 0, time.UTC)

// TestMain fixes the seed, so that a failure is a change's doing. To explore, pass
// -rapid.seed=0 -rapid.checks=100000.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "500", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			log.Fatal(err)
		}
	}
	m.Run()
}

func durations(least, most time.Duration) *rapid.Generator[time.Duration] {
	return rapid.Map(rapid.Int64Range(int64(least), int64(most)), func(n int64) time.Duration { return time.Duration(n) })
}
