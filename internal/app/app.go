// Package app wires a node together, starts it and stops it. Start at [Start].
package app

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/redial-webhooks/redial/internal/account"
	"github.com/redial-webhooks/redial/internal/budget"
	"github.com/redial-webhooks/redial/internal/console"
	"github.com/redial-webhooks/redial/internal/destination"
	"github.com/redial-webhooks/redial/internal/dispatch"
	"github.com/redial-webhooks/redial/internal/egress"
	"github.com/redial-webhooks/redial/internal/history"
	"github.com/redial-webhooks/redial/internal/intake"
	"github.com/redial-webhooks/redial/internal/keyring"
	"github.com/redial-webhooks/redial/internal/mail"
	"github.com/redial-webhooks/redial/internal/metrics"
	"github.com/redial-webhooks/redial/internal/node"
	"github.com/redial-webhooks/redial/internal/publish"
	"github.com/redial-webhooks/redial/internal/queue"
	"github.com/redial-webhooks/redial/internal/recovery"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/traffic"
	"github.com/redial-webhooks/redial/internal/webhook"
	"github.com/redial-webhooks/redial/jobs"
	"github.com/redial-webhooks/redial/server"
)

// reviewInterval is how often each node looks for changes of health that time alone
// brings. A job would depend on River's leader, which can be away for longer.
const reviewInterval = 2 * time.Second

// repairInterval is how often each node looks for work whose job is gone.
const repairInterval = 10 * time.Second

// outboxInterval is how often each node looks for events that were published in SQL. With
// NOTIFY instead, all of the application's publishing commits would have to take turns.
const outboxInterval = 100 * time.Millisecond

// An App is a running node.
type App struct {
	URL        string // Of the API.
	MetricsURL string // Empty if there is no metrics port.

	DB       *store.DB
	Queue    *queue.Queue
	Accounts *account.Accounts
	History  *history.History
	Traffic  *traffic.Counter
	Console  *console.Console

	cfg          Config
	publisher    *publish.Publisher
	dispatcher   *dispatch.Dispatcher
	recovery     *recovery.Recovery
	waiters      *queue.Waiters
	authorizer   *account.Authorizer
	intake       *intake.Intake
	metrics      *metrics.Metrics
	destinations *destination.Opener
	node         *node.Node
	servers      []*httpServer

	// Both end during Stop: the first as it begins, the second when the jobs have ended.
	stopWork, stopTimers context.CancelFunc
	jobs                 *river.Client[pgx.Tx]
	timers               sync.WaitGroup
}

// Start migrates the database and starts a node. The context bounds only the start;
// the node runs until [App.Stop].
func Start(ctx context.Context, cfg Config) (*App, error) {
	a := &App{cfg: cfg, intake: intake.New(), metrics: metrics.New(), stopWork: func() {}, stopTimers: func() {}}
	if err := a.start(ctx); err != nil {
		a.Stop()
		return nil, err
	}
	return a, nil
}

func (a *App) start(ctx context.Context) error {
	// Mistakes in the settings come to light before the database is touched.
	keys, err := openKeyring(a.cfg.EncryptionKeys)
	if err != nil {
		return err
	}
	encrypted, err := a.tlsConfig()
	if err != nil {
		return err
	}
	api, err := a.listen("REDIAL_LISTEN", a.cfg.Listen, encrypted)
	if err != nil {
		return err
	}
	a.URL = api.url()
	mailer, err := mail.New(mail.Config{
		SMTPURL:   a.cfg.SMTPURL,
		From:      a.cfg.MailFrom,
		Brand:     a.cfg.Brand.Name,
		PublicURL: a.publicURL(),
		Log:       a.cfg.Log,
	})
	if err != nil {
		return err
	}
	if a.cfg.MetricsListen != "" {
		port, err := a.listen("REDIAL_METRICS_LISTEN", a.cfg.MetricsListen, nil)
		if err != nil {
			return err
		}
		a.MetricsURL = port.url() + "/metrics"
		port.serve(a.metrics.Handler())
	}

	if a.DB, err = store.Open(ctx, a.cfg.DatabaseURL); err != nil {
		return err
	}
	if a.cfg.Now == nil {
		a.cfg.Now = a.DB.Clock.Now
	}
	if a.DB.Pooled {
		a.cfg.Log.InfoContext(ctx, "the database is behind a connection pooler, so new jobs are found by polling")
	}
	a.wire(keys)
	if err := a.Accounts.CheckKeys(ctx); err != nil {
		return err
	}
	if err := a.holdAtStart(ctx); err != nil {
		return err
	}
	handler, err := a.handler()
	if err != nil {
		return err
	}
	if handler, err = a.withPages(handler, keys); err != nil {
		return err
	}
	if err := a.startJobs(ctx, mailer); err != nil {
		return err
	}
	api.serve(handler)
	return nil
}

