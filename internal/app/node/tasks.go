package node

import (
	"context"
	"maps"
	"slices"
	"time"
)

// reminderInterval is how often a task that keeps failing is logged again.
const reminderInterval = time.Minute

// Repeat calls a background task at an interval until ctx ends. It logs when the task
// begins to fail, now and then while it fails, and when it works again.
func (n *Node) Repeat(ctx context.Context, interval time.Duration, name string, task func(context.Context) error) {
	var loggedAt time.Time // Zero while the task works.
	for ticks := time.Tick(interval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		switch err := task(ctx); {
		case ctx.Err() != nil:
			return
		case err != nil && time.Since(loggedAt) > reminderInterval:
			n.setFailing(name, true)
			n.log.ErrorContext(ctx, name+" failed", "error", err)
			loggedAt = time.Now()
		case err == nil && !loggedAt.IsZero():
			n.setFailing(name, false)
			n.log.InfoContext(ctx, name+" works again")
			loggedAt = time.Time{}
		}
	}
}

func (n *Node) setFailing(task string, failing bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if failing {
		n.failing[task] = true
	} else {
		delete(n.failing, task)
	}
}

// FailingTasks returns the names of the background tasks whose last run failed.
func (n *Node) FailingTasks() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Sorted(maps.Keys(n.failing))
}
