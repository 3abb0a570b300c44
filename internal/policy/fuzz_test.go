package policy

import (
	"math"
	"math/big"
	"net/http"
	"regexp"
	"testing"
	"time"
)

func FuzzRetryAfterIsWhatWasAskedWithinTheLimit(f *testing.F) {
	for _, seed := range []string{
		"", "0", "120", "-5", "+5", "1.5", "4294967296", "99999999999999999999999", "000000000000000000000007",
		"Mon, 03 Mar 2031 10:00:00 GMT", "Monday, 03-Mar-31 10:00:00 GMT", "Mon Mar  3 10:00:00 2031", "Fri, 31 Dec 9999 23:59:59 GMT",
	} {
		f.Add(seed)
	}
	const limit = 24 * time.Hour
	now, digits := time.Date(2031, time.March, 3, 9, 0, 0, 0, time.UTC), regexp.MustCompile(`^[0-9]+$`)
	f.Fuzz(func(t *testing.T, header string) {
		asked := new(big.Float) // In seconds, with no overflow.
		if date, err := http.ParseTime(header); err == nil {
			asked.SetFloat64(float64(date.Unix()-now.Unix()) + float64(date.Nanosecond())/1e9)
		} else if digits.MatchString(header) {
			asked.SetString(header)
		}
		seconds, _ := asked.Float64()
		want := min(max(seconds, 0), limit.Seconds())
		if got := retryAfter(header, now, limit); math.Abs(got.Seconds()-want) > 1e-6 {
			t.Errorf("got %v, want %v seconds", got, want)
		}
	})
}
