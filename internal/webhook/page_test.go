package webhook_test

import (
	"errors"
	"testing"
	"time"

	"github.com/redial-webhooks/redial/internal/webhook"
)

func TestAPeriodsOpenEndsAreFilledIn(t *testing.T) {
	at := func(hour int) *time.Time { return new(time.Date(2026, 3, 1, hour, 0, 0, 0, time.UTC)) }
	for _, c := range []struct {
		period       webhook.Period
		since, until int
	}{
		{webhook.Period{}, 10, 12},
		{webhook.Period{Since: at(1)}, 1, 12},
		{webhook.Period{Until: at(5)}, 3, 5},
		{webhook.Period{Since: at(20), Until: at(20)}, 20, 20},
	} {
		since, until, err := c.period.Bounds(*at(12), 2*time.Hour)
		if err != nil || !since.Equal(*at(c.since)) || !until.Equal(*at(c.until)) {
			t.Errorf("got %v to %v and the error %v, want the hours %d to %d", since, until, err, c.since, c.until)
		}
	}
	if _, _, err := (webhook.Period{Since: at(13)}).Bounds(*at(12), time.Hour); !errors.Is(err, webhook.ErrInvalid) {
		t.Errorf("a start after now: got %v, want a refusal", err)
	}
}
