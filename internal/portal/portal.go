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
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/a-h/templ"

	"github.com/redial-webhooks/redial/gen/redial/v1/redialv1connect"
	"github.com/redial-webhooks/redial/internal/intake"
	"github.com/redial-webhooks/redial/internal/web"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// Prefix begins the path of everything that the portal serves.
const Prefix = "/portal"

const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Config holds what the portal needs.
type Config struct {
	API       http.Handler
	Intake    *intake.Intake
	Identify  func(ctx context.Context, token string) (webhook.Caller, error)
	CheckURL  func(string) error // Judges a webhook's URL as the API will.
	PublicURL string             // Where browsers reach the server.
	Brand     web.Brand
	Now       func() time.Time
	Log       *slog.Logger
}

// A site is what all visits share.
type site struct {
	Config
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
	"POST /webhooks/{id}/pause":                   (*visit).pause,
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
	"GET /catalog":                                (*visit).showCatalog,
	"GET /signatures":                             (*visit).showSignatures,
	"GET /":                                       (*visit).showNotFound,
}

// New returns the handler for every path under [Prefix].
func New(c Config) (http.Handler, error) {
	public, err := url.Parse(c.PublicURL)
	if err != nil {
		return nil, fmt.Errorf("read the public URL: %w", err)
	}
	s := &site{
		Config:   c,
		root:     strings.TrimRight(public.EscapedPath(), "/") + Prefix,
		https:    public.Scheme == "https",
		webhooks: web.Client(c.API, redialv1connect.NewWebhookServiceClient),
		events:   web.Client(c.API, redialv1connect.NewEventServiceClient),
	}
	s.assets = web.NewAssets(c.Brand, s.path("assets"))

	mux := http.NewServeMux()
	for pattern, act := range actions {
		mux.Handle(pattern, s.signedIn(act))
	}
	mux.Handle("GET /assets/{name}", s.assets)
	mux.HandleFunc("GET /enter", s.enter)
	mux.HandleFunc("POST /leave", s.leave)
	mux.Handle("GET /expired", s.show(linkExpired))
	mux.Handle("GET /signed-out", s.show(signedOut))
	mux.Handle("GET /unavailable", s.show(unavailable))

	forms := http.NewCrossOriginProtection()
	forms.SetDenyHandler(s.show(crossSite))
	// A proxy may change the Host header, which is otherwise what an Origin is compared with.
	if err := forms.AddTrustedOrigin(public.Scheme + "://" + public.Host); err != nil {
		return nil, fmt.Errorf("read the public URL: %w", err)
	}
	return withHeaders(forms.Handler(http.MaxBytesHandler(http.StripPrefix(Prefix, mux), maxFormBytes))), nil
}

func withHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentSecurityPolicy)
		h.Set("Cache-Control", "no-store")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("X-Robots-Tag", "noindex")
		// With no-referrer a form's Origin is "null", and over plain HTTP nothing else vouches for it.
		h.Set("Referrer-Policy", "same-origin")
		next.ServeHTTP(w, r)
	})
}

// path returns the address of a page, given its segments.
func (s *site) path(segments ...string) string {
	parts := []string{s.root}
	for _, segment := range segments {
		parts = append(parts, url.PathEscape(segment))
	}
	return strings.Join(parts, "/")
}

func page(status int, content templ.Component) http.Handler {
	return templ.Handler(content, templ.WithStatus(status))
}

func redirect(to string) http.Handler { return http.RedirectHandler(to, http.StatusSeeOther) }
