// Package portal is the pages on which a customer looks after their webhooks.
//
// It is a client of the API: it calls the API's own handler, in process, with the
// visitor's token. So it can do nothing that the token could not, and holds no rule about
// who may do what. Pages are rendered on the server and work without their script.
//
// Start at [New]. Each page is a .go file that calls the API and a .templ file that shows it.
package portal

import (
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/redial-webhooks/redial/gen/redial/v1/redialv1connect"
	"github.com/redial-webhooks/redial/internal/destination/egress"
	"github.com/redial-webhooks/redial/internal/keyring"
	"github.com/redial-webhooks/redial/internal/memory/intake"
	"github.com/redial-webhooks/redial/internal/web"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// Prefix begins the path of everything that the portal serves.
const Prefix = "/portal"

// Config holds what the portal needs.
type Config struct {
	Embedding
	API       http.Handler
	PublicAPI http.Handler // Gives the catalog with no token. Nil means that it is not public.
	Intake    *intake.Intake
	Answers   web.Answers
	Keys      *keyring.Keyring // Encrypts the secrets of a form that comes back unsaved.
	Identify  func(ctx context.Context, token string) (webhook.Caller, error)
	Guard     egress.Guard   // Judges a webhook's URL as the API will.
	Kinds     []webhook.Kind // Those that a customer can add. Empty means http alone.
	PublicURL string         // Where browsers reach the server.
	Brand     web.Brand
	Now       func() time.Time
	Log       *slog.Logger
}

// Embedding is how the portal fits into the operator's own product. Either part may be left out.
type Embedding struct {
	FrameAncestors []string // The origins whose pages may show the portal in a frame.
	ReturnURL      *url.URL // The operator's page that signs a customer in and gives them a link.
}

// A site is what all visits share.
type site struct {
	Config
	*web.Site
	routes        *http.ServeMux
	webhooks      redialv1connect.WebhookServiceClient
	events        redialv1connect.EventServiceClient
	operations    redialv1connect.OperationsServiceClient
	organizations redialv1connect.OrganizationServiceClient
}

// An action answers a signed-in visitor with a page or a redirect.
type action func(v *visit, r *http.Request) (http.Handler, error)

var actions = map[string]action{
	"GET /{$}":                                    (*visit).showHome,
	"GET /webhooks":                               (*visit).showWebhooks,
	"GET /status":                                 (*visit).showStatus,
	"GET /webhooks/{id}/status":                   (*visit).showStatus,
	"GET /webhooks/new":                           (*visit).showNewWebhook,
	"POST /webhooks/new":                          (*visit).createWebhook,
	"GET /webhooks/{id}":                          (*visit).showOverview,
	"GET /webhooks/{id}/settings":                 (*visit).showSettings,
	"POST /webhooks/{id}/settings":                (*visit).saveSettings,
	"POST /webhooks/{id}/resume":                  (*visit).resume,
	"POST /webhooks/{id}/recover":                 (*visit).resumeAndRecover,
	"GET /webhooks/{id}/delete":                   (*visit).confirmDelete,
	"POST /webhooks/{id}/delete":                  (*visit).deleteWebhook,
	"GET /webhooks/{id}/secret":                   (*visit).showSecret,
	"POST /webhooks/{id}/secret":                  (*visit).rotateSecret,
	"GET /webhooks/{id}/test":                     (*visit).showTrial,
	"POST /webhooks/{id}/test":                    (*visit).sendTrial,
	"GET /webhooks/{id}/consume":                  (*visit).showConsume,
	"POST /webhooks/{id}/consume":                 (*visit).createPullKey,
	"POST /webhooks/{id}/keys/{key}/revoke":       (*visit).revokePullKey,
	"GET /webhooks/{id}/replays":                  (*visit).showReplays,
	"POST /webhooks/{id}/replays":                 (*visit).startReplay,
	"POST /webhooks/{id}/replays/{replay}/cancel": (*visit).cancelReplay,
	"GET /deliveries/{id}":                        (*visit).showDelivery,
	"GET /deliveries/{id}/payload":                (*visit).downloadPayload,
	"POST /deliveries/{id}/resend":                (*visit).resend,
	"GET /events":                                 (*visit).showEvents,
	"GET /events/{id}":                            (*visit).showEvent,
	"POST /events/{id}/send":                      (*visit).sendEvent,
	"GET /alerts":                                 (*visit).showAlerts,
	"POST /alerts":                                (*visit).addAlertAddress,
	"POST /alerts/remove":                         (*visit).removeAlertAddress,
	"GET /audit":                                  (*visit).showAudit,
	"GET /catalog":                                (*visit).showCatalog,
	"GET /catalog/openapi.json":                   (*visit).downloadCatalog,
	"GET /signatures":                             (*visit).showSignatures,
	"GET /":                                       (*visit).showNotFound,
}

// New returns the handler for the requests that the portal [Serves].
func New(c Config) (http.Handler, error) {
	s := &site{
		Config:        c,
		routes:        http.NewServeMux(),
		webhooks:      web.Client(c.API, redialv1connect.NewWebhookServiceClient),
		events:        web.Client(c.API, redialv1connect.NewEventServiceClient),
		operations:    web.Client(c.API, redialv1connect.NewOperationsServiceClient),
		organizations: web.Client(c.API, redialv1connect.NewOrganizationServiceClient),
	}
	var err error
	if s.Site, err = web.NewSite(Prefix, c.PublicURL, c.Brand, c.Intake, c.Answers, s.show); err != nil {
		return nil, err
	}

	for pattern, act := range actions {
		s.handleInSession(pattern, s.signedIn(act))
	}
	s.handleInSession("POST /leave", http.HandlerFunc(s.leave))
	s.routes.Handle("GET /assets/{name}", s.Assets)
	s.handleReference()
	s.routes.HandleFunc("GET /enter", s.enter)
	s.routes.HandleFunc("GET /confirm", s.confirmAlertAddress)
	s.routes.HandleFunc("POST /confirm", s.confirmAlertAddress)
	s.routes.Handle("GET /expired", s.offerSignIn(linkExpired))
	s.routes.HandleFunc("GET /switch", s.offerSwitch)
	s.routes.Handle("GET /signed-out", s.offerSignIn(signedOut))
	s.routes.Handle("GET /unavailable", s.show(s.Unavailable()))
	return s.Protect(s.routes, c.FrameAncestors)
}

// handleInSession serves a pattern at a tab's address and at a frame's.
func (s *site) handleInSession(pattern string, handler http.Handler) {
	s.routes.Handle(pattern, handler)
	method, rest, _ := strings.Cut(pattern, " ")
	s.routes.Handle(method+" /"+framesSegment+"/{frame}"+strings.TrimSuffix(rest, "/{$}"), handler)
}

// Serves reports whether a request is the portal's to answer. The server's own address leads
// to the portal. So does a path that is the portal's only once it is decoded, such as
// /console/..%2Fportal, since a proxy that exposes the portal alone may let that through.
func Serves(r *http.Request) bool {
	underOnceDecoded := strings.HasPrefix(path.Clean(r.URL.Path)+"/", Prefix+"/")
	return web.Under(Prefix, r) || underOnceDecoded || path.Clean(r.URL.EscapedPath()) == "/" && (r.Method == http.MethodGet || r.Method == http.MethodHead)
}
