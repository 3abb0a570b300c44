// Package cli is the redial command. The commands that run a node are the daemon
// package's; the rest call a running one. Start at [Main].
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/redial-webhooks/redial/internal/daemon"
	"github.com/redial-webhooks/redial/internal/demo"
)

type commands struct {
	Demo    demo.Command   `cmd:"" help:"See Redial at work, on a throwaway database."`
	Serve   daemon.Serve   `cmd:"" help:"Run a node: the API, the portal and the workers."`
	Migrate daemon.Migrate `cmd:"" help:"Bring the database's schema up to date, as a starting node does."`
	Keys    daemon.Keys    `cmd:"" help:"Make a node's keys, or roll the encryption key."`
}

// Main runs the command that the process's arguments name, and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal then ends the process at once.

	command := kong.Parse(new(commands), kong.Name("redial"), kong.BindTo(ctx, (*context.Context)(nil)))
	if err := command.Run(); err != nil {
		fmt.Fprintln(os.Stderr, "redial:", err)
		return 1
	}
	return 0
}
