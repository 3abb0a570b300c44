package testenv

import (
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/redial-webhooks/redial/internal/localdb"
)

// A Postgres is a server of one test's own, with the durability of a real one. It may be
// stopped and started again.
type Postgres struct {
	URL string // The same after every start.

	tb        testing.TB
	dir, link string
	server    *localdb.Server
}

// NewPostgres starts a server with an empty database.
func NewPostgres(tb testing.TB) *Postgres {
	tb.Helper()
	// The test's own temporary directory is closed to the user that the server runs as.
	dir, err := os.MkdirTemp("", "redial-postgres-")
	if err != nil {
		tb.Fatal(err)
	}
	p := &Postgres{tb: tb, dir: dir, link: filepath.Join(dir, "socket")}
	tb.Cleanup(func() {
		p.Stop()
		p.must(os.RemoveAll(dir))
	})
	p.Start()
	return p
}

// Start starts a stopped server.
func (p *Postgres) Start() {
	p.tb.Helper()
	var err error
	p.server, err = localdb.Start(p.tb.Context(), localdb.Config{Dir: p.dir, Log: slog.Default()})
	p.must(err)

	// Each start has a socket directory of its own, so clients go through a link.
	address, err := url.Parse(p.server.URL("postgres"))
	p.must(err)
	query := address.Query()
	p.must(os.RemoveAll(p.link))
	p.must(os.Symlink(query.Get("host"), p.link))
	query.Set("host", p.link)
	address.RawQuery = query.Encode()
	p.URL = address.String()
}

// Stop shuts the server down, breaking off its connections.
func (p *Postgres) Stop() {
	p.tb.Helper()
	if server := p.server; server != nil {
		p.server = nil
		p.must(server.Stop())
	}
}

func (p *Postgres) must(err error) {
	p.tb.Helper()
	if err != nil {
		p.tb.Fatal(err)
	}
}
