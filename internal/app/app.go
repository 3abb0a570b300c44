// Package app wires a node together, starts it and stops it. Start at [Start].
package app

import (
	"cmp"
	"context"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/redial-webhooks/redial/internal/account"
	"github.com/redial-webhooks/redial/internal/app/metrics"
	"github.com/redial-webhooks/redial/internal/app/node"
	"github.com/redial-webhooks/redial/internal/destination"
	"github.com/redial-webhooks/redial/internal/dispatch"
	"github.com/redial-webhooks/redial/internal/history"
	"github.com/redial-webhooks/redial/internal/history/traffic"
	"github.com/redial-webhooks/redial/internal/mail"
	"github.com/redial-webhooks/redial/internal/memory/connections"
	"github.com/redial-webhooks/redial/internal/memory/intake"
	"github.com/redial-webhooks/redial/internal/operate"
	"github.com/redial-webhooks/redial/internal/publish"
	"github.com/redial-webhooks/redial/internal/queue"
	"github.com/redial-webhooks/redial/internal/recovery"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/web/console"
	"github.com/redial-webhooks/redial/jobs"
)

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
	committer    *queue.Committer
	publisher    *publish.Publisher
	problems     *publish.Problems
	dispatcher   *dispatch.Dispatcher
	recovery     *recovery.Recovery
	operations   *operate.Operations
	waiters      *queue.Waiters
	authorizer   *account.Authorizer
	connections  *connections.Limiter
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
	a.connections = connections.New(cmp.Or(cfg.MaxConnections, connections.Default()))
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

	if a.DB, err = store.Open(ctx, a.cfg.DatabaseURL, a.cfg.Log); err != nil {
		return err
	}
	if a.cfg.Now == nil {
		a.cfg.Now = a.DB.Clock.Now
	}
	a.DB.OnRestore(a.holdAfterRestore)
	if a.DB.Pooled {
		a.cfg.Log.InfoContext(ctx, "the database is behind a connection pooler, so new jobs are found by polling")
	}
	a.wire(keys)
	a.Accounts.MailProblem = mailer.LinkProblem(a.cfg.PublicURL != "")
	if err := a.Accounts.CheckKeys(ctx); err != nil {
		return err
	}
	if err := a.Accounts.ConvertCredentials(ctx); err != nil {
		return err
	}
	if err := a.authorizer.MarkOldLinks(ctx); err != nil {
		return err
	}
	if err := a.endKeySessions(ctx); err != nil {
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
	if a.authorizer != nil {
		if err := a.saveAccess(context.Background()); err != nil {
			a.cfg.Log.Warn("this node's last uses of keys and failed sign-ins were not saved", "error", err)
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
