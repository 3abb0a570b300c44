package app

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"
	"golang.org/x/time/rate"

	"github.com/redial-webhooks/redial/internal/account"
	"github.com/redial-webhooks/redial/internal/app/metrics"
	"github.com/redial-webhooks/redial/internal/app/node"
	"github.com/redial-webhooks/redial/internal/destination"
	"github.com/redial-webhooks/redial/internal/destination/egress"
	"github.com/redial-webhooks/redial/internal/destination/sqsdest"
	"github.com/redial-webhooks/redial/internal/dispatch"
	"github.com/redial-webhooks/redial/internal/history"
	"github.com/redial-webhooks/redial/internal/history/traffic"
	"github.com/redial-webhooks/redial/internal/keyring"
	"github.com/redial-webhooks/redial/internal/operate"
	"github.com/redial-webhooks/redial/internal/publish"
	"github.com/redial-webhooks/redial/internal/queue"
	"github.com/redial-webhooks/redial/internal/recovery"
	"github.com/redial-webhooks/redial/internal/webhook"
	"github.com/redial-webhooks/redial/server"
)

func (a *App) wire(keys *keyring.Keyring) {
	guard := egress.Guard{Allowed: a.cfg.AllowNetworks}
	proxy := egress.NewProxy(a.cfg.EgressProxy, a.cfg.RootCAs, a.cfg.Log)
	a.metrics.WatchProxy(proxy.Failures)
	a.destinations = destination.NewOpener(destination.Config{
		Keys:      keys,
		Dialer:    egress.Dialer{Guard: guard, RootCAs: a.cfg.RootCAs, Resolver: a.cfg.Resolver, Proxy: proxy, OnShortage: a.reportShortages()},
		UserAgent: a.cfg.UserAgent,
		Roles:     sqsdest.NewRoles(a.cfg.AWS, a.cfg.Log),
		Now:       a.cfg.now,
	})
	a.Queue = queue.New(a.DB, a.cfg.now)
	a.waiters = queue.NewWaiters(a.Queue)
	a.recovery = recovery.New(a.DB, a.Queue, a.cfg.now)
	a.operations = operate.New(a.DB, a.Queue, a.cfg.now)
	a.Traffic = traffic.NewCounter(a.DB, a.cfg.now)
	a.committer = queue.NewCommitter(a.Queue, func(events int) {
		a.metrics.Published(events)
		a.Traffic.Published(events)
	})
	a.problems = publish.NewProblems(a.DB, a.cfg.now, a.metrics.HadProblem)
	a.publisher = publish.New(a.DB, a.committer, a.problems, a.cfg.Log)
	inFlight := dispatch.NewMemory()
	a.metrics.WatchBudget("attempts", inFlight)
	a.dispatcher = dispatch.New(dispatch.Config{
		DB:           a.DB,
		Queue:        a.Queue,
		Committer:    a.committer,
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
	a.Accounts = &account.Accounts{DB: a.DB, Queue: a.Queue, Keys: keys, Guard: guard, Now: a.cfg.now, AssumesRoles: a.cfg.AWS != nil, AWSPrincipal: a.cfg.AWSPrincipal}
	a.authorizer = account.NewAuthorizer(a.DB, a.cfg.AdminKeys, keys, a.cfg.now)
	a.History = history.New(a.DB, a.cfg.now, a.metrics.Expired)
	a.node = node.New(a.DB, keys.IDs(), a.cfg.Log)
	for name, b := range a.intake.Budgets() {
		a.metrics.WatchBudget(name, b)
	}
	a.metrics.WatchConnections(a.connections)
	a.metrics.Watch(metrics.Sources{Load: a.History.Load, Ready: a.node.Ready, Now: a.cfg.now, ClockOffset: a.DB.Clock.Offset})
}

// reportShortages returns a function that counts the dials for which the node had no free file
// or port, and logs one of them a minute.
func (a *App) reportShortages() func(error) {
	count, logging := a.metrics.CountShortages(), rate.Sometimes{Interval: time.Minute}
	return func(err error) {
		count()
		logging.Do(func() {
			a.cfg.Log.Error("the node has no free file or port, so deliveries wait; raise its limit on open files, or add nodes", "error", err)
		})
	}
}

func (a *App) handler() (http.Handler, error) {
	return server.New(server.Config{
		Authorizer:   a.authorizer,
		Accounts:     a.Accounts,
		Publisher:    a.publisher,
		Problems:     a.problems,
		Dispatcher:   a.dispatcher,
		Operations:   a.operations,
		Recovery:     a.recovery,
		History:      a.History,
		Traffic:      a.Traffic,
		Ready:        a.node.Ready,
		CheckTables:  func(ctx context.Context) error { return a.DB.CheckTables(ctx, a.DB.General) },
		FailingTasks: a.node.FailingTasks,
		PublicURL:    a.publicURL(),
		CORSOrigins:  a.cfg.CORSOrigins,
		Log:          a.cfg.Log,
		Tracer:       a.cfg.Tracer,
		Intake:       a.intake,
		OnCall:       a.metrics.Called,
	})
}
