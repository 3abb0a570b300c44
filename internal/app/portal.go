package app

import (
	"fmt"
	"net/http"

	"github.com/redial-webhooks/redial/internal/portal"
)

// withPortal serves the portal beside the API.
func (a *App) withPortal(api http.Handler) (http.Handler, error) {
	pages, err := portal.New(portal.Config{
		API:       api,
		Identify:  a.authorizer.Identify,
		PublicURL: a.publicURL(),
		Brand:     a.cfg.Brand,
		Now:       a.cfg.now,
		Log:       a.cfg.Log,
	})
	if err != nil {
		return nil, fmt.Errorf("set up the portal: %w", err)
	}
	mux := http.NewServeMux()
	mux.Handle(portal.Prefix+"/", pages)
	mux.Handle("/", api)
	return mux, nil
}
