package web

import "time"

// InputLayout is the form of a datetime-local input's value.
const InputLayout = "2006-01-02T15:04"

// ParseTime reads a time from a form. The script sends times with their zone; without the
// script, pages and forms are in UTC.
func ParseTime(text string) (t time.Time, ok bool) {
	for _, layout := range []string{time.RFC3339, InputLayout, InputLayout + ":05"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t.UTC(), true
		}
	}
	return time.Time{}, false
}
