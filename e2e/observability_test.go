package e2e

import (
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/jackc/pgx/v5"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/app"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func withMetrics(c *app.Config) { c.MetricsListen = "127.0.0.1:0" }

// readPage returns the status and the text that a URL answers with.
func readPage(t *testing.T, url string) (status int, text string) {
	t.Helper()
	res, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	if err != nil {
		t.Fatal(err)
	}
	return res.StatusCode, string(body)
}

// awaitSamples waits for a scrape that has all of the lines, and returns it.
func awaitSamples(t *testing.T, url string, lines ...string) (scrape string) {
	t.Helper()
	for _, line := range lines {
		testenv.Eventually(t, "the sample "+line, func() bool {
			_, scrape = readPage(t, url)
			return strings.Contains(scrape, "\n"+line+"\n")
		})
	}
	return scrape
}

func TestMetricsCountTheWorkAndShowTheBacklog(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, withMetrics)
	env.Clock.Set(opening)
	env.CreateOrganization("acme")
	s := (&scene{Env: env, t: t}).another("acme", "once", http.StatusOK, http.StatusBadGateway)
	s.update(&redialv1.UpdateWebhookRequest{MaxInFlight: new(int32(1))})
	s.publishMany(2)
	testenv.Refused(t, connect.CodeUnauthenticated, s.As("wrong").Events.GetEvent, &redialv1.GetEventRequest{})
	testenv.Refused(t, connect.CodeInvalidArgument, s.Events.GetEvent, &redialv1.GetEventRequest{})
	defer s.stall()(http.StatusOK)
	s.enqueue(3)
	s.receiver.WaitFor(3)
	s.Clock.Advance(90 * time.Second)

	scrape := awaitSamples(t, s.Node.MetricsURL,
		`redial_api_calls_total{code="ok",method="PublishEvents"} 2`,
		`redial_api_calls_total{code="unauthenticated",method="GetEvent"} 1`,
		`redial_api_calls_total{code="invalid_argument",method="GetEvent"} 1`,
		`redial_api_call_duration_seconds_count{method="PublishEvents"} 2`,
		`redial_attempts_total{failure_reason="",status="delivered",trigger="publish"} 1`,
		`redial_attempts_total{failure_reason="http_status",status="failed",trigger="publish"} 1`,
		`redial_attempt_duration_seconds_count 2`,
		`redial_first_attempt_delay_seconds_bucket{le="0.005"} 2`,
		`redial_deliveries_failed_total{end_reason="exhausted"} 1`,
		`redial_events_published_total 5`,
		`redial_deliveries_pending 3`,
		`redial_deliveries_in_flight 1`,
		`redial_webhooks{status="degraded"} 1`,
		`redial_oldest_due_delivery_age_seconds 90`,
	)
	expect(t, "the first id in the metrics", regexp.MustCompile(`acme|(whk|evt|dlv)_\w+`).FindString(scrape), "")

	s.pause()
	awaitSamples(t, s.Node.MetricsURL, `redial_oldest_due_delivery_age_seconds 0`, `redial_webhooks{status="paused"} 1`)
}

func TestAFailingSweepIsCounted(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, withMetrics)
	env.Settle()
	awaitSamples(t, env.Node.MetricsURL, `redial_sweep_failures_total 0`)

	_, err := env.Node.DB.General.Exec(t.Context(), `
		ALTER VIEW redial.lanes_that_wait RENAME TO gone;
		INSERT INTO redial.river_job (kind, queue, args, max_attempts, scheduled_at) VALUES ('sweep', 'cleanup', '{}', 1, '2000-01-01Z')`)
	expect(t, "breaking the sweep", err, nil)

	counted := regexp.MustCompile(`(?m)^redial_sweep_failures_total [1-9]`)
	testenv.Eventually(t, "the failure to be counted", func() bool {
		_, scrape := readPage(t, env.Node.MetricsURL)
		return counted.MatchString(scrape)
	})
}

