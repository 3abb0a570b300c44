// Package durations reads and writes lengths of time as people type them, for flags and
// for configuration files alike.
package durations

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/xhit/go-str2duration/v2"
	"google.golang.org/protobuf/types/known/durationpb"
)

var unitWords = strings.NewReplacer(" ", "",
	"weeks", "w", "week", "w", "days", "d", "day", "d", "hours", "h", "hour", "h", "hrs", "h", "hr", "h",
	"minutes", "m", "minute", "m", "mins", "m", "min", "m", "seconds", "s", "second", "s", "secs", "s", "sec", "s")

// perhapsMonths matches 1M, which is the one unit whose case may matter.
var perhapsMonths = regexp.MustCompile(`^[\d.\s]+M(\b|\d)`)

// Parse reads a duration such as 90s, 1h30m or "3 days". A day is 24 hours.
func Parse(text string) (time.Duration, error) {
	parsed, err := str2duration.ParseDuration(unitWords.Replace(strings.ToLower(strings.TrimSpace(text))))
	if err != nil || parsed < 0 || perhapsMonths.MatchString(text) {
		return 0, fmt.Errorf("%q is not a duration; write it as 90s, 15m, 1h30m, 3d or 2w", text)
	}
	return parsed, nil
}

// Format writes a duration in the form that [Parse] reads, and writes nothing for zero.
func Format(d time.Duration) string {
	// Retention and policies are spoken of in days, and the library would count weeks.
	const day = 24 * time.Hour
	var text string
	if days := d / day; days > 0 {
		text = fmt.Sprintf("%dd", int64(days))
	}
	if rest := d % day; rest >= time.Minute {
		text += str2duration.String(rest)
	} else if rest > 0 {
		text += rest.String() // 1.5s, where the library has 1s500ms.
	}
	return text
}

// FormatProto is [Format] for a duration from the API. It writes nothing for nil.
func FormatProto(d *durationpb.Duration) string { return Format(d.AsDuration()) }
