package testenv_test

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// A trial is a test whose failures are only recorded.
type trial struct {
	testing.TB
	failures []string
	cleanups []func()
}

func (tr *trial) Cleanup(f func())    { tr.cleanups = append(tr.cleanups, f) }
func (tr *trial) Failed() bool        { return len(tr.failures) > 0 }
func (tr *trial) Error(args ...any)   { tr.failures = append(tr.failures, fmt.Sprint(args...)) }
func (tr *trial) Logf(string, ...any) {}

func (tr *trial) Fatalf(format string, args ...any) {
	tr.Error(fmt.Sprintf(format, args...))
	runtime.Goexit()
}

// failuresOf runs a test with its cleanups, and returns what it failed with.
func failuresOf(t *testing.T, test func(testing.TB)) string {
	t.Helper()
	tr := &trial{TB: t}
	runApart(func() { test(tr) })
	for _, cleanUp := range slices.Backward(tr.cleanups) {
		runApart(cleanUp)
	}
	return strings.Join(tr.failures, "\n")
}

// runApart runs a step of a trial on a goroutine of its own, so that Fatalf ends only that step.
func runApart(step func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		step()
	}()
	<-done
}

// leakSlot makes a lane that needs a repair.
func leakSlot(tb testing.TB, api *testenv.API, databaseURL string) {
	tb.Helper()
	api.CreateOrganization("acme")
	api.CreateWebhook("acme", testenv.NewReceiver(tb).URL)
	conn, err := pgx.Connect(tb.Context(), databaseURL)
	if err != nil {
		tb.Fatalf("connect: %v", err)
	}
	defer conn.Close(tb.Context())
	if _, err := conn.Exec(tb.Context(), `UPDATE redial.lanes SET in_flight = 1, pending = 1`); err != nil {
		tb.Fatalf("leak a slot: %v", err)
	}
}

func TestWhatFailsATest(t *testing.T) {
	t.Parallel()
	testenv.Slow(t) // Most cases wait for a round of repairs.
	never := func() bool { return false }
	for name, c := range map[string]struct {
		test func(testing.TB)
		want string
	}{
		"a repair that is still due at the end": {want: "call testenv.ExpectRepairs", test: func(tb testing.TB) {
			env := testenv.New(tb)
			leakSlot(tb, env.API, env.Config.DatabaseURL)
		}},
		"a repair during a wait": {want: "after a repair", test: func(tb testing.TB) {
			env := testenv.New(tb)
			leakSlot(tb, env.API, env.Config.DatabaseURL)
			testenv.Eventually(tb, "nothing", never)
		}},
		"a repair by the real binary": {want: "call testenv.ExpectRepairs", test: func(tb testing.TB) {
			database := testenv.Database(tb)
			node, api := testenv.Serve(tb, database)
			leakSlot(tb, api, database)
			node.WaitForOutput(testenv.RepairLogged)
		}},
		"not a repair that it asked for": {test: func(tb testing.TB) {
			testenv.ExpectRepairs(tb)
			env := testenv.New(tb)
			leakSlot(tb, env.API, env.Config.DatabaseURL)
			testenv.Eventually(tb, "the repair", func() bool { return strings.Contains(env.Log.String(), testenv.RepairLogged) })
		}},
		"too many heartbeats": {want: "want at most the 2 of 1s", test: func(tb testing.TB) {
			testenv.New(tb).Within(time.Second, "nothing", never)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got := failuresOf(t, c.test)
			if !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
				t.Errorf("got failures %q, want %q", got, c.want)
			}
		})
	}
}
