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

	"github.com/redial-webhooks/redial/internal/account"
	"github.com/redial-webhooks/redial/internal/dispatch"
	"github.com/redial-webhooks/redial/internal/history"
	"github.com/redial-webhooks/redial/internal/mail"
	"github.com/redial-webhooks/redial/internal/publish"
	"github.com/redial-webhooks/redial/internal/queue"
	"github.com/redial-webhooks/redial/internal/queue/jobargs"
	"github.com/redial-webhooks/redial/internal/recovery"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/store/pg"
)

const (
	// StopTimeout is how long a stopping client waits for its jobs: time for an attempt
	// to use the longest timeouts that a policy may have, and for its result to be saved.
	StopTimeout = 130 * time.Second

	sweepInterval = 15 * time.Second
	// A job that outlives its first seconds has an attempt in flight, or a delivery that waits for
	// memory. The dispatcher allows fewer than this of both together, so a new job finds a worker.
	maxDeliverJobs = river.QueueNumWorkersMax
)

// A Node is the process that works the jobs. As a middleware, it sees each of them run.
type Node interface {
	rivertype.Middleware
	ID() string
}

// Config holds what the workers call.
type Config struct {
	DB         *store.DB
	Node       Node
	Queue      *queue.Queue
	Committer  *queue.Committer
	Publisher  *publish.Publisher
	Dispatcher *dispatch.Dispatcher
	Recovery   *recovery.Recovery
	Accounts   *account.Accounts
	History    *history.History
	Mailer     *mail.Mailer
	Log        *slog.Logger

	OnSweepFailure func() // Called for each run of the sweep that fails.
}

// NewClient returns a client that works all of Redial's jobs once it is started. When
// stopping ends, jobs take on no more deliveries, and long housekeeping breaks off and
// is left for another node.
func NewClient(stopping context.Context, c Config) (*river.Client[pgx.Tx], error) {
	workers := river.NewWorkers()
	river.AddWorker(workers, &deliverWorker{dispatcher: c.Dispatcher, stopping: stopping})
	river.AddWorker(workers, &endLeaseWorker{dispatcher: c.Dispatcher})
	river.AddWorker(workers, &wakeWorker{committer: c.Committer})
	river.AddWorker(workers, &unblockWorker{queue: c.Queue})
	river.AddWorker(workers, &reopenWorker{queue: c.Queue})
	river.AddWorker(workers, &replayWorker{recovery: c.Recovery})
	river.AddWorker(workers, &announceWorker{Config: c})
	river.AddWorker(workers, &mailWorker{Config: c})
	river.AddWorker(workers, &mailLinkWorker{Config: c})
	river.AddWorker(workers, &sweepWorker{queue: c.Queue, history: c.History, accounts: c.Accounts})
	river.AddWorker(workers, &eraseWorker{history: c.History})

	return river.NewClient(riverpgxv5.New(c.DB.River.Pool), &river.Config{
		ID:           c.Node.ID(),
		Schema:       store.Schema,
		Logger:       c.Log,
		Workers:      workers,
		Middleware:   []rivertype.Middleware{c.Node, takeTurns(stopping), interruptCleanup(stopping)},
		ErrorHandler: errorReporter{c.Log, c.OnSweepFailure},
		Queues: map[string]river.QueueConfig{
			jobargs.QueueDeliver: {MaxWorkers: maxDeliverJobs, FetchCooldown: 5 * time.Millisecond, FetchPollInterval: jobargs.DeliverPoll},
			jobargs.QueueReplay:  {MaxWorkers: maxJobsInLine},
			jobargs.QueueNotice:  {MaxWorkers: maxJobsInLine, FetchCooldown: noticePace},
			jobargs.QueueMail:    {MaxWorkers: maxJobsInLine, FetchCooldown: noticePace},
			jobargs.QueueCleanup: {MaxWorkers: 2},
			jobargs.QueueSweep:   {MaxWorkers: 1},
		},
		PeriodicJobs: []*river.PeriodicJob{river.NewPeriodicJob(
			river.PeriodicInterval(sweepInterval),
			func() (river.JobArgs, *river.InsertOpts) { return jobargs.Sweep{}, nil },
			&river.PeriodicJobOpts{RunOnStart: true},
		)},
		FetchCooldown:   river.FetchCooldownMin,
		RetryPolicy:     soon{&c.DB.Clock},
		Test:            onClock(&c.DB.Clock),
		JobTimeout:      -1, // Attempts have their own timeouts, and a result must outwait an outage.
		SoftStopTimeout: StopTimeout,
		PollOnly:        c.DB.Pooled,
		// The attempt log is the record; a finished job says nothing more.
		CompletedJobRetentionPeriod: time.Minute,
	})
}

// soon retries Redial's own failures within a minute. River's default would wait
// for days, and a job that has failed may have one of a webhook's slots.
type soon struct{ clock *pg.Clock }

func (s soon) NextRetry(job *rivertype.JobRow) time.Time {
	return s.clock.Now().Add(min(time.Duration(job.Attempt)*time.Second, time.Minute))
}

// errorReporter logs a job's error, which River logs only as information. It also counts the
// sweep's failures, which would otherwise show only as a disk that fills.
type errorReporter struct {
	log            *slog.Logger
	onSweepFailure func()
}

func (r errorReporter) HandleError(ctx context.Context, job *rivertype.JobRow, err error) *river.ErrorHandlerResult {
	if !errors.Is(err, context.Canceled) {
		r.log.ErrorContext(ctx, "job failed", "kind", job.Kind, "job_id", job.ID, "error", err)
		r.count(job)
	}
	return nil
}

// HandlePanic has nothing to log, since River logs a panic as an error.
func (r errorReporter) HandlePanic(_ context.Context, job *rivertype.JobRow, _ any, _ string) *river.ErrorHandlerResult {
	r.count(job)
	return nil
}

func (r errorReporter) count(job *rivertype.JobRow) {
	if job.Kind == (jobargs.Sweep{}).Kind() {
		r.onSweepFailure()
	}
}
