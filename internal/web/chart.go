package web

import (
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
)

// An Activity is recent attempts, with a column for every period.
type Activity struct {
	columns           []column // Oldest first.
	Delivered, Failed int64
	totalMS           int64
	busiest, slowest  int64 // The tops of the two scales.
}

type column struct {
	start                     time.Time
	delivered, failed, meanMS int64
}

func (c column) attempts() int64 { return c.delivered + c.failed }

func (c column) summary() string {
	if c.attempts() == 0 {
		return "no attempts"
	}
	return fmt.Sprintf("%s delivered, %s failed, %s on average", Grouped(c.delivered), Grouped(c.failed), Milliseconds(c.meanMS))
}

// Periods are minutes or hours in a row.
type Periods struct {
	First time.Time // The start of the first.
	count int
	step  time.Duration
}

// LastPeriods returns a number of periods, of which the current one is the last.
func LastPeriods(now time.Time, count int, step time.Duration) Periods {
	return Periods{now.Truncate(step).Add(-time.Duration(count-1) * step), count, step}
}

// PeriodTotals are the attempts of one period, as the API gives them. They may be nil.
type PeriodTotals interface {
	GetStart() *timestamppb.Timestamp
	GetDelivered() int32
	GetFailed() int32
	GetMeanDurationMs() int32
}

// NewActivity lays the API's totals out over some periods.
func NewActivity[T PeriodTotals](stats []T, periods Periods) Activity {
	byStart := make(map[int64]T)
	for _, totals := range stats {
		byStart[totals.GetStart().GetSeconds()] = totals
	}
	var a Activity
	for i := range periods.count {
		start := periods.First.Add(time.Duration(i) * periods.step)
		totals := byStart[start.Unix()]
		c := column{start, int64(totals.GetDelivered()), int64(totals.GetFailed()), int64(totals.GetMeanDurationMs())}
		a.columns = append(a.columns, c)
		a.Delivered += c.delivered
		a.Failed += c.failed
		a.totalMS += c.meanMS * c.attempts()
		a.busiest, a.slowest = max(a.busiest, c.attempts()), max(a.slowest, c.meanMS)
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

// Attempts counts the attempts of all the periods.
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

// meanDuration is how long an attempt took on average.
func (a Activity) meanDuration() string {
	if a.Attempts() == 0 {
		return none
	}
	return Milliseconds(a.totalMS / a.Attempts())
}

// The chart is drawn in percentages, so that it fills any width while its text keeps its size.

func extent(fraction float64) string { return fmt.Sprintf("%.2f%%", 100*fraction) }

// x returns the place that lies a fraction of the way across column i.
func (a Activity) x(i int, across float64) string {
	return extent((float64(i) + across) / float64(len(a.columns)))
}

// A bar is one part of a column.
type bar struct{ class, y, height string }

// bars stacks a column's failures on its successes. Neither is ever too thin to see.
func (a Activity) bars(c column) []bar {
	const thinnest = 0.02
	var bars []bar
	top := 1.0
	stack := func(class string, n int64) {
		if n > 0 {
			height := max(float64(n)/float64(a.busiest), thinnest)
			top -= height
			bars = append(bars, bar{class, extent(top), extent(height)})
		}
	}
	stack("delivered", c.delivered)
	stack("failed", c.failed)
	return bars
}

func (a Activity) latencyY(c column) string {
	return extent(1 - float64(c.meanMS)/float64(a.slowest))
}

// labelled reports whether column i is one of the six that have their time under them.
func (a Activity) labelled(i int) bool {
	every := len(a.columns) / 6
	return i%every == every/2
}

func (a Activity) labelStyle() TimeStyle {
	if a.columns[len(a.columns)-1].start.Sub(a.columns[0].start) >= Day {
		return TimeOfWeek
	}
	return TimeOfDay
}
