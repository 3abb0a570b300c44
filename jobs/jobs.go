// Package jobs holds Redial's River workers, and River's settings. A worker makes
// one call and turns the answer into River's terms; the jobs themselves are defined
// in the jobargs package.
//
// Start at [NewClient].
package jobs

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivertype"
	"golang.org/x/sync/semaphore"

	"github.com/redial-webhooks/redial/internal/account"
	"github.com/redial-webhooks/redial/internal/engine"
	"github.com/redial-webhooks/redial/internal/history"
	"github.com/redial-webhooks/redial/internal/jobargs"
	"github.com/redial-webhooks/redial/internal/mail"
	"github.com/redial-webhooks/redial/internal/node"
	"github.com/redial-webhooks/redial/internal/store"
)

const (
	// StopTimeout is how long a stopping client waits for its jobs: time for an attempt
	// to use the longest timeouts that a policy may have, and for its result to be saved.
	StopTimeout = 130 * time.Second

	sweepInterval = 15 * time.Second
	// River tells other nodes of an insert at most this often, and this is its minimum.
	notifyCooldown = time.Millisecond
	// Webhooks often fail together, and their notices must not then crowd out deliveries.
	noticePace = 100 * time.Millisecond
)

// Config holds what the workers call.
type Config struct {
	DB       *store.DB
	Node     *node.Node
	Engine   *engine.Engine
	Accounts *account.Accounts
	History  *history.History
	Mailer   *mail.Mailer
	Log      *slog.Logger
}

// NewInserter returns a client that can only insert jobs, in a caller's transaction.
func NewInserter(clock *store.Clock, log *slog.Logger) (*river.Client[pgx.Tx], error) {
	return river.NewClient(riverpgxv5.New(nil), &river.Config{Schema: store.Schema, FetchCooldown: notifyCooldown, Logger: log, Test: onClock(clock)})
}

// NewClient returns a client that works all of Redial's jobs once it is started. When
// stopping ends, jobs take on no more deliveries, and long housekeeping breaks off and
// is left for another node.
func NewClient(stopping context.Context, c Config) (*river.Client[pgx.Tx], error) {
	workers := river.NewWorkers()
	river.AddWorker(workers, &deliverWorker{engine: c.Engine, stopping: stopping.Done(), capacity: semaphore.NewWeighted(nodeCapacity)})
	river.AddWorker(workers, &wakeWorker{engine: c.Engine})
	river.AddWorker(workers, &releaseWorker{engine: c.Engine})
	river.AddWorker(workers, &replayWorker{engine: c.Engine})
	river.AddWorker(workers, &announceWorker{engine: c.Engine})
	river.AddWorker(workers, &mailWorker{Config: c})
	river.AddWorker(workers, &sweepWorker{engine: c.Engine, history: c.History})
	river.AddWorker(workers, &eraseWorker{history: c.History})

	return river.NewClient(riverpgxv5.New(c.DB.River), &river.Config{
		ID:         c.Node.ID(),
		Schema:     store.Schema,
		Logger:     c.Log,
		Workers:    workers,
		Middleware: []rivertype.Middleware{c.Node, interruptCleanup(stopping), logErrors(c.Log)},
		Queues: map[string]river.QueueConfig{
			// Windows and nodeCapacity limit the attempts, so MaxWorkers need not. Only a
			// poll finds a snoozed job, so the interval is how late a retry can be.
			jobargs.QueueDeliver: {MaxWorkers: river.QueueNumWorkersMax, FetchCooldown: 5 * time.Millisecond, FetchPollInterval: 100 * time.Millisecond},
			jobargs.QueueReplay:  {MaxWorkers: 2},
			jobargs.QueueNotice:  {MaxWorkers: 16, FetchCooldown: noticePace},
			jobargs.QueueMail:    {MaxWorkers: 4, FetchCooldown: noticePace},
			jobargs.QueueCleanup: {MaxWorkers: 2},
		},
		PeriodicJobs: []*river.PeriodicJob{river.NewPeriodicJob(
			river.PeriodicInterval(sweepInterval),
			func() (river.JobArgs, *river.InsertOpts) { return jobargs.Sweep{}, nil },
			&river.PeriodicJobOpts{RunOnStart: true},
		)},
		FetchCooldown:   notifyCooldown,
		RetryPolicy:     soon{&c.DB.Clock},
		Test:            onClock(&c.DB.Clock),
		JobTimeout:      -1, // Attempts have their own timeouts, and a result must outwait an outage.
		SoftStopTimeout: StopTimeout,
		PollOnly:        c.DB.Pooled,
		// During an upgrade, a newer node's jobs wait for a node that knows them.
		FetchOnlyKnownKinds: true,
		// The attempt log is the record; a finished job says nothing more.
		CompletedJobRetentionPeriod: time.Minute,
	})
}

// soon retries Redial's own failures within a minute. River's default would wait
// for days, and a job that has failed may hold one of a webhook's slots.
type soon struct{ clock *store.Clock }

func (s soon) NextRetry(job *rivertype.JobRow) time.Time {
	return s.clock.Now().Add(min(time.Duration(job.Attempt)*time.Second, time.Minute))
}

// logErrors is needed because River logs a job's error only as information.
func logErrors(log *slog.Logger) river.WorkerMiddlewareFunc {
	return func(ctx context.Context, job *rivertype.JobRow, next func(context.Context) error) error {
		err := next(ctx)
		if err != nil && !errors.Is(err, &river.JobSnoozeError{}) && ctx.Err() == nil {
			log.ErrorContext(ctx, "job failed", "kind", job.Kind, "job_id", job.ID, "error", err)
		}
		return err
	}
}
