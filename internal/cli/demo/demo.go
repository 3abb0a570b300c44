// Package demo shows Redial at work with no set-up. It runs the real server on a
// throwaway database, beside a customer's receiver and mailbox, and takes them through
// an outage. Start at [Command].
package demo

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net/netip"
	"os"
	"syscall"

	"github.com/redial-webhooks/redial/internal/app"
	"github.com/redial-webhooks/redial/internal/app/localdb"
	"github.com/redial-webhooks/redial/internal/mail/mailsink"
	"github.com/redial-webhooks/redial/internal/store/keyring"
	"github.com/redial-webhooks/redial/sdk"
)

// Command is the command that runs the demo.
type Command struct {
	Listen         string `default:"127.0.0.1:8080" placeholder:"HOST:PORT" help:"Where to serve the API, the portal and the console. If the port is taken, a free one is used."`
	PostgresMirror string `env:"REDIAL_POSTGRES_MIRROR" placeholder:"URL" help:"Where to download PostgreSQL from, on a machine that has none."`
}

// Help is the rest of the command's --help.
func (Command) Help() string {
	return `Examples:

	redial demo
	redial demo --listen 127.0.0.1:8090`
}

// Run gives the tour, serves until ctx ends, and then removes all that it made.
func (c *Command) Run(ctx context.Context) (err error) {
	screen := newScreen(os.Stdout)
	defer screen.close()
	screen.heading("Starting Redial on a throwaway database")

	db, err := localdb.Start(ctx, localdb.Config{Mirror: c.PostgresMirror, Log: logger(slog.LevelInfo)})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Stop()) }()

	t := &tour{screen: screen, key: "rdl_admin_" + rand.Text()}
	if t.customer, err = newCustomer(); err != nil {
		return err
	}
	defer t.customer.close()
	mailbox, err := mailsink.Start(t.onMail)
	if err != nil {
		return err
	}
	defer mailbox.Close()

	node, err := startNode(ctx, app.Config{
		Listen:         c.Listen,
		DatabaseURL:    db.URL("postgres"),
		AdminKeys:      []string{t.key},
		EncryptionKeys: []string{keyring.NewKey()},
		AllowNetworks:  []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128")},
		SMTPURL:        mailbox.URL,
		MailFrom:       "Redial <webhooks@example.com>",
		Log:            logger(slog.LevelError),
		OnAttempt:      t.onAttempt,
	})
	if err != nil {
		return err
	}
	defer node.Stop()
	t.url, t.consoleLink = node.URL, node.Console.Link(t.key)
	if t.api, err = sdk.New(t.url, t.key); err != nil {
		return err
	}

	if err := t.run(ctx); err != nil && ctx.Err() == nil {
		return err
	}
	select {
	case <-db.Exited():
		return db.Err()
	case <-ctx.Done():
		screen.heading("Stopping, and removing the database")
		return nil
	}
}

func startNode(ctx context.Context, cfg app.Config) (*app.App, error) {
	node, err := app.Start(ctx, cfg)
	if errors.Is(err, syscall.EADDRINUSE) {
		cfg.Listen = "127.0.0.1:0"
		return app.Start(ctx, cfg)
	}
	return node, err
}

func logger(level slog.Level) *slog.Logger {
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
}
