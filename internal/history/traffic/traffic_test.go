package traffic

import (
	"maps"
	"reflect"
	"testing"
	"time"

	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func TestAnAttemptCountsUnderItsCauseInTheMinuteInWhichItBegan(t *testing.T) {
	c := NewCounter(nil, func() time.Time { return noon.Add(90 * time.Second) })
	attempt := func(at time.Time, failure webhook.FailureReason, status int32) {
		c.Attempted(webhook.Attempt{AttemptedAt: at, Outcome: webhook.Outcome{Failure: failure, StatusCode: status, Duration: time.Second}})
	}
	attempt(noon, "", 200)
	attempt(noon.Add(59*time.Second).In(time.FixedZone("", 3600)), "", 204)
	attempt(noon, "http_status", 503)
	c.Published(3)

	want := map[cell]counts{
		{minute: noon}:                    {attempts: 2, durationMs: 2000},
		{noon, Cause{"http_status", 503}}: {attempts: 1, durationMs: 1000},
		{minute: noon.Add(time.Minute)}:   {events: 3},
	}
	if !maps.Equal(c.unsaved, want) {
		t.Errorf("got %v, want %v", c.unsaved, want)
	}
}

func TestAPeriodAddsUpItsCauses(t *testing.T) {
	later := noon.Add(time.Hour)
	got := totalsOf([]store.ListTrafficRow{
		{Start: noon, Events: 5, Attempts: 4, DurationMs: 40},
		{Start: noon, FailureReason: "dns", Attempts: 2, DurationMs: 2},
		{Start: noon, FailureReason: "http_status", StatusCode: 500, Attempts: 1, DurationMs: 100},
		{Start: later, Events: 1},
	})
	want := []Totals{
		{Start: noon, Published: 5, Delivered: 4, Failed: 3, DurationMs: 142, Causes: map[Cause]int64{{"dns", 0}: 2, {"http_status", 500}: 1}},
		{Start: later, Published: 1, Causes: map[Cause]int64{}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