func TestReadinessAndMetricsFollowTheDatabase(t *testing.T) {
	t.Parallel()
	env := testenv.New(t, withMetrics)
	awaitStatus := func(path string, want int) {
		t.Helper()
		testenv.Eventually(t, fmt.Sprint(path, " to answer ", want), func() bool {
			status, _ := readPage(t, env.URL+path)
			return status == want
		})
	}
	// A database cannot be closed from within.
	outside, err := pgx.Connect(t.Context(), testenv.EmptyDatabase(t))
	if err != nil {
		t.Fatal(err)
	}
	defer outside.Close(t.Context())
	name := env.Node.DB.General.Config().ConnConfig.Database
	allowConnections := func(allow bool) {
		t.Helper()
		_, err := outside.Exec(t.Context(), fmt.Sprint("ALTER DATABASE ", name, " ALLOW_CONNECTIONS ", allow))
		expect(t, "altering the database", err, nil)
	}
	awaitStatus("/readyz", http.StatusOK)

	allowConnections(false)
	testenv.Eventually(t, "the node's connections to be gone", func() bool {
		tag, err := outside.Exec(t.Context(), `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1`, name)
		return err == nil && tag.RowsAffected() == 0
	})
	awaitStatus("/readyz", http.StatusServiceUnavailable)
	awaitStatus("/healthz", http.StatusOK)
	scrape := awaitSamples(t, env.Node.MetricsURL, "redial_database_up 0")
	expect(t, "a backlog is reported", strings.Contains(scrape, "redial_deliveries_pending"), false)

	allowConnections(true)
	awaitStatus("/readyz", http.StatusOK)
	awaitSamples(t, env.Node.MetricsURL, "redial_database_up 1")
}

// publishTraced has a node publish an event as part of [callersTrace], and deliver it at the
// second attempt. It returns the event's id once the node has stopped.
func publishTraced(t *testing.T, variables ...string) string {
	t.Helper()
	node, api := testenv.Serve(t, testenv.Database(t), variables...)
	receiver := testenv.NewReceiver(t, http.StatusBadGateway, http.StatusOK)
	api.CreateOrganization("acme")
	api.PutPolicy("quick", 10*time.Millisecond)
	api.CreateWebhook("acme", receiver.URL, testenv.WithPolicy("quick"))

	ctx, call := connect.NewClientContext(t.Context())
	call.RequestHeader().Set("traceparent", "00-"+callersTrace+"-00f067aa0ba902b7-01")
	res, err := api.Events.PublishEvent(ctx, &redialv1.PublishEventRequest{OrganizationId: "acme", Type: "order.paid"})
	expect(t, "publishing", err, nil)
	expect(t, "the traceparent that the receiver got", receiver.WaitFor(2)[0].Header.Get("traceparent"), "")
	expect(t, "the node's exit code", node.Stop(syscall.SIGTERM), 0)
	return res.GetEventId()
}

const callersTrace = "4bf92f3577b34da6a3ce929d0e0e4736"

func TestATraceLinksAPublishToItsAttempts(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{"http/protobuf", "grpc"} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			collector := testenv.NewCollector(t)
			eventID := publishTraced(t,
				"OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL, "OTEL_EXPORTER_OTLP_PROTOCOL="+protocol, "OTEL_SERVICE_NAME=our-webhooks")

			publishes, attempts := collector.Spans("redial.v1.EventService/PublishEvent"), collector.Spans("attempt")
			if len(publishes) != 1 || len(attempts) != 2 {
				t.Fatalf("got %d publishes and %d attempts, want 1 and 2", len(publishes), len(attempts))
			}
			expectMention(t, collector.Batches()[0].GetResource().String(), "our-webhooks")
			for _, attempt := range attempts {
				expect(t, "an attempt's trace", hex.EncodeToString(attempt.GetTraceId()), callersTrace)
				expect(t, "an attempt's parent", string(attempt.GetParentSpanId()), string(publishes[0].GetSpanId()))
				expectMention(t, attempt.String(), eventID)
			}
			expect(t, "the first attempt's error", attempts[0].GetStatus().GetMessage(), "http_status")
		})
	}
}

func TestTracingCanBeTurnedOffBesideAnEndpoint(t *testing.T) {
	t.Parallel()
	for _, off := range []string{"OTEL_SDK_DISABLED=true", "OTEL_TRACES_EXPORTER=none"} {
		collector := testenv.NewCollector(t)
		publishTraced(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL, off)
		expect(t, "batches with "+off, len(collector.Batches()), 0)
	}
}
