package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/redial-webhooks/redial/internal/memory/budget"
)

// WatchBudget adds the series of one of the node's budgets of memory.
func (m *Metrics) WatchBudget(name string, b *budget.Budget) {
	gauge := func(series, help string, read func(budget.Usage) int64) {
		options := prometheus.GaugeOpts{Name: series, Help: help, ConstLabels: prometheus.Labels{"budget": name}}
		promauto.With(m.registry).NewGaugeFunc(options, func() float64 { return float64(read(b.Usage())) })
	}
	gauge("redial_memory_held_bytes", "Bytes held of a budget of memory.", func(u budget.Usage) int64 { return u.UsedBytes })
	gauge("redial_memory_waiting", "Calls or attempts that wait for a budget of memory.", func(u budget.Usage) int64 { return int64(u.Waiting) })
}
