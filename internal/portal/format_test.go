package portal

import (
	"strings"
	"testing"
	"time"
)

func TestFiguresReadPlainly(t *testing.T) {
	now := time.Unix(1e9, 0)
	for _, c := range []struct{ got, want string }{
		{percentage(99_999, 100_000), "99.9%"},
		{percentage(3, 3), "100%"},
		{counted(1200, "event"), "1,200 events"},
		{milliseconds(1250), "1.25 s"},
		{relative(now, now), "just now"},
		{relative(now.Add(time.Millisecond), now), "in 1 second"},
		{relative(now.Add(-80*time.Minute), now), "80 minutes ago"},
		{relative(now.Add(time.Hour), now), "in 1 hour"},
		{span(3 * day), "3 days"},
		{indented(`{"n":1.10}`), "{\n  \"n\": 1.10\n}"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func TestDeeplyNestedJSONIsNotIndented(t *testing.T) {
	deep := strings.Repeat("[", 5000) + strings.Repeat("]", 5000)
	if got := indented(deep); got != deep {
		t.Errorf("%d bytes became %d", len(deep), len(got))
	}
}
