package app

import (
	"fmt"
	"net/http"

	"github.com/redial-webhooks/redial/internal/egress"
	"github.com/redial-webhooks/redial/internal/portal"
)

// withPortal serves the portal beside the API.
func (a *App) withPortal(api http.Handler) (http.Handler, error) {
	pages, err := portal.New(portal.Config{
		API:       api,
		Intake:    a.intake,
		Identify:  a.authorizer.Identify,
		Guard:     egress.Guard{Allowed: a.cfg.AllowNetworks},
		PublicURL: a.publicURL(),
		Embedding: a.cfg.Embedding,
		Kinds:     a.cfg.PortalKinds,
		Brand:     a.cfg.Brand,
		Now:       a.cfg.now,
		Log:       a.cfg.Log,
	})
	if err != nil {
		return nil, fmt.Errorf("set up the portal: %w", err)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if portal.Serves(r) {
			pages.ServeHTTP(w, r)
		} else {
			api.ServeHTTP(w, r)
		}
	}), nil
}
