package app

import (
	"context"
	"fmt"
	"net/http"

	"github.com/redial-webhooks/redial/internal/destination/egress"
	"github.com/redial-webhooks/redial/internal/keyring"
	"github.com/redial-webhooks/redial/internal/store/audit"
	"github.com/redial-webhooks/redial/internal/svix/svixapi"
	"github.com/redial-webhooks/redial/internal/web"
	"github.com/redial-webhooks/redial/internal/web/console"
	"github.com/redial-webhooks/redial/internal/web/portal"
	"github.com/redial-webhooks/redial/internal/webhook"
	"github.com/redial-webhooks/redial/server"
)

// withPages serves the portal, the console and Svix's API beside Redial's own.
func (a *App) withPages(api http.Handler, keys *keyring.Keyring) (http.Handler, error) {
	var publicAPI http.Handler
	if a.cfg.PublicCatalog {
		publicAPI = server.WithPublicCatalog(api)
	}
	customers, err := portal.New(portal.Config{
		API:       api,
		PublicAPI: publicAPI,
		Intake:    a.intake,
		Answers:   a.Accounts,
		Keys:      keys,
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
	a.Console, err = console.New(console.Config{
		API:                api,
		Intake:             a.intake,
		Answers:            a.Accounts,
		Keys:               keys,
		LogFailedSignIn:    a.Accounts.LogFailedSignIn,
		SingleSignOn:       a.cfg.SingleSignOn,
		BeginPersonSession: a.Accounts.BeginPersonSession,
		PublicURL:          a.publicURL(),
		Brand:              a.cfg.Brand,
		Now:                a.cfg.now,
		Log:                a.cfg.Log,
	})
	if err != nil {
		return nil, fmt.Errorf("set up the console: %w", err)
	}
	svix := svixapi.New(svixapi.Config{API: api, Authorizer: a.authorizer, Intake: a.intake, Now: a.cfg.now})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case portal.Serves(r):
			customers.ServeHTTP(w, r)
		case web.Under(console.Prefix, r):
			a.Console.ServeHTTP(w, r)
		case a.cfg.SvixAPI && web.Under(svixapi.Prefix, r):
			svix.ServeHTTP(w, r)
		default:
			api.ServeHTTP(w, r)
		}
	}), nil
}

// endKeySessions closes what keys have opened through the console, if no key may open it any longer.
func (a *App) endKeySessions(ctx context.Context) error {
	if a.cfg.SingleSignOn == nil || !a.cfg.SingleSignOn.Only {
		return nil
	}
	call := audit.WithCall(ctx, webhook.Caller{Name: "REDIAL_OIDC_ONLY"}, "EndSession", a.cfg.now)
	if err := a.Accounts.EndStaffKeySessions(call); err != nil {
		return fmt.Errorf("end the sessions of keys: %w", err)
	}
	return nil
}
