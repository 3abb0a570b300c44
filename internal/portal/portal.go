// Package portal is the pages on which a customer looks after their webhooks.
//
// It is a client of the API: it calls the API's own handler, in process, with the
// visitor's token. So it can do nothing that the token could not, and holds no rule about
// who may do what. Pages are rendered on the server and work without their script.
//
// Start at [New]. Each page is a .go file that calls the API and a .templ file that shows it.
package portal

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/a-h/templ"

	"github.com/redial-webhooks/redial/gen/redial/v1/redialv1connect"
	"github.com/redial-webhooks/redial/internal/egress"
	"github.com/redial-webhooks/redial/internal/intake"
	"github.com/redial-webhooks/redial/internal/web"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// Prefix begins the path of everything that the portal serves.
const Prefix = "/portal"

const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'"

// Config holds what the portal needs.
type Config struct {
	Embedding
	API       http.Handler
	Intake    *intake.Intake
	Identify  func(ctx context.Context, token string) (webhook.Caller, error)
	Guard     egress.Guard // Judges a webhook's URL as the API will.
	PublicURL string       // Where browsers reach the server.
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
	routes   *http.ServeMux
	origin   string // Of the public URL.
	root     string // Prefix as browsers see it, after any path of the public URL.
	https    bool
	assets   *web.Assets
	webhooks redialv1connect.WebhookServiceClient
	events   redialv1connect.EventServiceClient
}

// An action answers a signed-in visitor with a page or a redirect.
type action func(v *visit, r *http.Request) (http.Handler, error)

var actions = map[string]action{
	"GET /{$}":                                    (*visit).showHome,
	"GET /webhooks":                               (*visit).showWebhooks,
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
	"GET /webhooks/{id}/replays":                  (*visit).showReplays,
	"POST /webhooks/{id}/replays":                 (*visit).startReplay,
	"POST /webhooks/{id}/replays/{replay}/cancel": (*visit).cancelReplay,
	"GET /deliveries/{id}":                        (*visit).showDelivery,
	"GET /deliveries/{id}/payload":                (*visit).downloadPayload,
	"POST /deliveries/{id}/resend":                (*visit).resend,
	"GET /events":                                 (*visit).showEvents,
	"GET /events/{id}":                            (*visit).showEvent,
	"POST /events/{id}/send":                      (*visit).sendEvent,
	"GET /catalog":                                (*visit).showCatalog,
	"GET /signatures":                             (*visit).showSignatures,
	"GET /":                                       (*visit).showNotFound,
}

// New returns the handler for the requests that the portal [Serves].
func New(c Config) (http.Handler, error) {
	public, err := url.Parse(c.PublicURL)
	if err != nil {
		return nil, fmt.Errorf("read the public URL: %w", err)
	}
	s := &site{
		Config:   c,
		routes:   http.NewServeMux(),
		origin:   public.Scheme + "://" + public.Host,
		root:     strings.TrimRight(public.EscapedPath(), "/") + Prefix,
		https:    public.Scheme == "https",
		webhooks: web.Client(c.API, redialv1connect.NewWebhookServiceClient),
		events:   web.Client(c.API, redialv1connect.NewEventServiceClient),
	}
	s.assets = web.NewAssets(c.Brand, s.path("assets"))

	for pattern, act := range actions {
		s.handleInSession(pattern, s.signedIn(act))
	}
	s.handleInSession("POST /leave", http.HandlerFunc(s.leave))
	s.routes.Handle("GET /assets/{name}", s.assets)
	s.routes.HandleFunc("GET /enter", s.enter)
	s.routes.Handle("GET /expired", s.offerSignIn(linkExpired))
	s.routes.Handle("GET /signed-out", s.offerSignIn(signedOut))
	s.routes.Handle("GET /unavailable", s.show(unavailable))

	forms := http.NewCrossOriginProtection()
	forms.SetDenyHandler(s.show(crossSite))
	// A proxy may change the Host header, which is otherwise what an Origin is compared with.
	if err := forms.AddTrustedOrigin(s.origin); err != nil {
		return nil, fmt.Errorf("read the public URL: %w", err)
	}
	return s.withHeaders(s.withCleanPath(forms.Handler(http.MaxBytesHandler(http.StripPrefix(Prefix, s.routes), maxFormBytes)))), nil
}

// handleInSession serves a pattern at a tab's address and at a frame's.
func (s *site) handleInSession(pattern string, handler http.Handler) {
	s.routes.Handle(pattern, handler)
	method, rest, _ := strings.Cut(pattern, " ")
	s.routes.Handle(method+" /"+framesSegment+"/{frame}"+strings.TrimSuffix(rest, "/{$}"), handler)
}

func (s *site) withHeaders(next http.Handler) http.Handler {
	policy := contentSecurityPolicy + "; frame-ancestors " + cmp.Or(strings.Join(s.FrameAncestors, " "), "'none'")
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", policy)
		h.Set("Cache-Control", "no-store")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("X-Robots-Tag", "noindex")
		// With no-referrer a form's Origin is "null", and over plain HTTP nothing else vouches for it.
		h.Set("Referrer-Policy", "same-origin")
		next.ServeHTTP(w, r)
	})
}

// Serves reports whether a request is the portal's to answer. The server's own address leads
// to the portal.
func Serves(r *http.Request) bool {
	clean := path.Clean(r.URL.EscapedPath())
	return strings.HasPrefix(clean+"/", Prefix+"/") || clean == "/" && (r.Method == http.MethodGet || r.Method == http.MethodHead)
}

// withCleanPath redirects a request whose path is not in its shortest form. A [http.ServeMux]
// would too, but to an address that lacks the path of the public URL.
func (s *site) withCleanPath(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		rest := cmp.Or(strings.TrimPrefix(path.Clean(r.URL.EscapedPath()), Prefix), "/")
		if r.URL.EscapedPath() == Prefix+rest {
			next.ServeHTTP(w, r)
			return
		}
		to := url.URL{Opaque: s.root + rest, RawQuery: r.URL.RawQuery}
		http.Redirect(w, r, to.String(), http.StatusFound)
	})
}

func page(status int, content templ.Component) http.Handler {
	return templ.Handler(content, templ.WithStatus(status))
}

func redirect(to string) http.Handler { return http.RedirectHandler(to, http.StatusSeeOther) }
