package e2e

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	redialv1 "github.com/redial-webhooks/redial/gen/redial/v1"
	"github.com/redial-webhooks/redial/internal/testenv"
)

func TestStatsTotalTheAttemptsOfEachHour(t *testing.T) {
	t.Parallel()
	s := newScene(t, "hourly", http.StatusOK, http.StatusOK, http.StatusServiceUnavailable)
	s.StopPeriodicSweeps() // One that ran before the last retry would put off the sweep of the hour that the retry closes.
	stats := func(since *timestamppb.Timestamp) (int32, []string) {
		res := testenv.Call(t, s.Webhooks.GetWebhookStats, &redialv1.GetWebhookStatsRequest{WebhookId: s.hook, Since: since})
		return res.GetPending(), column(res.GetHours(), func(h *redialv1.HourlyStats) string {
			return fmt.Sprintf("%s %d delivered, %d failed", h.GetStart().AsTime().Format("15:04"), h.GetDelivered(), h.GetFailed())
		})
	}

	s.advance(30 * time.Minute)
	s.publishMany(3)
	s.advance(time.Hour)

	pending, hours := stats(nil)
	expect(t, "pending", pending, 1)
	expectSequence(t, "hours", hours, "09:00 2 delivered, 1 failed", "10:00 0 delivered, 1 failed")
	_, hours = stats(timestamppb.New(opening.Add(time.Hour)))
	expectSequence(t, "hours since 10:00", hours, "10:00 0 delivered, 1 failed")

	s.advance(4 * oneDay)
	s.Sweep()
	pending, hours = stats(timestamppb.New(opening))
	expect(t, "pending at last", pending, 0)
	expectSequence(t, "hours within retention", hours, "10:00 0 delivered, 1 failed")
	expect(t, "older totals left", s.Count(`SELECT count(*) FROM redial.attempt_hours`), 0)
}
