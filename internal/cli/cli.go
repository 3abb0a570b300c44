// Package cli is the redial command. The commands that run a node are in daemon, demo and
// throwaway; the rest call a running one through the Go SDK. Results go to standard
// output, and notes, questions and progress to standard error. Start at [Main].
package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"
	kongcompletion "github.com/jotaen/kong-completion"

	"github.com/redial-webhooks/redial/internal/cli/daemon"
	"github.com/redial-webhooks/redial/internal/cli/demo"
	"github.com/redial-webhooks/redial/internal/cli/throwaway"
	"github.com/redial-webhooks/redial/internal/terminal"
)

// version is set by the linker in a release: -X <this package>.version=v1.2.3.
var version string

type commands struct {
	Demo      demo.Command      `cmd:"" group:"Run:" help:"See Redial at work, on a throwaway database."`
	Throwaway throwaway.Command `cmd:"" group:"Run:" help:"Run a temporary server for your tests, and print its URL and key as JSON."`
	Serve     daemon.Serve      `cmd:"" group:"Run:" help:"Run a node: the API, the portal, the console and the workers."`
	Migrate   daemon.Migrate    `cmd:"" group:"Run:" help:"Bring the database's schema up to date, as a starting node does."`
	Keys      daemon.Keys       `cmd:"" group:"Run:" help:"Make a node's keys, or roll the encryption key."`

	Organizations organizations `cmd:"" group:"Set up:" aliases:"orgs" help:"Manage your customers."`
	Webhooks      webhooks      `cmd:"" group:"Set up:" help:"Manage their endpoints."`
	Policies      policies      `cmd:"" group:"Set up:" help:"Manage how webhooks are retried and paused."`
	Defaults      defaults      `cmd:"" group:"Set up:" help:"Choose what new webhooks and organizations start with."`
	EventTypes    eventTypes    `cmd:"" group:"Set up:" help:"Manage the catalog that customers see."`
	APIKeys       apiKeys       `cmd:"" group:"Set up:" name:"api-keys" help:"Manage tokens with a scope."`
	Sessions      sessions      `cmd:"" group:"Set up:" help:"List and end console sessions and portal links."`
	Portal        portalLink    `cmd:"" group:"Set up:" help:"Print a link to an organization's portal."`
	Apply         applyFile     `cmd:"" group:"Set up:" help:"Make the settings match a YAML or JSON file."`
	Export        export        `cmd:"" group:"Set up:" help:"Write the settings, or those of a Svix account, as such a file."`
	Audit         auditLog      `cmd:"" group:"Set up:" help:"List who changed what, newest first."`

	Publish    publish     `cmd:"" group:"Send and watch:" help:"Publish an event, or a file of them."`
	Listen     listen      `cmd:"" group:"Send and watch:" help:"Receive webhooks here, verify them and print them."`
	Events     events      `cmd:"" group:"Send and watch:" help:"Find published events."`
	Deliveries deliveries  `cmd:"" group:"Send and watch:" help:"List a webhook's deliveries."`
	Attempts   attempts    `cmd:"" group:"Send and watch:" help:"List or follow a webhook's attempts."`
	Traffic    showTraffic `cmd:"" group:"Send and watch:" help:"Show everyone's events, attempts and failures over time."`
	Usage      showUsage   `cmd:"" group:"Send and watch:" help:"Show what each organization used on each day, also as CSV."`
	Search     search      `cmd:"" group:"Send and watch:" help:"Find an organization, a webhook or an event by id, tag or URL."`

	Status   status         `cmd:"" group:"Recover:" help:"Show the holds, and which webhooks are failing, paused or behind."`
	Hold     hold           `cmd:"" group:"Recover:" help:"Stop all sending, or one organization's."`
	Release  release        `cmd:"" group:"Recover:" help:"Release a hold."`
	Holds    holds          `cmd:"" group:"Recover:" help:"List the holds."`
	Resend   resend         `cmd:"" group:"Recover:" help:"Send one delivery again, or an event to a webhook that skipped it."`
	Recover  recoverWebhook `cmd:"" group:"Recover:" help:"Resume a webhook, or all that an outage paused, and send what is owed."`
	Replay   replay         `cmd:"" group:"Recover:" help:"Send a webhook what failed in a window of time."`
	Replays  replays        `cmd:"" group:"Recover:" help:"List or cancel replays."`
	Retry    retry          `cmd:"" group:"Recover:" help:"Retry everyone's failures after an outage of your own."`
	Withdraw withdraw       `cmd:"" group:"Recover:" help:"Stop the events of a bad deploy."`
	Erase    erase          `cmd:"" group:"Recover:" help:"Remove events' data for good, by id or by tag."`

	Completion  kongcompletion.Completion `cmd:"" group:"Shell:" help:"Set up tab completion in bash, zsh or fish."`
	Version     printVersion              `cmd:"" group:"Shell:" help:"Print the version."`
	VersionFlag kong.VersionFlag          `name:"version" help:"Print the version."`
}

type printVersion struct{}

func (printVersion) Run(ctx *kong.Context) error { return printLine(ctx.Model.Vars()["version"]) }

// Main runs the command that the process's arguments name, and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal then ends the process at once.
	// A closing terminal sends SIGHUP twice, so the second must not cut the tidying short.
	// Asking for the signal under nohup would undo nohup.
	if !signal.Ignored(syscall.SIGHUP) {
		var stopHangups func()
		ctx, stopHangups = signal.NotifyContext(ctx, syscall.SIGHUP)
		defer stopHangups()
	}

	parser := kong.Must(new(commands),
		kong.Name("redial"),
		kong.Description("Redial sends your webhooks: signed, retried, watched and replayable."),
		kong.HelpOptions{Compact: true, NoExpandSubcommands: true, FlagsLast: true, WrapUpperBound: 100},
		kong.Help(printHelp),
		kong.Vars{"version": "redial " + buildVersion()},
		kong.BindTo(ctx, (*context.Context)(nil)))
	if completed(parser) {
		return 0
	}

	args := os.Args[1:]
	if len(args) == 0 || args[0] == "help" {
		args = append(args[min(len(args), 1):], "--help")
	}
	command, err := parser.Parse(args)
	if err == nil {
		err = readSecretFiles(command)
	}
	if err == nil {
		err = command.Run()
	}
	if err != nil {
		code, message := explain(err)
		fmt.Fprintln(os.Stderr, "redial:", terminal.Block("", message))
		return int(code)
	}
	return 0
}

// printHelp keeps the overview's headings out of a command's own help, which would inherit them.
func printHelp(options kong.HelpOptions, ctx *kong.Context) error {
	for node := ctx.Selected(); node != nil; node = node.Parent {
		node.Group = nil
	}
	return kong.DefaultHelpPrinter(options, ctx)
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(version, info.Main.Version)
	}
	return version
}
