package bench

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"
)

// A finding is a line of the summary.
type finding struct{ measure, result, target, verdict string }

// A bar is a rate in the chart.
type bar struct {
	Label string
	Rate  float64
}

var (
	findings []finding
	bars     []bar
)

// note adds a figure that has no target to the summary.
func note(b *testing.B, measure, format string, args ...any) {
	b.Helper()
	f := finding{measure: measure, result: fmt.Sprintf(format, args...)}
	b.Logf("%s: %s", f.measure, f.result)
	findings = append(findings, f)
}

// judge is note with a target. A miss is reported, and fails nothing: it may be the machine's.
func judge(b *testing.B, measure, target string, met bool, format string, args ...any) {
	b.Helper()
	note(b, measure, format, args...)
	f := &findings[len(findings)-1]
	if f.target, f.verdict = target, "MISSED"; met {
		f.verdict = "met"
	}
}

func summarize(out io.Writer) error {
	if len(findings) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nMEASURE\tRESULT\tTARGET\t")
	for _, f := range findings {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", f.measure, f.result, f.target, f.verdict)
	}
	if err := table.Flush(); err != nil || *chartFlag == "" || len(bars) == 0 {
		return err
	}
	return drawChart(*chartFlag)
}

//go:embed chart.svg.tmpl
var chartTemplate string

func drawChart(path string) error {
	const rowHeight, longestBar = 36, 400
	var highest float64
	for _, b := range bars {
		highest = max(highest, b.Rate)
	}
	chart, err := template.New("chart").Funcs(template.FuncMap{
		"top":    func(row int) int { return 52 + row*rowHeight },
		"length": func(b bar) int { return int(b.Rate / highest * longestBar) },
	}).Parse(chartTemplate)
	if err != nil {
		return err
	}
	var svg strings.Builder
	if err := chart.Execute(&svg, bars); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(svg.String()), 0o644)
}

// quantile returns the value that a fraction of the values are below.
func quantile[T float64 | time.Duration](values []T, fraction float64) T {
	return slices.Sorted(slices.Values(values))[int(fraction*float64(len(values)))]
}

// median measures something a number of times.
func median[T float64 | time.Duration](times int, measure func() T) T {
	values := make([]T, times)
	for i := range values {
		values[i] = measure()
	}
	return quantile(values, 0.5)
}

func timed(do func()) time.Duration {
	began := time.Now()
	do()
	return time.Since(began)
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
