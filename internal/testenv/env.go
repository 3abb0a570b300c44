// Package testenv gives a test the real thing, all on loopback: a PostgreSQL database of
// its own, Redial nodes, scripted receivers and a mail server. Only the clock is fake,
// and only once the test moves it.
//
// Start at [New]. A package that uses it needs a TestMain that calls [Main].
package testenv

import (
	"cmp"
	"log/slog"
	"net/netip"
	"sync"
	"testing"

	"github.com/redial-webhooks/redial/internal/app"
)

// The keys of every node in the tests.
const (
	AdminKey      = "test-admin-key-7c41e09b5d2f"
	EncryptionKey = "MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY="
)

// An Env is a database with one node or more. Its own [API] is the admin's, on the first.
type Env struct {
	*API
	Node   *Node
	Config app.Config // What its nodes start with.
	Clock  *Clock
	Mail   *MailSink
	Log    *Buffer // All that its nodes have logged. A test that fails prints it.

	sweepsStopped bool
}

// A Node is a Redial that runs in the test's process.
type Node struct {
	*app.App
	API  *API
	Stop func() // The end of the test calls it too.
}

// New starts a node on a fresh database. Its webhooks may reach loopback, over HTTP or
// the HTTPS of a [Receiver]. The options may change any of its settings.
func New(tb testing.TB, options ...func(*app.Config)) *Env {
	tb.Helper()
	env := &Env{Clock: new(Clock), Mail: NewMailSink(tb), Log: newBuffer(tb, "the nodes' log")}
	watchForRepairs(tb, env.Log)
	env.Config = app.Config{
		Listen:         "127.0.0.1:0",
		AdminKeys:      []string{AdminKey},
		EncryptionKeys: []string{EncryptionKey},
		AllowNetworks:  []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8")},
		SMTPURL:        env.Mail.URL,
		MailFrom:       "Redial <webhooks@example.com>",
		Log:            slog.New(slog.NewTextHandler(env.Log, &slog.HandlerOptions{Level: slog.LevelDebug})),
		Now:            env.Clock.Now,
		RootCAs:        rootCAs(),
	}
	for _, option := range options {
		option(&env.Config)
	}
	if env.Config.DatabaseURL == "" {
		env.Config.DatabaseURL = Database(tb)
	}
	env.Node = startNode(tb, env.Config)
	env.API = env.Node.API
	return env
}

// AddNode starts another node on the same database and clock.
func (e *Env) AddNode() *Node {
	e.tb.Helper()
	return startNode(e.tb, e.Config)
}

func startNode(tb testing.TB, cfg app.Config) *Node {
	tb.Helper()
	started, err := app.Start(tb.Context(), cfg)
	if err != nil {
		tb.Fatalf("start a node: %v", err)
	}
	node := &Node{App: started, Stop: sync.OnceFunc(started.Stop)}
	tb.Cleanup(func() {
		expectNothingToRepair(tb, node)
		node.Stop()
	})
	node.API = NewAPI(tb, started.URL, cmp.Or(cfg.AdminKeys...))
	return node
}
