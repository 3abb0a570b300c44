// Package throwaway runs a real node on a temporary database, for an application's tests
// and for the demo. Start at [Command].
package throwaway

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net/netip"
	"os"

	"github.com/redial-webhooks/redial/internal/app"
	"github.com/redial-webhooks/redial/internal/app/localdb"
	"github.com/redial-webhooks/redial/internal/keyring"
)

// A Server is a node with a database and keys of its own.
type Server struct {
	Node        *app.App
	AdminKey    string
	DatabaseURL string

	db *localdb.Server
}

// Start fills in the configuration's database and keys, lets webhooks reach the loopback
// addresses too, and returns once the node serves. The mirror is [localdb.Config]'s.
func Start(ctx context.Context, cfg app.Config, mirror string) (*Server, error) {
	// Data that is thrown away need not outlast a power cut.
	db, err := localdb.Start(ctx, localdb.Config{Mirror: mirror, Settings: map[string]string{"fsync": "off"}, Log: Logger(slog.LevelInfo)})
	if err != nil {
		return nil, err
	}
	s := &Server{AdminKey: "rdl_admin_" + rand.Text(), DatabaseURL: db.URL("postgres"), db: db}
	cfg.DatabaseURL, cfg.AdminKeys, cfg.EncryptionKeys = s.DatabaseURL, []string{s.AdminKey}, []string{keyring.NewKey()}
	cfg.AllowNetworks = append(cfg.AllowNetworks, netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128"))
	if s.Node, err = app.Start(ctx, cfg); err != nil {
		return nil, errors.Join(err, db.Stop())
	}
	return s, nil
}

// Wait returns when ctx ends, or with an error if the database does.
func (s *Server) Wait(ctx context.Context) error {
	select {
	case <-s.db.Exited():
		return s.db.Err()
	case <-ctx.Done():
		return nil
	}
}

// Stop stops the node, and removes the database.
func (s *Server) Stop() error {
	s.Node.Stop()
	return s.db.Stop()
}

// Logger returns a logger that writes text to standard error.
func Logger(level slog.Level) *slog.Logger {
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
}
