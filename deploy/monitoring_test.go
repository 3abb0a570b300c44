package deploy

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/redial-webhooks/redial/internal/app"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func withMetrics(c *app.Config) { c.MetricsListen = "127.0.0.1:0" }

// scrapeAfterWork returns the metrics of a node that has made one attempt that succeeded, and one that failed.
func scrapeAfterWork(t *testing.T) (scrape string) {
	t.Helper()
	env := testenv.New(t, withMetrics)
	env.CreateOrganization("acme")
	env.PutPolicy("once")
	for _, status := range []int{http.StatusOK, http.StatusBadGateway} {
		env.CreateWebhook("acme", testenv.NewReceiver(t, status).URL, testenv.WithPolicy("once"))
	}
	env.Publish("acme", "order.paid", `{}`)
	testenv.Eventually(t, "both attempts to be counted", func() bool {
		scrape = get(t, env.Node.MetricsURL).text
		return strings.Contains(scrape, "\nredial_first_attempt_delay_seconds_count 2\n") && strings.Contains(scrape, `status="failed"`)
	})
	return scrape
}

// expectExported checks that a scrape has each of Redial's metrics that a text names, with
// the labels that the text selects it by. Prometheus itself adds the label "job".
func expectExported(t *testing.T, scrape, text string) {
	t.Helper()
	selectors := regexp.MustCompile(`(redial_\w+)(\{.*?\})?`).FindAllStringSubmatch(text, -1)
	if len(selectors) == 0 {
		t.Errorf("found no metric in %s", text)
	}
	for _, selector := range selectors {
		sample := regexp.MustCompile(`(?m)^` + selector[1] + `[{ ].*`).FindString(scrape)
		if sample == "" {
			t.Errorf("a node does not export %s", selector[1])
		}
		for _, label := range regexp.MustCompile(`(\w+)[!=]`).FindAllStringSubmatch(selector[2], -1) {
			if label[1] != "job" && !regexp.MustCompile(`[{,]`+label[1]+`=`).MatchString(sample) {
				t.Errorf("%s has no label %s", selector[1], label[1])
			}
		}
	}
}

func TestAlertRulesPassTheirTestsAndUseOnlyMetricsThatExist(t *testing.T) {
	t.Parallel()
	testenv.Slow(t)
	const rules = "prometheus/alerts.yaml"
	testenv.DependOn(t, "prometheus")
	promtool := testenv.Program(t, "promtool")
	testenv.Run(t, exec.Command(promtool, "check", "rules", rules))
	testenv.Run(t, exec.Command(promtool, "test", "rules", "prometheus/alerts_test.yaml"))

	// An alert's series must be there before the first attempt, or a rate would miss that attempt.
	env := testenv.New(t, withMetrics)
	env.CreateOrganization("acme")
	scrape := get(t, env.Node.MetricsURL).text
	lint := exec.Command(promtool, "check", "metrics")
	lint.Stdin = strings.NewReader(scrape)
	testenv.Run(t, lint)

	text, err := os.ReadFile(rules)
	must(t, err)
	expectExported(t, scrape, string(text))
}

func TestEachQueryOfTheDashboardFindsARealNodesMetrics(t *testing.T) {
	t.Parallel()
	promtool := testenv.Program(t, "promtool")
	text, err := os.ReadFile("grafana/redial.json")
	must(t, err)
	var dashboard struct {
		Templating struct {
			List []struct{ Type, Query string }
		}
		Panels []struct {
			Targets []struct{ Expr, LegendFormat string }
		}
	}
	must(t, json.Unmarshal(text, &dashboard))
	scrape := scrapeAfterWork(t)

	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			expectExported(t, scrape, variable.Query)
		}
	}
	var checks []fields
	variables := strings.NewReplacer("$job", "redial", "$__rate_interval", "5m")
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			query := variables.Replace(target.Expr)
			expectExported(t, scrape, query)
			// This drops each result that lacks a label of the legend.
			for _, label := range regexp.MustCompile(`\{\{(\w+)\}\}`).FindAllStringSubmatch(target.LegendFormat, -1) {
				query = fmt.Sprintf("(%s) unless on (%s) vector(0)", query, label[1])
			}
			checks = append(checks, fields{
				"expr":        fmt.Sprintf("count(%s) > bool 0", query),
				"eval_time":   "5m",
				"exp_samples": []fields{{"labels": "{}", "value": 1}},
			})
		}
	}
	if len(checks) == 0 {
		t.Fatal("found no query in the dashboard")
	}

	tests, err := json.Marshal(fields{"tests": []fields{{"interval": "1m", "input_series": growingSeries(scrape), "promql_expr_test": checks}}})
	must(t, err)
	path := filepath.Join(t.TempDir(), "tests.json")
	must(t, os.WriteFile(path, tests, 0o600))
	testenv.Run(t, exec.Command(promtool, "test", "rules", path))
}

// fields are an object in promtool's file of tests.
type fields map[string]any

// growingSeries gives each sample of a scrape the labels that Prometheus adds, and five minutes of growth.
func growingSeries(scrape string) (series []fields) {
	for _, sample := range regexp.MustCompile(`(?m)^(\w+)(?:\{(.*)\})? \S+$`).FindAllStringSubmatch(scrape, -1) {
		series = append(series, fields{"series": fmt.Sprintf(`%s{job="redial",instance="node",%s}`, sample[1], sample[2]), "values": "1+1x5"})
	}
	return series
}
