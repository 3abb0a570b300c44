package daemon

import (
	"context"
	"log/slog"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-logr/logr/funcr"
	"go.opentelemetry.io/contrib/propagators/autoprop"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

const flushTimeout = 5 * time.Second

// startTracing returns the tracer that the OTEL_* variables ask for, or nil if they ask
// for none. Stop sends the spans that are left.
//
// A bad variable is only a warning: a platform often sets the variables for all its
// programs at once, and webhooks must go out whether or not they are traced.
func startTracing(ctx context.Context, log *slog.Logger) (tracer trace.Tracer, stop func()) {
	if !tracingWanted(log) {
		return nil, func() {}
	}
	// The SDK reports through these two, and would otherwise write past the log's format.
	warn := func(err error) { log.Warn("tracing has a problem", "error", err) }
	otel.SetErrorHandler(otel.ErrorHandlerFunc(warn))
	const errorsAndWarnings = 1
	otel.SetLogger(funcr.New(func(_, text string) { log.Warn("tracing has a problem", "error", text) }, funcr.Options{Verbosity: errorsAndWarnings}))

	exporter, err := newExporter(ctx, log)
	if err != nil {
		log.WarnContext(ctx, "tracing is off; check the OTEL_EXPORTER_OTLP_* variables", "error", err)
		return nil, func() {}
	}
	service, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "redial")), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		log.WarnContext(ctx, "ignoring the parts of OTEL_RESOURCE_ATTRIBUTES that are not key=value", "error", err)
	}
	otel.SetTextMapPropagator(newPropagator(log))
	dropBadNumbers(log)
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(service))
	return provider.Tracer("github.com/redial-webhooks/redial"), func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			warn(err)
		}
	}
}

func tracingWanted(log *slog.Logger) bool {
	if slices.Contains(choices(log, "OTEL_SDK_DISABLED", "true", "false"), "true") {
		return false
	}
	if exporters := choices(log, "OTEL_TRACES_EXPORTER", "otlp", "none"); len(exporters) > 0 {
		return slices.Contains(exporters, "otlp")
	}
	return strings.TrimSpace(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")+os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT")) != ""
}

// newExporter reads the variables that choose a protocol. The SDK reads all the others.
func newExporter(ctx context.Context, log *slog.Logger) (sdktrace.SpanExporter, error) {
	known := []string{"http/protobuf", "http/json", "grpc"}
	protocols := slices.Concat(choices(log, "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", known...), choices(log, "OTEL_EXPORTER_OTLP_PROTOCOL", known...))
	if len(protocols) > 0 && protocols[0] == "grpc" {
		return otlptracegrpc.New(ctx)
	}
	return otlptracehttp.New(ctx)
}

// newPropagator returns the reader of the headers in which callers name their traces.
func newPropagator(log *slog.Logger) propagation.TextMapPropagator {
	names := choices(log, "OTEL_PROPAGATORS", "tracecontext", "baggage", "b3", "b3multi", "jaeger", "xray", "ottrace", "none")
	if len(names) == 0 {
		return propagation.TraceContext{}
	}
	propagator, _ := autoprop.TextMapPropagator(names...) // Only an unknown name is an error.
	return propagator
}

var numericVariable = regexp.MustCompile(`^OTEL_(BSP_\w+|\w+_LIMIT)$`)

// dropBadNumbers warns of the numbers that the SDK would ignore in silence, and removes
// them. It also removes a delay of 0 or less, with which the SDK would spin.
func dropBadNumbers(log *slog.Logger) {
	for _, entry := range os.Environ() {
		variable, value, _ := strings.Cut(entry, "=")
		if value == "" || !numericVariable.MatchString(variable) {
			continue
		}
		if n, err := strconv.Atoi(value); err != nil || (variable == "OTEL_BSP_SCHEDULE_DELAY" && n <= 0) {
			log.Warn("ignoring "+variable+"; set it to a positive whole number", "value", value)
			_ = os.Unsetenv(variable) // Unsetenv cannot fail on Linux or macOS.
		}
	}
}

// choices returns the items of a variable's list that are known, and warns of the others.
func choices(log *slog.Logger, variable string, known ...string) (chosen []string) {
	for _, item := range splitList(strings.ToLower(os.Getenv(variable))) {
		if slices.Contains(known, item) {
			chosen = append(chosen, item)
		} else {
			log.Warn("ignoring an unknown value of "+variable, "value", item, "known", strings.Join(known, ", "))
		}
	}
	return chosen
}
