package webhook_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/redial-webhooks/redial/internal/webhook"
)

var now = time.Date(2031, time.March, 3, 9, 0, 0, 0, time.UTC)

func TestIDsSortByTimeAndThenInTheOrderMade(t *testing.T) {
	var ids []string
	for micros := range 2500 {
		at := now.Add(time.Duration(micros) * time.Microsecond)
		ids = append(ids, webhook.EventID.New(at), webhook.EventID.New(at))
	}

	if !slices.IsSorted(ids) || len(slices.Compact(ids)) != 5000 {
		t.Error("the ids are out of order, or repeat")
	}
}

func TestAPeriodsRangeHoldsJustTheIDsMadeInIt(t *testing.T) {
	times := []time.Time{{}, time.Unix(0, 0), time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC)}
	for _, offset := range []time.Duration{-1000, -1, 0, 1, 999, 1000} {
		times = append(times, now.Add(offset))
	}
	id := webhook.AttemptID.New(now)

	for _, since := range times {
		for _, until := range times {
			ids, err := webhook.Page{}.IDs(webhook.AttemptID, webhook.Period{Since: &since, Until: &until})
			inside, want := ids.From <= id && id < ids.Before, !now.Before(since) && !now.After(until)
			if inside != want || errors.Is(err, webhook.ErrInvalid) != since.After(until) {
				t.Errorf("from %v to %v: holds the id: %t, want %t; error %v", since, until, inside, want, err)
			}
		}
	}
}

func TestAPageTokenMustBeAnIDOfTheListsKind(t *testing.T) {
	for _, after := range []string{webhook.EventID.New(now), "att_", "att_123", "7"} {
		_, err := webhook.Page{After: after}.IDs(webhook.AttemptID, webhook.Period{})
		expectInvalid(t, err, "page_token")
	}
}
