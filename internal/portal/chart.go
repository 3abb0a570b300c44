package portal

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/web"
)

// An activity is a webhook's recent attempts, with a column for every hour.
type activity struct {
	hours             []hour // Oldest first.
	pending           int32
	delivered, failed int64
	totalMS           int64
	busiest, slowest  int64 // The tops of the two scales.
}

type hour struct {
	start                     time.Time
	delivered, failed, meanMS int64
}

func (h hour) attempts() int64 { return h.delivered + h.failed }

func (h hour) summary() string {
	if h.attempts() == 0 {
		return "no attempts"
	}
	return fmt.Sprintf("%s delivered, %s failed, %s on average", web.Grouped(h.delivered), web.Grouped(h.failed), web.Milliseconds(h.meanMS))
}

// activityOf reads a number of hours, of which the current one is the last.
func (v *visit) activityOf(ctx context.Context, webhookID string, hours int) (activity, error) {
	first := v.Now().Truncate(time.Hour).Add(-time.Duration(hours-1) * time.Hour)
	stats, err := v.webhooks.GetWebhookStats(ctx, &redialv1.GetWebhookStatsRequest{WebhookId: webhookID, Since: timestamppb.New(first)})
	return newActivity(stats, first, hours), err
}

func newActivity(stats *redialv1.GetWebhookStatsResponse, first time.Time, hours int) activity {
	byStart := make(map[int64]*redialv1.HourlyStats)
	for _, totals := range stats.GetHours() {
		byStart[totals.GetStart().GetSeconds()] = totals
	}
	a := activity{pending: stats.GetPending()}
	for i := range hours {
		start := first.Add(time.Duration(i) * time.Hour)
		totals := byStart[start.Unix()]
		h := hour{start, int64(totals.GetDelivered()), int64(totals.GetFailed()), int64(totals.GetMeanDurationMs())}
		a.hours = append(a.hours, h)
		a.delivered += h.delivered
		a.failed += h.failed
		a.totalMS += h.meanMS * h.attempts()
		a.busiest, a.slowest = max(a.busiest, h.attempts()), max(a.slowest, h.meanMS)
	}
	a.busiest, a.slowest = roundUp(a.busiest), roundUp(a.slowest)
	return a
}

// roundUp returns the top of a scale that holds n: a round number with a whole half.
func roundUp(n int64) int64 {
	for magnitude := int64(1); ; magnitude *= 10 {
		for _, step := range [...]int64{2, 4, 6, 8, 10} {
			if step*magnitude >= n {
				return step * magnitude
			}
		}
	}
}

func (a activity) attempts() int64 { return a.delivered + a.failed }

// none stands for a figure that there is nothing to work out from.
const none = "–"

func (a activity) successRate() string {
	if a.attempts() == 0 {
		return none
	}
	return web.Percentage(a.delivered, a.attempts())
}

func (a activity) meanDuration() string {
	if a.attempts() == 0 {
		return none
	}
	return web.Milliseconds(a.totalMS / a.attempts())
}

// The chart is drawn in percentages, so that it fills any width while its text keeps its size.

func percent(fraction float64) string { return fmt.Sprintf("%.2f%%", 100*fraction) }

// x returns the place that lies a fraction of the way across column i.
func (a activity) x(i int, across float64) string {
	return percent((float64(i) + across) / float64(len(a.hours)))
}

// A bar is one part of a column.
type bar struct{ class, y, height string }

// bars stacks an hour's failures on its successes. Neither is ever too thin to see.
func (a activity) bars(h hour) []bar {
	const thinnest = 0.02
	var bars []bar
	top := 1.0
	stack := func(class string, n int64) {
		if n > 0 {
			height := max(float64(n)/float64(a.busiest), thinnest)
			top -= height
			bars = append(bars, bar{class, percent(top), percent(height)})
		}
	}
	stack(delivered, h.delivered)
	stack(failed, h.failed)
	return bars
}

func (a activity) latencyY(h hour) string {
	return percent(1 - float64(h.meanMS)/float64(a.slowest))
}

// labelled reports whether column i is one of the six that have their time under them.
func (a activity) labelled(i int) bool {
	every := len(a.hours) / 6
	return i%every == every/2
}

func (a activity) labelStyle() web.TimeStyle {
	if len(a.hours) > 24 {
		return web.TimeOfWeek
	}
	return web.TimeOfDay
}
