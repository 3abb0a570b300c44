package testenv

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// RepairLogged is what a node logs when it has given new jobs to work that had lost them.
const RepairLogged = "repaired work whose job was gone"

const unaskedRepair = "work was left without a job, and needed a repair; if the test loses jobs on purpose, call testenv.ExpectRepairs"

// ExpectRepairs lets the nodes that a test starts repair work whose job is gone. Any other
// test fails on a repair, which would otherwise hide the bug that lost the job.
func ExpectRepairs(tb testing.TB) {
	w := repairWatchOf(tb)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.expected = true
}

// A repairWatch reads the logs of one test's nodes for repairs.
type repairWatch struct {
	mu       sync.Mutex
	logs     []*Buffer
	expected bool
}

// repairWatches holds the watch of each running test that has one.
var repairWatches sync.Map

func repairWatchOf(tb testing.TB) *repairWatch {
	stored, existed := repairWatches.LoadOrStore(tb, new(repairWatch))
	if !existed {
		tb.Cleanup(func() {
			if hasUnaskedRepair(tb) {
				tb.Error(unaskedRepair)
			}
			repairWatches.Delete(tb)
		})
	}
	return stored.(*repairWatch)
}

// watchForRepairs fails the test at its end if the log tells of a repair.
func watchForRepairs(tb testing.TB, log *Buffer) {
	w := repairWatchOf(tb)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.logs = append(w.logs, log)
}

// watchedLogs returns the logs that must not tell of a repair: none, if the test expects repairs.
func watchedLogs(tb testing.TB) []*Buffer {
	stored, ok := repairWatches.Load(tb)
	if !ok {
		return nil
	}
	w := stored.(*repairWatch)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.expected {
		return nil
	}
	return slices.Clone(w.logs)
}

func hasUnaskedRepair(tb testing.TB) bool {
	return slices.ContainsFunc(watchedLogs(tb), func(log *Buffer) bool { return strings.Contains(log.String(), RepairLogged) })
}

// expectNothingToRepair runs a repair at the end of a test, since most tests end before the
// node's own first round.
func expectNothingToRepair(tb testing.TB, node *Node) {
	if tb.Failed() || len(watchedLogs(tb)) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(tb.Context()), 5*time.Second)
	defer cancel()
	repaired, _ := node.Queue.Repair(ctx) // The test may have stopped the node, or broken its database.
	if repaired > 0 {
		tb.Error(unaskedRepair)
	}
}
