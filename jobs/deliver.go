package jobs

import (
	"context"
	"time"

	"github.com/riverqueue/river"

	"github.com/redial-webhooks/redial/internal/engine"
	"github.com/redial-webhooks/redial/internal/jobargs"
)

// shift is how long a job may take on further deliveries. They then go to new jobs,
// which any node may fetch, so that work spreads to a node that has just joined.
const shift = 5 * time.Second

// A deliverWorker makes first attempts, retries, replays and resends alike.
type deliverWorker struct {
	river.WorkerDefaults[jobargs.Deliver]
	engine   *engine.Engine
	stopping <-chan struct{}
}

func (w *deliverWorker) Work(ctx context.Context, job *river.Job[jobargs.Deliver]) error {
	began := time.Now()
	return orSnooze(w.engine.Deliver(ctx, job.Args, func() bool {
		select {
		case <-w.stopping:
			return false
		default:
			return time.Since(began) < shift
		}
	}))
}

type wakeWorker struct {
	river.WorkerDefaults[jobargs.Wake]
	engine *engine.Engine
}

func (w *wakeWorker) Work(ctx context.Context, job *river.Job[jobargs.Wake]) error {
	return orSnooze(w.engine.Wake(ctx, job.Args))
}

func orSnooze(snooze time.Duration, err error) error {
	if snooze > 0 {
		return river.JobSnooze(snooze) // Unlike an error, this spends none of River's tries.
	}
	return err
}

type releaseWorker struct {
	river.WorkerDefaults[jobargs.Release]
	engine *engine.Engine
}

func (w *releaseWorker) Work(ctx context.Context, job *river.Job[jobargs.Release]) error {
	return w.engine.Release(ctx, job.Args.WebhookID)
}

type replayWorker struct {
	river.WorkerDefaults[jobargs.Replay]
	engine *engine.Engine
}

func (w *replayWorker) Work(ctx context.Context, job *river.Job[jobargs.Replay]) error {
	return w.engine.AdvanceReplay(ctx, job.Args.ReplayID)
}
