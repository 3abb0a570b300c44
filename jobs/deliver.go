package jobs

import (
	"context"

	"github.com/riverqueue/river"

	"github.com/redial-webhooks/redial/internal/engine"
	"github.com/redial-webhooks/redial/internal/jobargs"
)

// A deliverWorker makes first attempts, retries, replays and resends alike.
type deliverWorker struct {
	river.WorkerDefaults[jobargs.Deliver]
	engine *engine.Engine
}

func (w *deliverWorker) Work(ctx context.Context, job *river.Job[jobargs.Deliver]) error {
	snooze, err := w.engine.Deliver(ctx, job.Args)
	if snooze > 0 {
		return river.JobSnooze(snooze) // Unlike an error, this spends none of River's tries.
	}
	return err
}

type replayWorker struct {
	river.WorkerDefaults[jobargs.Replay]
	engine *engine.Engine
}

func (w *replayWorker) Work(ctx context.Context, job *river.Job[jobargs.Replay]) error {
	return w.engine.AdvanceReplay(ctx, job.Args.ReplayID)
}
