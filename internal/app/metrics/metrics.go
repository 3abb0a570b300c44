// Package metrics counts what a node does, for Prometheus. No label holds an id or
// anything else of a customer's, so the series are few and safe to share.
// docs/operators/monitoring.md lists them, and deploy/prometheus alerts on them.
package metrics

import (
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/redial-webhooks/redial/internal/webhook"
)

// Metrics holds one node's series. It is safe for concurrent use.
type Metrics struct {
	registry         *prometheus.Registry
	calls            *prometheus.CounterVec
	callDurations    *prometheus.HistogramVec
	published        prometheus.Counter
	problems         *prometheus.CounterVec
	attempts         *prometheus.CounterVec
	attemptDurations prometheus.Histogram
	firstAttempts    prometheus.Histogram
	failed           *prometheus.CounterVec
	repairs, expired prometheus.Counter
	sweepFailures    prometheus.Counter
}

// New returns metrics that start from zero.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)
	seconds := []float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 15, 60}
	m := &Metrics{
		registry: registry,
		calls: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "redial_api_calls_total",
			Help: "API calls answered, by their Connect code.",
		}, []string{"method", "code"}),
		callDurations: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "redial_api_call_duration_seconds",
			Help:    "How long API calls took, once their requests had been read.",
			Buckets: seconds,
		}, []string{"method"}),
		published: factory.NewCounter(prometheus.CounterOpts{
			Name: "redial_events_published_total",
			Help: "Events committed, not counting duplicates.",
		}),
		problems: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "redial_event_problems_total",
			Help: "Events that did not fit the catalog, by what became of them.",
		}, []string{"outcome"}),
		attempts: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "redial_attempts_total",
			Help: "Attempts recorded.",
		}, []string{"trigger", "status", "failure_reason"}),
		attemptDurations: factory.NewHistogram(prometheus.HistogramOpts{
			Name:    "redial_attempt_duration_seconds",
			Help:    "How long attempts took, connecting included.",
			Buckets: seconds,
		}),
		firstAttempts: factory.NewHistogram(prometheus.HistogramOpts{
			Name:    "redial_first_attempt_delay_seconds",
			Help:    "The time from publishing an event to the start of a delivery's first attempt.",
			Buckets: append(seconds, 300, 1800),
		}),
		failed: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "redial_deliveries_failed_total",
			Help: "Automatic deliveries that an attempt ended as failed.",
		}, []string{"end_reason"}),
		expired: factory.NewCounter(prometheus.CounterOpts{
			Name: "redial_events_expired_total",
			Help: "Events that left storage while a webhook was owed them, counted once for each such webhook.",
		}),
		sweepFailures: factory.NewCounter(prometheus.CounterOpts{
			Name: "redial_sweep_failures_total",
			Help: "Runs of the sweep, which warns of expiry and deletes old history, that failed in whole or in part.",
		}),
		repairs: factory.NewCounter(prometheus.CounterOpts{
			Name: "redial_repairs_total",
			Help: "Deliveries and slots whose job was gone, and that were given a new job.",
		}),
	}
	// A rate misses the first count of a series that was not there before.
	m.attempts.WithLabelValues(string(webhook.TriggerPublish), string(webhook.Delivered), "")
	for _, reason := range []webhook.EndReason{webhook.EndExhausted, webhook.EndRejected, webhook.EndAborted, webhook.EndExpired} {
		m.failed.WithLabelValues(string(reason))
	}
	for _, outcome := range []webhook.ProblemOutcome{webhook.ProblemSent, webhook.ProblemRefused, webhook.ProblemSkipped} {
		m.problems.WithLabelValues(string(outcome))
	}
	return m
}

// Called counts an API call. The method must be one of the API's own.
func (m *Metrics) Called(method, code string, took time.Duration) {
	m.calls.WithLabelValues(method, code).Inc()
	m.callDurations.WithLabelValues(method).Observe(took.Seconds())
}

// Published counts committed events.
func (m *Metrics) Published(events int) { m.published.Add(float64(events)) }

// HadProblem counts an event that did not fit the catalog.
func (m *Metrics) HadProblem(outcome webhook.ProblemOutcome) {
	m.problems.WithLabelValues(string(outcome)).Inc()
}

// Repaired counts work whose job was gone, and that has been given a new job.
func (m *Metrics) Repaired(n int) { m.repairs.Add(float64(n)) }

// Expired counts events that have left storage while they were owed.
func (m *Metrics) Expired(n int64) { m.expired.Add(float64(n)) }

// SweepFailed counts a run of the sweep that has failed.
func (m *Metrics) SweepFailed() { m.sweepFailures.Inc() }

// Attempted counts a recorded attempt, and what came of it.
func (m *Metrics) Attempted(a webhook.Attempt, decision webhook.Decision) {
	m.attempts.WithLabelValues(string(a.Trigger), string(a.Status()), string(a.Failure)).Inc()
	m.attemptDurations.Observe(a.Duration.Seconds())
	if a.Trigger != webhook.TriggerPublish {
		return
	}
	if a.Number == 1 && !a.Pulled() { // A pulled delivery has waited for its consumer, and not for Redial.
		// Two nodes' copies of the database's clock may differ a little.
		m.firstAttempts.Observe(max(a.AttemptedAt.Sub(webhook.EventID.Time(a.EventID)), 0).Seconds())
	}
	if decision.Status == webhook.Failed {
		m.failed.WithLabelValues(string(decision.Reason)).Inc()
	}
}

// Handler serves /metrics, and Go's profiles.
func (m *Metrics) Handler() http.Handler {
	mux := http.NewServeMux()
	// Each scrape takes one of the API's database connections.
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4}))
	// Not pprof's cmdline, since flags may hold keys.
	mux.HandleFunc("GET /debug/pprof/", pprof.Index)
	mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	return mux
}