// publicURL returns the base of the links that Redial gives out.
func (a *App) publicURL() string { return strings.TrimRight(cmp.Or(a.cfg.PublicURL, a.URL), "/") }

func (a *App) wire(keys *keyring.Keyring) {
	guard := egress.Guard{Allowed: a.cfg.AllowNetworks}
	proxy := egress.NewProxy(a.cfg.EgressProxy, a.cfg.RootCAs, a.cfg.Log)
	a.metrics.WatchProxy(proxy.Failures)
	a.destinations = destination.NewOpener(destination.Config{
		Keys:      keys,
		Dialer:    egress.Dialer{Guard: guard, RootCAs: a.cfg.RootCAs, Resolver: a.cfg.Resolver, Proxy: proxy},
		UserAgent: a.cfg.UserAgent,
	})
	a.Queue = queue.New(a.DB, a.cfg.now)
	a.waiters = queue.NewWaiters(a.DB)
	a.recovery = recovery.New(a.DB, a.Queue, a.cfg.now)
	a.Traffic = traffic.NewCounter(a.DB, a.cfg.now)
	a.publisher = publish.New(publish.Config{DB: a.DB, Queue: a.Queue, Log: a.cfg.Log, OnPublished: func(events int) {
		a.metrics.Published(events)
		a.Traffic.Published(events)
	}})
	inFlight := budget.New(dispatch.MemoryBytes)
	a.metrics.WatchBudget("attempts", inFlight)
	a.dispatcher = dispatch.New(dispatch.Config{
		DB:           a.DB,
		Queue:        a.Queue,
		Settler:      a.publisher.Settler(),
		Waiters:      a.waiters,
		Destinations: a.destinations,
		Proxy:        proxy,
		Memory:       inFlight,
		Tracer:       cmp.Or[trace.Tracer](a.cfg.Tracer, noop.Tracer{}),
		Now:          a.cfg.now,
		OnAttempt: func(attempt webhook.Attempt, decision webhook.Decision) {
			a.metrics.Attempted(attempt, decision)
			a.Traffic.Attempted(attempt)
			if a.cfg.OnAttempt != nil {
				a.cfg.OnAttempt(attempt, decision)
			}
		},
	})
	a.Accounts = &account.Accounts{DB: a.DB, Queue: a.Queue, Keys: keys, Guard: guard, Now: a.cfg.now}
	a.authorizer = account.NewAuthorizer(a.DB, a.cfg.AdminKeys, a.cfg.now)
	a.History = history.New(a.DB, a.cfg.now)
	a.node = node.New(a.DB, a.cfg.Log)
	for name, b := range a.intake.Budgets() {
		a.metrics.WatchBudget(name, b)
	}
	a.metrics.Watch(metrics.Sources{Load: a.History.Load, Ready: a.node.Ready, Now: a.cfg.now, ClockOffset: a.DB.Clock.Offset})
}

