// Package bench measures the real binary through its public API, in turns with the last
// release, on a PostgreSQL with durable settings. It reads /proc, so it needs Linux. Run it
// with "make bench"; docs/operators/performance.md explains the figures.
package bench

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"testing"

	"github.com/redial-webhooks/redial/internal/testenv"
)

var (
	outFlag        = flag.String("out", "../bin", "the folder for the tables, the chart and the profiles")
	pairsFlag      = flag.Int("pairs", 5, "how many turns each build gets for a figure")
	againstFlag    = flag.String("against", "", "a commit to compare with, instead of the release")
	aloneFlag      = flag.Bool("alone", false, "measure the working tree without the release")
	scaleFlag      = flag.Float64("scale", 1, "multiplies the numbers of events, and the time for which latency is watched")
	fullFlag       = flag.Bool("full", false, "use a million rows for bulk operations and histories, and time the sweep; implies -soak, and takes hours")
	soakFlag       = flag.Bool("soak", false, "run Steady, which sends 5 million events, and Snapshot")
	payloadsFlag   = flag.String("payloads", "", "a folder of .json files to publish in turn, instead of 1 KiB events")
	profileFlag    = flag.Bool("profile", false, "write a CPU profile of the working tree's node for each load")
	statementsFlag = flag.Bool("statements", false, "print what each SQL statement of the working tree cost under each load")
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(800) // The load shares the cores with Redial, so it spends memory to save time.
	code := testenv.Main(m)
	if err := errors.Join(stopPostgres(), summarize()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

// compare measures the baseline and the working tree in turns, and alternates which goes first.
func compare(b *testing.B, d distance, measure func(*rig)) {
	b.Helper()
	comparePairs(b, *pairsFlag, d, measure)
}

func comparePairs(b *testing.B, pairs int, d distance, measure func(*rig)) {
	b.Helper()
	for pair := range pairs {
		for _, v := range []version{version(pair % 2), version(1 - pair%2)} {
			if v == current || !*aloneFlag {
				takeTurn(b, turn{v, pair}, d, measure)
			}
		}
	}
}

// once measures the working tree, for a figure that is not compared with the baseline.
func once(b *testing.B, measure func(*rig)) {
	b.Helper()
	takeTurn(b, turn{current, 0}, near, measure)
}

// takeTurn gives a measurement a rig of its own. No other node or database exists meanwhile.
func takeTurn(b *testing.B, t turn, d distance, measure func(*rig)) {
	b.Helper()
	b.Run(fmt.Sprint(t.version, "-", t.pair+1), func(b *testing.B) {
		r := newRig(b, t, d)
		defer r.kill()
		measure(r)
	})
	must(b, writeReports()) // An interrupted run keeps what it has measured.
}

// scaled returns a number of events, in whole batches.
func scaled(events int) int { return max(int(float64(events)**scaleFlag)/batchSize, 1) * batchSize }

// millionOr returns the size of a figure that is meant for a million rows.
func millionOr(fewer int) int {
	if *fullFlag {
		return scaled(1_000_000)
	}
	return scaled(fewer)
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
