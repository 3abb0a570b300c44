package cli

import (
	"testing"
	"time"
	_ "time/tzdata"
)

func TestTimesAsPeopleTypeThem(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	now := time.Date(2026, 12, 26, 10, 0, 0, 0, berlin)
	for typed, want := range map[string]string{
		"now":                         "2026-12-26T09:00:00Z",
		"2h":                          "2026-12-26T07:00:00Z",
		" 3d ":                        "2026-12-23T09:00:00Z",
		"1 hour 30 min ago":           "2026-12-26T07:30:00Z",
		"Yesterday":                   "2026-12-24T23:00:00Z",
		"yesterday 14:00":             "2026-12-25T13:00:00Z",
		"Today 9:30 am":               "2026-12-26T08:30:00Z",
		"yesterday 2pm UTC":           "2026-12-25T14:00:00Z",
		"2pm":                         "2026-12-26T13:00:00Z",
		"12am":                        "2026-12-25T23:00:00Z",
		"2H":                          "2026-12-26T07:00:00Z",
		"1H30M":                       "2026-12-26T07:30:00Z",
		"1 hr ago":                    "2026-12-26T08:00:00Z",
		"2:10":                        "2026-12-26T01:10:00Z",
		"02:10 utc":                   "2026-12-26T02:10:00Z",
		"2026-12-25":                  "2026-12-24T23:00:00Z",
		"2026-07-01  14:00":           "2026-07-01T12:00:00Z",
		"2026-12-25 14:00:00 CET":     "2026-12-25T13:00:00Z",
		"2026-12-25 14:00:00+00":      "2026-12-25T14:00:00Z",
		"2026-12-25t14:00:00.25z":     "2026-12-25T14:00:00.25Z",
		"2026-12-25T14:00:00-05:00":   "2026-12-25T19:00:00Z",
		"2026-12-25 14:00:00.5 +0530": "2026-12-25T08:30:00.5Z",
	} {
		m, err := parseMoment(typed, now)
		if got := m.first.UTC().Format(time.RFC3339Nano); err != nil || got != want {
			t.Errorf("%q: got %s, %v; want %s", typed, got, err, want)
		}
	}
	for _, typed := range []string{"", "2", "-2h", "1M", "1 M ago", "14pm", "yesterday 2h", "2 months", "01/02/2026", "2026-02-30", "25:00", "2026-12-25 14:00 PST"} {
		if m, err := parseMoment(typed, now); err == nil {
			t.Errorf("%q: got %v, want it refused", typed, m.first)
		}
	}
	// The clocks went back on this day.
	if m, err := parseMoment("2026-10-25", now); err != nil || m.last.Sub(m.first) != 25*time.Hour-time.Microsecond {
		t.Errorf("got a day from %v to %v, %v; want 25 hours", m.first, m.last, err)
	}
}

func TestAWindowThatHasNotBegunIsRefused(t *testing.T) {
	now := time.Date(2026, 12, 26, 0, 30, 0, 0, time.UTC)
	for typed, want := range map[string]string{
		"now":             "",
		"yesterday 23:50": "",
		"23:50":           `--since: 2026-12-26 23:50:00 UTC is in the future; did you mean "yesterday 23:50"?`,
		"2027-12-26":      "--since: 2027-12-26 00:00:00 UTC is in the future",
	} {
		since, err := parseMoment(typed, now)
		if err != nil {
			t.Fatal(err)
		}
		var got string
		if err := (&window{Since: &since}).checkBegun(now); err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", typed, got, want)
		}
	}
}
