package server

import (
	"context"
	"errors"
	"net/http"
	"path"
	"time"

	"connectrpc.com/connect"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/redial-webhooks/redial/internal/webhook"
)

// observe counts and traces calls. It records a call's method and code and no more,
// since an error's text may quote the request; otelconnect would export that text.
func observe(c Config) connect.UnaryInterceptorFunc {
	return func(next connect.UnaryFunc) connect.UnaryFunc {
		if c.Tracer != nil {
			next = traced(c.Tracer, next)
		}
		return func(ctx context.Context, req connect.AnyRequest) (connect.AnyResponse, error) {
			began := time.Now()
			res, err := next(ctx, req)
			c.OnCall(path.Base(req.Spec().Procedure), codeName(err), time.Since(began))
			return res, err
		}
	}
}

// countRefusals counts the calls that a gate turns away, which reach no interceptor.
func countRefusals(c Config, gate connect.RequestGateFunc) connect.RequestGateFunc {
	return func(ctx context.Context, spec connect.Spec, peer connect.Peer, header http.Header) (context.Context, error) {
		began := time.Now()
		ctx, err := gate(ctx, spec, peer, header)
		if err != nil {
			c.OnCall(path.Base(spec.Procedure), codeName(err), time.Since(began))
		}
		return ctx, err
	}
}

func traced(tracer trace.Tracer, next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, req connect.AnyRequest) (connect.AnyResponse, error) {
		// A customer's trace is not in the operator's collector, and must not decide what is sampled.
		if callerOf(ctx).Scope.Covers(webhook.ScopePublish) {
			ctx = otel.GetTextMapPropagator().Extract(ctx, propagation.HeaderCarrier(req.Header()))
		}
		method := req.Spec().Procedure[1:]
		ctx, span := tracer.Start(ctx, method, trace.WithSpanKind(trace.SpanKindServer))
		defer span.End()
		res, err := next(ctx, req)
		span.SetAttributes(attribute.String("rpc.method", method), attribute.String("rpc.response.status_code", codeName(err)))
		if code := connect.CodeOf(err); code == connect.CodeInternal || code == connect.CodeUnavailable {
			span.SetStatus(codes.Error, code.String())
		}
		return res, err
	}
}

func codeName(err error) string {
	switch {
	case err == nil:
		return "ok"
	case errors.Is(err, context.Canceled):
		return connect.CodeCanceled.String()
	case errors.Is(err, context.DeadlineExceeded):
		return connect.CodeDeadlineExceeded.String()
	}
	return connect.CodeOf(err).String()
}