func (a *App) handler() (http.Handler, error) {
	return server.New(server.Config{
		Authorizer:   a.authorizer,
		Accounts:     a.Accounts,
		Publisher:    a.publisher,
		Dispatcher:   a.dispatcher,
		Recovery:     a.recovery,
		History:      a.History,
		Traffic:      a.Traffic,
		Ready:        a.node.Ready,
		FailingTasks: a.node.FailingTasks,
		PublicURL:    a.publicURL(),
		CORSOrigins:  a.cfg.CORSOrigins,
		Log:          a.cfg.Log,
		Tracer:       a.cfg.Tracer,
		Intake:       a.intake,
		OnCall:       a.metrics.Called,
	})
}

func (a *App) startJobs(ctx context.Context, mailer *mail.Mailer) error {
	// The first heartbeat comes before the first job, or other nodes would rescue it.
	if err := a.node.Beat(ctx); err != nil {
		return err
	}
	var working, timing context.Context
	working, a.stopWork = context.WithCancel(context.WithoutCancel(ctx))
	timing, a.stopTimers = context.WithCancel(context.WithoutCancel(ctx))
	a.every(timing, node.Interval, "heartbeat", a.node.Beat)
	a.every(working, node.UpkeepInterval, "database upkeep", a.node.Upkeep)
	a.every(timing, reviewInterval, "health review", a.Queue.ReviewHealth)
	a.every(timing, traffic.SaveInterval, "saving the totals of traffic", a.saveTraffic)
	a.every(working, repairInterval, "repairing work without jobs", a.repair)
	a.every(working, outboxInterval, "publishing from the outbox", a.publisher.DrainOutbox)
	a.every(working, queue.WatchInterval, "waking pull calls", a.waiters.Watch)
	context.AfterFunc(working, a.waiters.Dismiss)

	client, err := jobs.NewClient(working, jobs.Config{
		DB:         a.DB,
		Node:       a.node,
		Queue:      a.Queue,
		Publisher:  a.publisher,
		Dispatcher: a.dispatcher,
		Recovery:   a.recovery,
		Accounts:   a.Accounts,
		History:    a.History,
		Mailer:     mailer,
		Log:        warningsOf(a.cfg.Log),
	})
	if err != nil {
		return fmt.Errorf("set up River: %w", err)
	}
	if err := client.Start(working); err != nil {
		return fmt.Errorf("start River: %w", err)
	}
	a.jobs = client
	return nil
}

func (a *App) repair(ctx context.Context) error {
	repaired, err := a.Queue.Repair(ctx)
	if repaired > 0 {
		a.cfg.Log.WarnContext(ctx, "repaired work whose job was gone", "count", repaired)
		a.metrics.Repaired(repaired)
	}
	return err
}

// saveTraffic is not cut off by a stop, since a save that had been made would be made again.
func (a *App) saveTraffic(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	return a.Traffic.Save(ctx)
}

// every runs a background task at an interval until ctx ends.
func (a *App) every(ctx context.Context, interval time.Duration, name string, task func(context.Context) error) {
	a.timers.Go(func() { a.node.Repeat(ctx, interval, name, task) })
}

// Stop takes no more calls and no more jobs, lets those in flight finish, and then
// releases everything. The heartbeat goes on meanwhile, so that no other node sends
// again what this one is still sending.
func (a *App) Stop() {
	a.stopWork()
	for _, s := range a.servers {
		s.stop(jobs.StopTimeout)
	}
	if a.jobs != nil {
		<-a.jobs.Stopped()
	}
	a.stopTimers()
	a.timers.Wait()
	if a.Traffic != nil {
		if err := a.saveTraffic(context.Background()); err != nil {
			a.cfg.Log.Warn("the totals of traffic lack this node's last counts", "error", err)
		}
	}
	if a.waiters != nil {
		a.waiters.Close()
	}
	if a.destinations != nil {
		a.destinations.Close()
	}
	if a.DB != nil {
		a.DB.Close()
	}
}
