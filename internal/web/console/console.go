// Package console is the pages on which the operator's team looks after all organizations.
//
// Like the portal, it is a client of the API: it calls the API's own handler, in process, with
// the token of the visitor's session. It asks the API which calls that token may make, and
// shows the pages and buttons of those calls alone.
//
// Start at [New]. Each page is a .go file that calls the API and a .templ file that shows it.
package console

import (
	"log/slog"
	"net/http"
	"time"

	"github.com/redial-webhooks/redial/gen/redial/v1/redialv1connect"
	"github.com/redial-webhooks/redial/internal/keyring"
	"github.com/redial-webhooks/redial/internal/memory/intake"
	"github.com/redial-webhooks/redial/internal/web"
	"github.com/redial-webhooks/redial/internal/web/console/sso"
)

// Prefix begins the path of everything that the console serves.
const Prefix = "/console"

// rowsPerPage is small, because a row may cost a call of its own.
const rowsPerPage = 25

// Config holds what the console needs.
type Config struct {
	API       http.Handler
	Intake    *intake.Intake
	Answers   web.Answers
	Keys      *keyring.Keyring // Encrypts the token that a session's cookie holds.
	PublicURL string           // Where browsers reach the server.
	Brand     web.Brand
	Now       func() time.Time
	Log       *slog.Logger

	LogFailedSignIn func(cause string) // The cause is a fixed phrase.

	SingleSignOn       *SingleSignOn // Nil means none.
	BeginPersonSession PersonSessionFunc
}

// A Console is the handler for the requests under [Prefix].
type Console struct {
	http.Handler
	site *site
}

// A site is what all visits share.
type site struct {
	Config
	*web.Site
	provider      *sso.Client // Nil without single sign-on.
	events        redialv1connect.EventServiceClient
	operations    redialv1connect.OperationsServiceClient
	organizations redialv1connect.OrganizationServiceClient
	policies      redialv1connect.PolicyServiceClient
	webhooks      redialv1connect.WebhookServiceClient
}

// A route answers a signed-in visitor with a page or a redirect.
type route struct {
	needs  string // The call without which the page is of no use.
	answer func(v *visit, r *http.Request) (http.Handler, error)
}

// The ids of organizations and the names of policies and event types may be "..", or hold a
// slash, so they travel in the query and not in the path.
var routes = map[string]route{
	"GET /{$}":                    {"GetCaller", (*visit).showOverview},
	"GET /status":                 {"ListHolds", (*visit).showStatus},
	"GET /search":                 {"Search", (*visit).showSearch},
	"GET /events/{id}":            {"GetEvent", (*visit).showEvent},
	"GET /webhooks":               {"ListBacklogs", (*visit).showTrouble},
	"GET /webhooks/{id}":          {"ListWebhookAttempts", (*visit).showWebhook},
	"GET /webhooks/{id}/recover":  {"RecoverWebhook", (*visit).countOwed},
	"POST /webhooks/{id}/recover": {"RecoverWebhook", (*visit).recoverWebhook},
	"POST /webhooks/{id}/pause":   {"UpdateWebhook", (*visit).keepPaused},
	"GET /organizations":          {"ListOrganizations", (*visit).showOrganizations},
	"GET /organizations/new":      {"CreateOrganization", (*visit).showNewOrganization},
	"POST /organizations/new":     {"CreateOrganization", (*visit).createOrganization},
	"GET /organization":           {"GetOrganization", (*visit).showOrganization},
	"GET /organization/edit":      {"UpdateOrganization", (*visit).editOrganization},
	"POST /organization/edit":     {"UpdateOrganization", (*visit).saveOrganization},
	"POST /portal":                {"CreatePortalLink", (*visit).enterPortal},
	"GET /on-call":                {"ListHolds", (*visit).showOnCall},
	"GET /recoveries/{id}":        {"GetRecoveryProgress", (*visit).showRecovery},
	"GET /audit":                  {"ListAuditEntries", (*visit).showAudit},
	"GET /policies":               {"ListPolicies", (*visit).showPolicies},
	"GET /policy":                 {"GetPolicy", (*visit).showPolicy},
	"POST /policy":                {"PutPolicy", (*visit).savePolicy},
	"POST /policy/delete":         {"DeletePolicy", (*visit).deletePolicy},
	"GET /defaults":               {"GetDefaults", (*visit).showDefaults},
	"POST /defaults":              {"UpdateDefaults", (*visit).saveDefaults},
	"GET /catalog":                {"ListEventTypes", (*visit).showCatalog},
	"GET /event-type":             {"ListEventTypes", (*visit).showEventType},
	"POST /event-type":            {"PutEventType", (*visit).saveEventType},
	"POST /event-type/delete":     {"DeleteEventType", (*visit).deleteEventType},
	"GET /keys":                   {"ListApiKeys", (*visit).showKeys},
	"GET /keys/new":               {"CreateApiKey", (*visit).showNewKey},
	"POST /keys/new":              {"CreateApiKey", (*visit).createKey},
	"POST /keys/{id}/revoke":      {"RevokeApiKey", (*visit).revokeKey},
	"GET /sessions":               {"ListSessions", (*visit).showSessions},
	"POST /sessions/{id}/end":     {"RevokeApiKey", (*visit).endSession},
	"POST /sessions/end-links":    {"RevokePortalLinks", (*visit).endLinks},
	"GET /":                       {"GetCaller", (*visit).showNotFound},
}

// New returns the console.
func New(c Config) (*Console, error) {
	s := &site{
		Config:        c,
		events:        web.Client(c.API, redialv1connect.NewEventServiceClient),
		operations:    web.Client(c.API, redialv1connect.NewOperationsServiceClient),
		organizations: web.Client(c.API, redialv1connect.NewOrganizationServiceClient),
		policies:      web.Client(c.API, redialv1connect.NewPolicyServiceClient),
		webhooks:      web.Client(c.API, redialv1connect.NewWebhookServiceClient),
	}
	var err error
	if s.Site, err = web.NewSite(Prefix, c.PublicURL, c.Brand, c.Intake, c.Answers, s.show); err != nil {
		return nil, err
	}

	mux := http.NewServeMux()
	for pattern, to := range routes {
		mux.Handle(pattern, s.signedIn(to))
	}
	for _, op := range operations {
		mux.Handle("GET /on-call/"+op.name, s.signedIn(route{op.needs, op.serve}))
		mux.Handle("POST /on-call/"+op.name, s.signedIn(route{op.needs, op.serve}))
	}
	mux.Handle("GET /assets/{name}", s.Assets)
	mux.HandleFunc("GET /sign-in", s.showSignIn)
	mux.HandleFunc("POST /sign-in", s.signIn)
	mux.HandleFunc("GET /enter", s.enter)
	mux.HandleFunc("POST /leave", s.leave)
	if c.SingleSignOn != nil {
		s.provider = sso.New(c.SingleSignOn.Config, s.Origin+s.link(callbackPage), c.Now)
		mux.HandleFunc("GET /sso", s.leaveForProvider)
		mux.HandleFunc("GET /"+callbackPage, s.returnFromProvider)
	}

	handler, err := s.Protect(mux, nil)
	return &Console{handler, s}, err
}
