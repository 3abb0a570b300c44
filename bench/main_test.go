// Package bench measures the real binary through its public API, on a PostgreSQL with its
// default, durable settings. It reads /proc, so it needs Linux. Run it with "make bench";
// docs/performance.md explains the figures.
package bench

import (
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/redial-webhooks/redial/internal/testenv"
)

var (
	payloadsFlag = flag.String("payloads", "", "a folder of .json files to publish in turn, instead of 1 KiB events")
	scaleFlag    = flag.Float64("scale", 1, "multiplies the number of events, for a shorter or a longer run")
	chartFlag    = flag.String("chart", "", "where to write the throughput chart, as SVG")
)

func TestMain(m *testing.M) {
	code := testenv.Main(m)
	if err := summarize(os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// scaled returns a number of events, in whole batches.
func scaled(events int) int { return max(int(float64(events)**scaleFlag)/batchSize, 1) * batchSize }

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
