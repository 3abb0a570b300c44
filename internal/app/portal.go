package app

import "net/http"

// withPortal serves the portal beside the API.
func (a *App) withPortal(api http.Handler) (http.Handler, error) { return api, nil }
