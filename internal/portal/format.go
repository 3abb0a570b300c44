package portal

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

const day = 24 * time.Hour

var english = message.NewPrinter(language.English)

type integer interface{ ~int | ~int32 | ~int64 }

// grouped writes a number with its thousands apart.
func grouped[N integer](n N) string { return english.Sprintf("%d", int64(n)) }

// counted writes a number of things, as in "1 event" and "1,200 events".
func counted[N integer](n N, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return grouped(n) + " " + thing + "s"
}

// percentage rounds down, so that only a perfect record reads 100%.
func percentage(part, whole int64) string { return fmt.Sprintf("%g%%", float64(part*1000/whole)/10) }

func milliseconds[N integer](ms N) string {
	if ms < 1000 {
		return fmt.Sprintf("%d ms", ms)
	}
	return fmt.Sprintf("%.3g s", float64(ms)/1000)
}

// span writes a length of time in the one unit that suits it.
func span(d time.Duration) string {
	in := func(unit time.Duration, name string) string { return counted(d.Round(unit)/unit, name) }
	switch {
	case d < time.Minute:
		return in(time.Second, "second")
	case d < 90*time.Minute && d != time.Hour:
		return in(time.Minute, "minute")
	case d < 2*day:
		return in(time.Hour, "hour")
	}
	return in(day, "day")
}

// relative says how far a time is from now, as in "5 minutes ago" and "in 2 hours".
func relative(t, now time.Time) string {
	switch d := t.Sub(now); {
	case d > 0:
		return "in " + span(max(d, time.Second))
	case d > -time.Second:
		return "just now"
	default:
		return span(-d) + " ago"
	}
}

// A timeStyle is how much of a time is shown. The script knows the same names.
type timeStyle string

const (
	toTheSecond timeStyle = "second"
	toTheMinute timeStyle = "minute"
	timeOfDay   timeStyle = "time"
	timeOfWeek  timeStyle = "weekday"
)

var timeLayouts = map[timeStyle]string{
	toTheSecond: "Jan 2, 15:04:05",
	toTheMinute: "Jan 2, 15:04",
	timeOfDay:   "15:04",
	timeOfWeek:  "Mon 15:04",
}

// stamp writes a time exactly, for a form or the script to read.
func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

func capitalize(s string) string {
	first, size := utf8.DecodeRuneInString(s)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + s[size:]
}

// indented lays JSON out for reading, and changes only its white space. It returns as it
// is anything else, and JSON whose nesting could make the result enormous.
func indented(text string) string {
	const maxIndents = 1 << 22
	depth := int64(strings.Count(text, "{") + strings.Count(text, "["))
	lines := int64(strings.Count(text, ",")) + 2*depth
	var out bytes.Buffer
	if depth*lines > maxIndents || json.Indent(&out, []byte(text), "", "  ") != nil {
		return text
	}
	return out.String()
}
