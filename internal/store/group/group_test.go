package group_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/redial-webhooks/redial/internal/store/group"
)

var (
	errPoison = errors.New("poison")
	errOutage = errors.New("outage")
)

// A rig is a runner whose items say how their run goes, and weigh as much as they
// have plus signs, and one more.
type rig struct {
	group.Runner[string, string]
	t       *testing.T
	gate    chan struct{} // Stalls the items that begin with "slow".
	runs    chan string
	answers map[string]chan error
}

func withRig(t *testing.T, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, gate: make(chan struct{}), runs: make(chan string, 100), answers: make(map[string]chan error)}
		r.Limit, r.Run = 4, r.run
		r.Weigh = func(item string) int { return 1 + strings.Count(item, "+") }
		r.Blameless = func(err error) bool { return errors.Is(err, errOutage) }
		test(t, r)
	})
}

func (r *rig) run(_ context.Context, items []string) ([]string, error) {
	r.runs <- strings.Join(items, " ")
	switch {
	case strings.HasPrefix(items[0], "slow"):
		<-r.gate
	case slices.Contains(items, "poison"):
		return nil, errPoison
	case slices.Contains(items, "outage"):
		return nil, errOutage
	case slices.Contains(items, "panic"):
		panic("boom")
	}
	return items, nil
}

// call makes a call for each item in turn, and lets it get as far as it can.
func (r *rig) call(ctx context.Context, items ...string) {
	for _, item := range items {
		answer := make(chan error, 1)
		r.answers[item] = answer
		go func() {
			echo, err := r.Do(ctx, item)
			if err == nil && echo != item {
				r.t.Errorf("%s got the answer to %s", item, echo)
			}
			answer <- err
		}()
		synctest.Wait()
	}
}

// expectRuns opens the gate, and compares all the groups that were run.
func (r *rig) expectRuns(want ...string) {
	r.t.Helper()
	close(r.gate)
	synctest.Wait()
	var got []string
	for len(r.runs) > 0 {
		got = append(got, <-r.runs)
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("got runs %q, want %q", got, want)
	}
}

func (r *rig) expectAnswer(want error, items ...string) {
	r.t.Helper()
	for _, item := range items {
		if got := <-r.answers[item]; !errors.Is(got, want) {
			r.t.Errorf("%s: got error %v, want %v", item, got, want)
		}
	}
}

func TestALoneCallWaitsForNothing(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.call(t.Context(), "a", "b")
		r.expectRuns("a", "b")
		r.expectAnswer(nil, "a", "b")
	})
}

func TestCallsThatWaitShareRunsInOrderUpToTheLimit(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.call(t.Context(), "slow", "a", "b+", "c", "d++", "e+", "f")
		if len(r.answers["slow"]) > 0 {
			t.Error("a call was answered before its run ended")
		}
		r.expectRuns("slow", "a b+ c", "d++", "e+ f")
	})
}

func TestAnOwnersCallIsInTheNextRunHoweverManyOfAnothersWait(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.Owner = func(item string) string { return item[:1] }
		r.call(t.Context(), "slow", "s1++++", "s2+", "s3+", "s4+", "quiet")
		r.expectRuns("slow", "quiet", "s1++++", "s2+ s3+", "s4+")
	})
}

func TestAnOwnerIsNotPutOffForWorkThatKeptNobodyWaiting(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.Owner = func(item string) string { return item[:1] }
		r.call(t.Context(), "b1++++++++++++", "slow", "s1+++", "s2+++", "b2+++")
		r.expectRuns("b1++++++++++++", "slow", "b2+++", "s1+++", "s2+++")
	})
}

func TestAFailedGroupIsSplitUntilTheCulpritStandsAlone(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.call(t.Context(), "slow", "a", "b", "poison", "c")
		r.expectRuns("slow", "a b poison c", "a b", "poison c", "poison", "c")
		r.expectAnswer(nil, "a", "b", "c")
		r.expectAnswer(errPoison, "poison")
	})
}

func TestABlamelessErrorFailsItsGroupAtOnce(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.call(t.Context(), "slow", "a", "outage")
		r.expectRuns("slow", "a outage")
		r.expectAnswer(errOutage, "a", "outage")
	})
}

func TestAPanicFailsOnlyItsOwnCall(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.call(t.Context(), "slow", "panic", "a")
		r.expectRuns("slow", "panic a", "panic", "a")
		r.expectAnswer(nil, "a")
		if got := fmt.Sprint(<-r.answers["panic"]); !strings.HasPrefix(got, "panic: boom") {
			t.Errorf("got error %s, want the panic", got)
		}
	})
}

func TestACallThatGivesUpReturnsAtOnceAndIsNotRun(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		ctx, cancel := context.WithCancel(t.Context())
		r.call(ctx, "slow", "a")
		r.call(t.Context(), "b")
		cancel()
		r.expectAnswer(context.Canceled, "slow", "a")
		r.expectRuns("slow", "b")
	})
}

func TestAnItemOverTheLimitRunsAlone(t *testing.T) {
	withRig(t, func(t *testing.T, r *rig) {
		r.call(t.Context(), "slow", "a", "b++++", "c")
		r.expectRuns("slow", "a", "b++++", "c")
	})
}
