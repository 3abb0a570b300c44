package e2e

import (
	"encoding/hex"
	"strings"
	"syscall"
	"testing"

	"connectrpc.com/connect"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

// traceDelivery has a node deliver an event that is published with these headers. It
// returns the trace of the attempt, what the collector got, and the node's log.
func traceDelivery(t *testing.T, headers map[string]string, variables ...string) (traceID string, collector *testenv.Collector, log string) {
	t.Helper()
	collector, receiver := testenv.NewCollector(t), testenv.NewReceiver(t)
	node, api := testenv.Serve(t, testenv.Database(t), append(variables, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL)...)
	api.CreateOrganization("acme")
	api.CreateWebhook("acme", receiver.URL)

	ctx, call := connect.NewClientContext(t.Context())
	for name, value := range headers {
		call.RequestHeader().Set(name, value)
	}
	_, err := api.Events.PublishEvent(ctx, &redialv1.PublishEventRequest{OrganizationId: "acme", Type: "order.paid"})
	expect(t, "publishing", err, nil)
	receiver.WaitFor(1)
	expect(t, "the node's exit code", node.Stop(syscall.SIGTERM), 0)

	attempts := collector.Spans("attempt")
	if len(attempts) != 1 {
		t.Fatalf("the collector got %d attempts, want 1", len(attempts))
	}
	return hex.EncodeToString(attempts[0].GetTraceId()), collector, node.Output.String()
}

func TestBadTracingVariablesAreWarningsAndTheRestApplies(t *testing.T) {
	t.Parallel()
	traceID, collector, log := traceDelivery(t, map[string]string{"traceparent": "00-" + callersTrace + "-00f067aa0ba902b7-01"},
		"OTEL_RESOURCE_ATTRIBUTES=team=payments,", "OTEL_TRACES_EXPORTER=console, OTLP,", "OTEL_EXPORTER_OTLP_PROTOCOL=http",
		"OTEL_PROPAGATORS=w3c", "OTEL_SDK_DISABLED=no", "OTEL_EXPORTER_OTLP_HEADERS=a=b,hunter2", "OTEL_EXPORTER_OTLP_TIMEOUT=10s",
		"OTEL_TRACES_SAMPLER=sometimes", "OTEL_BSP_MAX_QUEUE_SIZE=-1", "OTEL_BSP_SCHEDULE_DELAY=0", "OTEL_BSP_EXPORT_TIMEOUT=5s")

	expect(t, "the attempt's trace", traceID, callersTrace)
	expectMention(t, collector.Batches()[0].GetResource().String(), "payments")
	var warnings strings.Builder
	for line := range strings.Lines(log) {
		expect(t, "whether this line is in the log's format: "+line, strings.HasPrefix(line, "time="), true)
		if strings.Contains(line, "level=WARN") {
			warnings.WriteString(line)
		}
	}
	expectMention(t, warnings.String(), "OTEL_RESOURCE_ATTRIBUTES", "OTEL_TRACES_EXPORTER", "OTEL_EXPORTER_OTLP_PROTOCOL",
		"OTEL_PROPAGATORS", "OTEL_SDK_DISABLED", "OTEL_EXPORTER_OTLP_HEADERS", "OTEL_EXPORTER_OTLP_TIMEOUT", "sampler",
		"OTEL_BSP_MAX_QUEUE_SIZE", "OTEL_BSP_SCHEDULE_DELAY", "OTEL_BSP_EXPORT_TIMEOUT")
	expect(t, "whether the log quotes a header", strings.Contains(log, "hunter2"), false)
}

func TestThePropagatorsChooseWhichHeaderNamesTheTrace(t *testing.T) {
	t.Parallel()
	const b3Trace = "80f198ee56343ba864fe8b2a57d3eff7"
	headers := map[string]string{"traceparent": "00-" + callersTrace + "-00f067aa0ba902b7-01", "b3": b3Trace + "-e457b5a2e4d86bd1-1"}

	traceID, _, _ := traceDelivery(t, headers, "OTEL_PROPAGATORS=baggage, B3,")
	expect(t, "the trace with b3", traceID, b3Trace)

	traceID, _, _ = traceDelivery(t, headers, "OTEL_PROPAGATORS=none")
	expect(t, "whether a caller's trace was joined with none", traceID == b3Trace || traceID == callersTrace, false)
}
