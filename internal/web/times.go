package web

import "time"

// inputLayout is the form of a datetime-local input's value.
const inputLayout = "2006-01-02T15:04"

// parseRange reads a time from a form, and returns the first and the last instant that the
// time names. They differ when it has no seconds: "16:49" lasts until 16:50 begins.
//
// The script sends times with their zone; without the script, pages and forms are in UTC.
func parseRange(text string) (first, last time.Time, ok bool) {
	for _, zone := range []string{"Z07:00", ""} {
		if t, err := time.Parse(inputLayout+zone, text); err == nil {
			// Times are stored to the microsecond.
			return t.UTC(), t.UTC().Add(time.Minute - time.Microsecond), true
		}
		if t, err := time.Parse(inputLayout+":05"+zone, text); err == nil {
			return t.UTC(), t.UTC(), true
		}
	}
	return time.Time{}, time.Time{}, false
}
