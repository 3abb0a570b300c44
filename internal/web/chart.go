package web

import (
	"fmt"
	"time"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
)

// An Activity is recent attempts, with a column for every hour.
type Activity struct {
	hours             []hour // Oldest first.
	Delivered, Failed int64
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
	return fmt.Sprintf("%s delivered, %s failed, %s on average", Grouped(h.delivered), Grouped(h.failed), Milliseconds(h.meanMS))
}

// FirstHour returns the start of a number of hours, of which the current one is the last.
func FirstHour(now time.Time, hours int) time.Time {
	return now.Truncate(time.Hour).Add(-time.Duration(hours-1) * time.Hour)
}

// NewActivity lays the API's totals out over a number of hours.
func NewActivity(stats []*redialv1.HourlyStats, first time.Time, hours int) Activity {
	byStart := make(map[int64]*redialv1.HourlyStats)
	for _, totals := range stats {
		byStart[totals.GetStart().GetSeconds()] = totals
	}
	var a Activity
	for i := range hours {
		start := first.Add(time.Duration(i) * time.Hour)
		totals := byStart[start.Unix()]
		h := hour{start, int64(totals.GetDelivered()), int64(totals.GetFailed()), int64(totals.GetMeanDurationMs())}
		a.hours = append(a.hours, h)
		a.Delivered += h.delivered
		a.Failed += h.failed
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

// Attempts counts the attempts of all the hours.
func (a Activity) Attempts() int64 { return a.Delivered + a.Failed }

// none stands for a figure that there is nothing to work out from.
const none = "–"

// SuccessRate is the share of the attempts that were delivered.
func (a Activity) SuccessRate() string {
	if a.Attempts() == 0 {
		return none
	}
	return Percentage(a.Delivered, a.Attempts())
}

// MeanDuration is how long an attempt took on average.
func (a Activity) MeanDuration() string {
	if a.Attempts() == 0 {
		return none
	}
	return Milliseconds(a.totalMS / a.Attempts())
}

// The chart is drawn in percentages, so that it fills any width while its text keeps its size.

// Extent writes a fraction of a drawing's width or height.
func Extent(fraction float64) string { return fmt.Sprintf("%.2f%%", 100*fraction) }

// x returns the place that lies a fraction of the way across column i.
func (a Activity) x(i int, across float64) string {
	return Extent((float64(i) + across) / float64(len(a.hours)))
}

// A bar is one part of a column.
type bar struct{ class, y, height string }

// bars stacks an hour's failures on its successes. Neither is ever too thin to see.
func (a Activity) bars(h hour) []bar {
	const thinnest = 0.02
	var bars []bar
	top := 1.0
	stack := func(class string, n int64) {
		if n > 0 {
			height := max(float64(n)/float64(a.busiest), thinnest)
			top -= height
			bars = append(bars, bar{class, Extent(top), Extent(height)})
		}
	}
	stack("delivered", h.delivered)
	stack("failed", h.failed)
	return bars
}

func (a Activity) latencyY(h hour) string {
	return Extent(1 - float64(h.meanMS)/float64(a.slowest))
}

// labelled reports whether column i is one of the six that have their time under them.
func (a Activity) labelled(i int) bool {
	every := len(a.hours) / 6
	return i%every == every/2
}

func (a Activity) labelStyle() TimeStyle {
	if len(a.hours) > 24 {
		return TimeOfWeek
	}
	return TimeOfDay
}
