// Package demo shows Redial at work with no set-up. It runs the real server on a
// throwaway database, beside a customer's receiver and mailbox, and takes them through
// an outage. Start at [Command].
package demo

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"syscall"

	"github.com/redial-webhooks/redial/internal/app"
	"github.com/redial-webhooks/redial/internal/cli/throwaway"
	"github.com/redial-webhooks/redial/internal/mail/mailsink"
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

	t := &tour{screen: screen}
	if t.customer, err = newCustomer(); err != nil {
		return err
	}
	defer t.customer.close()
	mailbox, err := mailsink.Start(t.onMail, nil)
	if err != nil {
		return err
	}
	defer mailbox.Close()

	server, err := throwaway.Start(ctx, app.Config{
		Listen:    freeAddress(c.Listen),
		SMTPURL:   mailbox.URL,
		MailFrom:  "Redial <webhooks@example.com>",
		Log:       throwaway.Logger(slog.LevelError),
		OnAttempt: t.onAttempt,
	}, c.PostgresMirror)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	t.url, t.key, t.consoleLink = server.Node.URL, server.AdminKey, server.Node.Console.Link(server.AdminKey)
	if t.api, err = sdk.New(t.url, t.key); err != nil {
		return err
	}

	if err := t.run(ctx); err != nil && ctx.Err() == nil {
		return err
	}
	if err := server.Wait(ctx); err != nil {
		return err
	}
	screen.heading("Stopping, and removing the database")
	return nil
}

// freeAddress returns the address, or another if its port is taken.
func freeAddress(address string) string {
	listener, err := net.Listen("tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return "127.0.0.1:0"
	}
	if err == nil {
		listener.Close()
	}
	return address
}
