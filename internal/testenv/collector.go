package testenv

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"connectrpc.com/connect"
	collectorv1 "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracev1 "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

// A Collector takes OpenTelemetry traces on loopback, by OTLP over HTTP or gRPC.
type Collector struct {
	URL string

	mu      sync.Mutex
	batches []*tracev1.ResourceSpans
}

// NewCollector starts a collector.
func NewCollector(tb testing.TB) *Collector {
	const procedure = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
	c, mux := new(Collector), http.NewServeMux()
	mux.Handle(procedure, connect.NewUnaryHandlerSimple(procedure,
		func(_ context.Context, req *collectorv1.ExportTraceServiceRequest) (*collectorv1.ExportTraceServiceResponse, error) {
			c.keep(req)
			return new(collectorv1.ExportTraceServiceResponse), nil
		}))
	mux.HandleFunc("POST /v1/traces", func(_ http.ResponseWriter, r *http.Request) {
		req := new(collectorv1.ExportTraceServiceRequest)
		if body, err := io.ReadAll(r.Body); err != nil || proto.Unmarshal(body, req) != nil {
			panic(http.ErrAbortHandler)
		}
		c.keep(req)
	})
	server := httptest.NewUnstartedServer(mux)
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	tb.Cleanup(server.Close)
	c.URL = server.URL
	return c
}

func (c *Collector) keep(req *collectorv1.ExportTraceServiceRequest) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.batches = append(c.batches, req.GetResourceSpans()...)
}

// Batches returns all that has been exported.
func (c *Collector) Batches() []*tracev1.ResourceSpans {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clip(c.batches)
}

// Spans returns the exported spans that have a name.
func (c *Collector) Spans(name string) (spans []*tracev1.Span) {
	for _, batch := range c.Batches() {
		for _, scope := range batch.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				if span.GetName() == name {
					spans = append(spans, span)
				}
			}
		}
	}
	return spans
}
