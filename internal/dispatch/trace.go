package dispatch

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/redial-webhooks/redial/internal/webhook"
)

// startSpan begins an attempt's span, under that of the call that published its event.
func (d *Dispatcher) startSpan(ctx context.Context, event webhook.Event) trace.Span {
	if event.TraceParent != "" {
		ctx = propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": event.TraceParent})
	}
	_, span := d.cfg.Tracer.Start(ctx, "attempt", trace.WithSpanKind(trace.SpanKindClient), trace.WithLinks(trace.LinkFromContext(ctx)))
	return span
}

// endSpan records ids and the outcome, but nothing of the URL, the payload or the answer.
func endSpan(span trace.Span, a webhook.Attempt) {
	defer span.End()
	if !span.IsRecording() {
		return
	}
	span.SetAttributes(
		attribute.String("redial.attempt.id", a.ID),
		attribute.String("redial.attempt.trigger", string(a.Trigger)),
		attribute.String("redial.event.id", a.EventID),
		attribute.String("redial.event.type", a.EventType),
		attribute.String("redial.webhook.id", a.WebhookID),
		attribute.Int("http.response.status_code", int(a.StatusCode)),
	)
	if !a.Succeeded() {
		span.SetStatus(codes.Error, string(a.Failure))
	}
}
