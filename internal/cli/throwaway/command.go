package throwaway

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"strings"

	"github.com/redial-webhooks/redial/internal/app"
)

// Command is the command that runs a throwaway server. It reads none of a real node's
// variables, so a test cannot reach the database or the mail server that they name.
type Command struct {
	Listen         string `default:"127.0.0.1:0" placeholder:"HOST:PORT" help:"Where to serve. The default is a free port on 127.0.0.1."`
	PostgresMirror string `env:"REDIAL_POSTGRES_MIRROR" placeholder:"URL" help:"Where to download PostgreSQL from, on a machine that has none."`
}

// Help is the rest of the command's --help.
func (Command) Help() string {
	return `Once it serves, it prints one line of JSON with url, api_key and database_url. Webhooks may reach this machine. SIGINT or SIGTERM stops it, and removes its data.

Example:

	redial throwaway >redial.json &`
}

// Run serves until ctx ends, and then removes all that it made.
func (c *Command) Run(ctx context.Context) (err error) {
	cfg := app.Config{Listen: strings.TrimSpace(c.Listen), PublicCatalog: true, SvixAPI: true, Log: Logger(slog.LevelWarn)}
	server, err := Start(ctx, cfg, c.PostgresMirror)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()

	out := json.NewEncoder(os.Stdout)
	out.SetEscapeHTML(false)
	if err := out.Encode(struct {
		URL         string `json:"url"`
		APIKey      string `json:"api_key"`
		DatabaseURL string `json:"database_url"`
	}{server.Node.URL, server.AdminKey, server.DatabaseURL}); err != nil {
		return err
	}
	return server.Wait(ctx)
}
