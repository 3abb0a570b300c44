package receiver_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/redial-webhooks/redial/sdk/receiver"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func eventAt(id string, afterNoon time.Duration) receiver.Event {
	return receiver.Event{ID: id, Timestamp: noon.Add(afterNoon)}
}

func TestAnEventNeverOverwritesALaterOne(t *testing.T) {
	t.Parallel()
	kept := eventAt("evt_5", time.Microsecond)
	for name, c := range map[string]struct {
		event receiver.Event
		wins  bool
	}{
		"a microsecond later":       {eventAt("evt_1", 2*time.Microsecond), true},
		"a microsecond earlier":     {eventAt("evt_9", 0), false},
		"a tie with a greater id":   {eventAt("evt_6", time.Microsecond), true},
		"a tie with a smaller id":   {eventAt("evt_4", time.Microsecond), false},
		"later only by nanoseconds": {eventAt("evt_4", 1999*time.Nanosecond), false},
		"earlier in another zone":   {receiver.Event{ID: "evt_9", Timestamp: noon.In(time.FixedZone("", 2*3600))}, false},
		"a duplicate":               {kept, false},
	} {
		var status receiver.Latest[string]
		status.Update(kept, "old")
		if took := status.Update(c.event, "new"); took != c.wins || (status.Value == "new") != c.wins {
			t.Errorf("%s: Update returned %t and left %q, want %t", name, took, status.Value, c.wins)
		}
	}
}

func TestLatestIsTheSameInAnyOrderWithDuplicates(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		events := drawHistory(t)
		var latest receiver.Latest[int]
		for _, i := range drawArrivals(t, len(events)) {
			latest.Update(events[i], i)
			latest = saveAndLoad(t, latest)
		}
		if want := len(events) - 1; latest.Value != want {
			t.Fatalf("got the value of event %d, want that of the last, %d", latest.Value, want)
		}
	})
}

// drawHistory returns events in their true order. Many share a microsecond, and only
// among those do the ids say anything about the order.
func drawHistory(t *rapid.T) []receiver.Event {
	var events []receiver.Event
	var elapsed time.Duration
	prefix := 5
	for i, step := range rapid.SliceOfN(rapid.SampledFrom([]time.Duration{0, time.Microsecond, time.Hour}), 1, 8).Draw(t, "steps") {
		elapsed += step
		if step > 0 {
			prefix = rapid.IntRange(0, 9).Draw(t, "id")
		}
		events = append(events, eventAt(fmt.Sprintf("evt_%d%d", prefix, i), elapsed))
	}
	return events
}

// drawArrivals returns each index below n at least once, in any order.
func drawArrivals(t *rapid.T, n int) []int {
	once := make([]int, n)
	for i := range once {
		once[i] = i
	}
	duplicates := rapid.SliceOfN(rapid.SampledFrom(once), 0, 8).Draw(t, "duplicates")
	return rapid.Permutation(slices.Concat(once, duplicates)).Draw(t, "arrivals")
}

// saveAndLoad is what a receiver does with its state between two events.
func saveAndLoad[T any](t *rapid.T, state T) (loaded T) {
	text, err := json.Marshal(state)
	if err == nil {
		err = json.Unmarshal(text, &loaded)
	}
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}
