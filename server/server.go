// Package server is Redial's API: Connect, gRPC and gRPC-Web, with reflection and
// health checks, as one HTTP handler.
//
// A handler unpacks its request, makes one call and packs the answer. By then the
// caller is authorized and the request is valid, and errors get their codes on the
// way out. Start at [New].
package server

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"connectrpc.com/connect"
	"connectrpc.com/grpchealth"
	"connectrpc.com/grpcreflect"
	"go.opentelemetry.io/otel/trace"

	"github.com/redial-webhooks/redial/gen/redial/v1/redialv1connect"
	"github.com/redial-webhooks/redial/internal/account"
	"github.com/redial-webhooks/redial/internal/dispatch"
	"github.com/redial-webhooks/redial/internal/history"
	"github.com/redial-webhooks/redial/internal/history/traffic"
	"github.com/redial-webhooks/redial/internal/memory/intake"
	"github.com/redial-webhooks/redial/internal/operate"
	"github.com/redial-webhooks/redial/internal/publish"
	"github.com/redial-webhooks/redial/internal/recovery"
	"github.com/redial-webhooks/redial/internal/turns"
)

var services = []string{
	redialv1connect.EventServiceName,
	redialv1connect.OperationsServiceName,
	redialv1connect.OrganizationServiceName,
	redialv1connect.PolicyServiceName,
	redialv1connect.WebhookServiceName,
}

// Config holds what the handlers call.
type Config struct {
	Authorizer   *account.Authorizer
	Accounts     *account.Accounts
	Publisher    *publish.Publisher
	Problems     *publish.Problems
	Dispatcher   *dispatch.Dispatcher
	Operations   *operate.Operations
	Recovery     *recovery.Recovery
	History      *history.History
	Traffic      *traffic.Counter
	Intake       *intake.Intake
	Ready        func(context.Context) error // Says whether the node can take calls.
	CheckTables  func(context.Context) error // Fails while the database is being restored.
	FailingTasks func() []string             // Names the background tasks that are failing.
	PublicURL    string                      // The base of portal links.
	CORSOrigins  []string                    // The origins whose pages may call the API.
	Log          *slog.Logger
	Tracer       trace.Tracer // Nil means no tracing.
	OnCall       func(method, code string, took time.Duration)
}

// New returns the handler for everything on the API's port.
func New(c Config) (http.Handler, error) {
	rules, err := checkRules()
	if err != nil {
		return nil, fmt.Errorf("compile the API's rules: %w", err)
	}
	open := connect.WithHandlerOptions(limitRequests(maxOpenRequestBytes), codecs())
	guarded := connect.WithHandlerOptions(
		limitRequests(maxRequestBytes),
		codecs(),
		connect.WithRequestGate(countRefusals(c, identify(c))),
		connect.WithRequestGate(countRefusals(c, admit(c.Intake))),
		connect.WithInterceptors(observe(c), reserveMemory(), codeErrors(c), implyOrganization(), rules, checkValues(), resolveExternalIDs(c.Authorizer), authorize(c.Authorizer), nameCaller(c.Accounts.Now)),
		connect.WithRecover(recoverPanic),
	)

	mux := http.NewServeMux()
	handleGuarded := func(path string, handler http.Handler) { mux.Handle(path, withExchange(handler)) }
	handleGuarded(redialv1connect.NewEventServiceHandler(eventService{c, turns.NewGate(1)}, guarded))
	handleGuarded(redialv1connect.NewOperationsServiceHandler(operationsService{c}, guarded))
	handleGuarded(redialv1connect.NewOrganizationServiceHandler(organizationService{c}, guarded))
	handleGuarded(redialv1connect.NewPolicyServiceHandler(policyService{c}, guarded))
	path, webhooks := redialv1connect.NewWebhookServiceHandler(webhookService{c}, guarded)
	handleGuarded(path, webhooks)
	handleGuarded(redialv1connect.WebhookServiceCreateWebhookReplayProcedure, answerAccepted(webhooks))

	reflector := grpcreflect.NewStaticReflector(append([]string{grpchealth.HealthV1ServiceName}, services...)...)
	mux.Handle(grpcreflect.NewHandlerV1(reflector, open))
	mux.Handle(grpcreflect.NewHandlerV1Alpha(reflector, open))
	health := &healthService{Config: c}
	mux.Handle(grpchealth.NewHandler(health, open))
	mux.HandleFunc("GET /healthz", health.live)
	mux.HandleFunc("GET /readyz", health.ready)
	mux.HandleFunc("GET /openapi.json", serveOpenAPI)

	return allowOrigins(c.CORSOrigins, http.MaxBytesHandler(explainForms(mux), maxDrainedBytes)), nil
}
