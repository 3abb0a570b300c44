package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/redial-webhooks/redial/internal/webhook"
)

// loadTimeout leaves time to answer within Prometheus's default of ten seconds.
const loadTimeout = 5 * time.Second

var (
	databaseUp = prometheus.NewDesc("redial_database_up", "Whether the database answered this scrape's query.", nil, nil)
	pending    = prometheus.NewDesc("redial_deliveries_pending", "Deliveries that have not ended, on all nodes.", nil, nil)
	inFlight   = prometheus.NewDesc("redial_deliveries_in_flight", "Deliveries that hold a slot, on all nodes.", nil, nil)
	outbox     = prometheus.NewDesc("redial_outbox_events", "Events published in SQL that await their fan-out.", nil, nil)
	webhooks   = prometheus.NewDesc("redial_webhooks", "Webhooks, by status.", []string{"status"}, nil)
	oldestDue  = prometheus.NewDesc("redial_oldest_due_delivery_age_seconds",
		"How long the longest-waiting delivery has been due, paused webhooks aside.", nil, nil)
)

// Watch adds the backlog, which every scrape reads from the database. All nodes therefore
// report the same figures.
func (m *Metrics) Watch(load func(context.Context) (webhook.Load, error), now func() time.Time) {
	m.registry.MustRegister(loadCollector{load, now})
}

type loadCollector struct {
	load func(context.Context) (webhook.Load, error)
	now  func() time.Time
}

func (loadCollector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{databaseUp, pending, inFlight, outbox, webhooks, oldestDue} {
		out <- desc
	}
}

func (c loadCollector) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	ctx, cancel := context.WithTimeout(context.Background(), loadTimeout)
	defer cancel()
	load, err := c.load(ctx)
	if err != nil {
		gauge(databaseUp, 0) // The rest are left out, since zeros would say that all is well.
		return
	}
	gauge(databaseUp, 1)
	gauge(pending, float64(load.Pending))
	gauge(inFlight, float64(load.InFlight))
	gauge(outbox, float64(load.Outbox))
	for status, count := range load.Webhooks {
		gauge(webhooks, float64(count), string(status))
	}
	var age time.Duration
	if !load.OldestDueAt.IsZero() {
		age = max(c.now().Sub(load.OldestDueAt), 0)
	}
	gauge(oldestDue, age.Seconds())
}
