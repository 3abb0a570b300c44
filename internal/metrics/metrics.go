// Package metrics counts what a node does, for Prometheus. No label holds an id or
// anything else of a customer's, so the series are few and safe to share.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/redial-webhooks/redial/internal/webhook"
)

// Metrics holds one node's series. It is safe for concurrent use.
type Metrics struct {
	registry  *prometheus.Registry
	published prometheus.Counter
	attempts  *prometheus.CounterVec
	durations prometheus.Histogram
}

// New returns metrics that start from zero.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)
	return &Metrics{
		registry: registry,
		published: factory.NewCounter(prometheus.CounterOpts{
			Name: "redial_events_published_total",
			Help: "Events committed, not counting duplicates.",
		}),
		attempts: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "redial_attempts_total",
			Help: "Attempts recorded.",
		}, []string{"trigger", "status", "failure_reason"}),
		durations: factory.NewHistogram(prometheus.HistogramOpts{
			Name:    "redial_attempt_duration_seconds",
			Help:    "How long attempts took, connecting included.",
			Buckets: prometheus.ExponentialBuckets(0.005, 3, 9),
		}),
	}
}

// Published counts committed events.
func (m *Metrics) Published(events int) { m.published.Add(float64(events)) }

// Attempted counts a recorded attempt.
func (m *Metrics) Attempted(a webhook.Attempt) {
	m.attempts.WithLabelValues(string(a.Trigger), string(a.Status()), string(a.Failure)).Inc()
	m.durations.Observe(a.Duration.Seconds())
}

// Handler serves /metrics.
func (m *Metrics) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	return mux
}
