// Package svixapi serves Svix's API, so that a program written for Svix works with another URL
// and token. It translates each request into calls of Redial's own API, made in process with the
// caller's token, and stores nothing itself. docs/publishers/svix-api.md lists the differences.
//
// Start at [New]. The operations are listed in routes.go.
package svixapi

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"connectrpc.com/connect"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/redial-webhooks/redial/gen/redial/v1/redialv1connect"
	"github.com/redial-webhooks/redial/internal/memory/intake"
	"github.com/redial-webhooks/redial/internal/web"
	"github.com/redial-webhooks/redial/internal/webhook"
	"github.com/redial-webhooks/redial/sdk"
)

// Prefix is the path under which the API is served.
const Prefix = "/api/v1"

const (
	// A client is more likely to read the refusal of a large request if it could finish sending first.
	maxDrainedBytes = 2 * intake.MaxRequestBytes
	// maxTries bounds how often an edit starts again because another came between its read and its write.
	maxTries = 10
)

// An Authorizer says who bears a token, and which organizations have the given names.
type Authorizer interface {
	IdentifyOnce(ctx context.Context, token string) (context.Context, webhook.Caller, error)
	OrganizationIDs(ctx context.Context, names []string) (map[string]string, error)
}

// Config holds what the API needs.
type Config struct {
	API http.Handler // Redial's own.
	// Authorizer says whose share of memory a request takes. What the caller may do is left to API.
	Authorizer Authorizer
	Intake     *intake.Intake
	Now        func() time.Time
}

type server struct {
	Config
	redial *sdk.Client // It calls Config.API.
	// externalIDs has the uids that were found to be external ids, which spares their messages a first
	// call that fails. It is only a hint: Redial looks each up again.
	externalIDs *lru.Cache[string, struct{}]
}

// New returns the handler for the paths under [Prefix].
func New(c Config) http.Handler {
	s := &server{Config: c, redial: &sdk.Client{
		Events:        web.Client(c.API, redialv1connect.NewEventServiceClient),
		Operations:    web.Client(c.API, redialv1connect.NewOperationsServiceClient),
		Organizations: web.Client(c.API, redialv1connect.NewOrganizationServiceClient),
		Webhooks:      web.Client(c.API, redialv1connect.NewWebhookServiceClient),
	}}
	s.externalIDs, _ = lru.New[string, struct{}](10_000) // It fails only on a size below 1.
	mux := http.NewServeMux()
	handle := func(method, path string, handler http.HandlerFunc) {
		mux.Handle(method+" "+Prefix+path, handler)
		mux.Handle(method+" "+Prefix+path+"/{$}", handler) // Older clients end every path with a slash.
	}
	for _, route := range routes {
		handle(route.method, route.path, func(w http.ResponseWriter, r *http.Request) { s.serve(w, r, route) })
	}
	handle(http.MethodGet, "/health", s.health("/readyz"))
	handle(http.MethodGet, "/health/ping", s.health("/healthz"))
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		refuse(w, r, failf(http.StatusNotFound, "not_implemented", "Redial does not serve %.16s %.256q of Svix's API", r.Method, r.URL.Path))
	})
	return http.MaxBytesHandler(mux, maxDrainedBytes)
}

// serve identifies the caller before it reads the body, so a stranger's request costs nothing.
func (s *server) serve(w http.ResponseWriter, r *http.Request, route route) {
	token := webhook.BearerToken(r.Header.Get("Authorization"))
	ctx, caller, err := s.Authorizer.IdentifyOnce(r.Context(), token)
	if err != nil {
		refuse(w, r, err)
		return
	}
	call, body, err := s.Intake.Admit(ctx, r, caller.OrganizationID)
	if err != nil {
		refuse(w, r, err)
		return
	}
	defer call.Done()

	req := &request{server: s, http: r, caller: caller, call: call, body: body}
	if req.parameters, err = readParameters(r.URL, route.parameters); err != nil {
		refuse(w, r, err)
		return
	}
	ctx = call.Cover(web.WithToken(ctx, token))
	res, err := route.handle(req, ctx)
	for tries := 1; connect.CodeOf(err) == connect.CodeAborted && tries < maxTries; tries++ {
		res, err = route.handle(req, ctx)
	}
	var text []byte
	if err == nil && res.body != nil {
		text, err = encode(res.body)
	}
	// The answer to a change says what was done, and may not be replaced.
	if err == nil && !call.TryAnswer(len(text)) && r.Method == http.MethodGet {
		err = intake.ErrBusy
	}
	if err != nil {
		refuse(w, r, err)
		return
	}
	write(w, res.status, text)
}

// health passes on the verdict of one of the node's own checks.
func (s *server) health(check string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		inner, verdict := r.Clone(r.Context()), web.NewRecorder(make(http.Header))
		inner.URL.Path, inner.URL.RawPath = check, ""
		s.API.ServeHTTP(verdict, inner)
		if verdict.Status != http.StatusOK {
			refuse(w, r, errUnavailable)
			return
		}
		w.WriteHeader(http.StatusNoContent)
	}
}

// An answer is a status, and what to send as JSON if anything.
type answer struct {
	status int
	body   any
}

var noContent = answer{status: http.StatusNoContent}

func encode(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // A payload keeps its spelling.
	err := encoder.Encode(value)
	return text.Bytes(), err
}

func write(w http.ResponseWriter, status int, text []byte) {
	if len(text) > 0 {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", strconv.Itoa(len(text)))
	}
	w.WriteHeader(status)
	_, _ = w.Write(text) // Only a client that has gone makes this fail.
}
