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
	databaseUp = prometheus.NewDesc("redial_database_up", "Whether the database took this scrape's write and answered its query.", nil, nil)
	clockSkew  = prometheus.NewDesc("redial_clock_skew_seconds", "How far this machine's clock is ahead of the database's.", nil, nil)
	pending    = prometheus.NewDesc("redial_deliveries_pending", "Deliveries that have not ended, on all nodes.", nil, nil)
	inFlight   = prometheus.NewDesc("redial_deliveries_in_flight", "Deliveries that hold a slot, on all nodes.", nil, nil)
	outbox     = prometheus.NewDesc("redial_outbox_events", "Events published in SQL that await their fan-out.", nil, nil)
	outboxAge  = prometheus.NewDesc("redial_oldest_outbox_event_age_seconds", "How long the first event in the outbox has waited.", nil, nil)
	webhooks   = prometheus.NewDesc("redial_webhooks", "Webhooks, by status.", []string{"status"}, nil)
	oldestDue  = prometheus.NewDesc("redial_oldest_due_delivery_age_seconds",
		"How long the longest-waiting delivery has been due, paused and held webhooks aside.", nil, nil)
	holds   = prometheus.NewDesc("redial_holds", "Holds on sending that are in place, by scope: all or organization.", []string{"scope"}, nil)
	holdAge = prometheus.NewDesc("redial_oldest_hold_age_seconds", "How long the oldest hold of a scope has been in place.", []string{"scope"}, nil)
)

// Sources are what a scrape reads.
type Sources struct {
	Load        func(context.Context) (webhook.Load, error)
	Ready       func(context.Context) error // Fails unless the database takes writes.
	Now         func() time.Time
	ClockOffset func() time.Duration // How far the database's clock is ahead of this machine's.
}

// Watch adds the state of the database and the backlog. Every scrape reads the backlog from
// the database, so all nodes report the same figures.
func (m *Metrics) Watch(sources Sources) { m.registry.MustRegister(loadCollector{sources}) }

type loadCollector struct{ Sources }

func (loadCollector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{databaseUp, clockSkew, pending, inFlight, outbox, outboxAge, webhooks, oldestDue, holds, holdAge} {
		out <- desc
	}
}

func (c loadCollector) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	ctx, cancel := context.WithTimeout(context.Background(), loadTimeout)
	defer cancel()
	gauge(clockSkew, (-c.ClockOffset()).Seconds())
	unready := c.Ready(ctx)
	load, err := c.Load(ctx)
	if unready == nil && err == nil {
		gauge(databaseUp, 1)
	} else {
		gauge(databaseUp, 0)
	}
	if err != nil {
		return // The backlog is left out, since zeros would say that all is well.
	}
	gauge(pending, float64(load.Pending))
	gauge(inFlight, float64(load.InFlight))
	gauge(outbox, float64(load.Outbox))
	gauge(outboxAge, max(load.OutboxAge, 0).Seconds())
	for status, count := range load.Webhooks {
		gauge(webhooks, float64(count), string(status))
	}
	gauge(oldestDue, c.secondsSince(load.OldestDueAt))
	for scope, inPlace := range map[string]webhook.Holds{"all": load.HoldOnAll, "organization": load.HoldsOnOrganizations} {
		gauge(holds, float64(inPlace.Count), scope)
		gauge(holdAge, c.secondsSince(inPlace.Oldest), scope)
	}
}

// secondsSince returns 0 for the zero time.
func (c loadCollector) secondsSince(t time.Time) float64 {
	if t.IsZero() {
		return 0
	}
	return max(c.Now().Sub(t), 0).Seconds()
}
