package bench

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"html/template"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

var english = message.NewPrinter(language.English)

// number writes a value with about three significant digits, or as a whole number.
func number(value float64) string {
	switch {
	case value >= 100 || value == float64(int(value)):
		return english.Sprintf("%.0f", value)
	case value >= 10:
		return english.Sprintf("%.1f", value)
	default:
		return english.Sprintf("%.2f", value)
	}
}

func medianText(values []float64) string {
	if len(values) == 0 {
		return "-"
	}
	return number(median(values))
}

func resultsIn(t table) []result {
	return slices.DeleteFunc(slices.Clone(results), func(r result) bool { return r.table != t })
}

func (r result) comparison() []string {
	return []string{
		r.label + " (" + r.unit + ")", medianText(r.values(baseline)), medianText(r.values(current)), medianText(r.ratios()),
		r.target.text, r.verdict(),
	}
}

// comparisons returns a heading and a row for each figure.
func comparisons() [][]string {
	rows := [][]string{{"Measure", cmp.Or(*againstFlag, "Released"), "Current", "Median ratio", "Target", "Verdict"}}
	for _, t := range tables {
		for _, r := range resultsIn(t) {
			rows = append(rows, r.comparison())
		}
	}
	return rows
}

func summarize() error {
	if len(results) == 0 {
		return nil
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out)
	for _, row := range comparisons() {
		fmt.Fprintln(out, strings.Join(row, "\t"))
	}
	return errors.Join(out.Flush(), writeReports())
}

func writeReports() error {
	return errors.Join(writeOutput("comparison.md", markdown(comparisons())), writeOutput("figures.md", figuresForDocs()), drawChart())
}

// figuresForDocs returns the working tree's figures, from which docs/operators/performance.md takes its own.
func figuresForDocs() string {
	var sections []string
	for _, t := range tables {
		rows := [][]string{{"Measure", "Result", "Range"}}
		for _, r := range resultsIn(t) {
			values, spread := r.values(current), ""
			if len(values) > 1 {
				spread = number(slices.Min(values)) + " to " + number(slices.Max(values))
			}
			rows = append(rows, []string{r.label, medianText(values) + " " + r.unit, spread})
		}
		if len(rows) > 1 {
			sections = append(sections, fmt.Sprintf("### %s\n\n%s", t, markdown(rows)))
		}
	}
	return strings.Join(sections, "\n")
}

func markdown(rows [][]string) string {
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = "| " + strings.Join(row, " | ") + " |\n"
	}
	return strings.Join(slices.Insert(lines, 1, strings.Repeat("|---", len(rows[0]))+"|\n"), "")
}

//go:embed chart.svg.tmpl
var chartTemplate string

// A bar is a rate in the chart.
type bar struct {
	Label string
	Rate  float64
}

func drawChart() error {
	const rowHeight, longestBar = 36, 340
	var (
		bars    []bar
		highest float64
	)
	for _, r := range resultsIn(throughput) {
		if values := r.values(current); r.unit == rate && len(values) > 0 {
			bars, highest = append(bars, bar{r.label, median(values)}), max(highest, median(values))
		}
	}
	if len(bars) == 0 {
		return nil
	}
	chart, err := template.New("chart").Funcs(template.FuncMap{
		"top":    func(row int) int { return 52 + row*rowHeight },
		"length": func(b bar) int { return int(b.Rate / highest * longestBar) },
		"number": number,
	}).Parse(chartTemplate)
	if err != nil {
		return err
	}
	var svg strings.Builder
	if err := chart.Execute(&svg, bars); err != nil {
		return err
	}
	return writeOutput("throughput.svg", svg.String())
}

func writeOutput(name, content string) error {
	if err := os.MkdirAll(*outFlag, 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(*outFlag, name), []byte(content), 0o644)
}
