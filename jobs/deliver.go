package jobs

import (
	"context"
	"time"

	"github.com/riverqueue/river"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/redial-webhooks/redial/internal/engine"
	"github.com/redial-webhooks/redial/internal/group"
	"github.com/redial-webhooks/redial/internal/jobargs"
)

// shift is how long a job may take on further deliveries. They then go to new jobs,
// which any node may fetch, so that work spreads to a node that has just joined.
const shift = 5 * time.Second

// nodeCapacity is how many attempts a node makes at once. It bounds the node's memory and
// sockets; in all but the worst of times, windows set a far lower limit.
const nodeCapacity = 10_000

// A deliverWorker makes first attempts, retries, replays and resends alike.
type deliverWorker struct {
	river.WorkerDefaults[jobargs.Deliver]
	engine   *engine.Engine
	stopping <-chan struct{}
	capacity *semaphore.Weighted
}

func (w *deliverWorker) Work(ctx context.Context, job *river.Job[jobargs.Deliver]) error {
	began := time.Now()
	willing := func() bool {
		select {
		case <-w.stopping:
			return false
		default:
			return time.Since(began) < shift
		}
	}
	var tickets errgroup.Group // With no context, so that one's failure cuts no other short.
	for _, ticket := range job.Args.Tickets {
		tickets.Go(func() (err error) {
			defer group.Recover(&err)
			if err := w.capacity.Acquire(ctx, 1); err != nil {
				return err
			}
			defer w.capacity.Release(1)
			return orSnooze(w.engine.Deliver(ctx, ticket, willing))
		})
	}
	return tickets.Wait()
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
