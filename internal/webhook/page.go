package webhook

import (
	"cmp"
	"math"
	"strconv"
	"time"
)

// MaxPageBytes is where a page stops, however many rows were asked for.
const MaxPageBytes = 4 << 20

// A Page asks for part of a list that runs newest first.
type Page struct {
	Limit int32
	// After is the key of the last row already seen: its id, or its position
	// where ids are chosen by the operator. It is empty for the first page.
	After string
}

// A Period is a span of time that includes both its ends. A nil end is open.
type Period struct {
	Since, Until *time.Time
}

// Check refuses a period that ends before it begins.
func (p Period) Check() error {
	if p.Since != nil && p.Until != nil && p.Since.After(*p.Until) {
		return Invalid("since", "%s is after until, %s; give an earlier since",
			p.Since.Format(time.RFC3339Nano), p.Until.Format(time.RFC3339Nano))
	}
	return nil
}

// EndingBy returns the part of the period that is not after a time. An operation that is
// confined to it cannot chase live traffic.
func (p Period) EndingBy(t time.Time) Period {
	if p.Until == nil || p.Until.After(t) {
		p.Until = &t
	}
	return p
}

// Bounds returns the period's two ends, or refuses it as [Period.Check] does. An open end is
// now, and an open start is the usual length before the end.
func (p Period) Bounds(now time.Time, usual time.Duration) (since, until time.Time, err error) {
	p.Until = cmp.Or(p.Until, &now)
	p.Since = cmp.Or(p.Since, new(p.Until.Add(-usual)))
	return *p.Since, *p.Until, p.Check()
}

// An IDRange holds the ids from From up to, but not including, Before.
type IDRange struct {
	From, Before string
}

// lastULID sorts after the ULID of every id.
const lastULID = "7ZZZZZZZZZZZZZZZZZZZZZZZZZ"

// IDs returns the ids that were made in the period and that earlier pages have
// not covered.
func (p Page) IDs(kind IDKind, period Period) (IDRange, error) {
	ids := IDRange{From: string(kind), Before: string(kind) + lastULID}
	if period.Since != nil {
		ids.From = kind.Floor(*period.Since)
	}
	if period.Until != nil {
		ids.Before = kind.Ceiling(*period.Until)
	}
	if p.After != "" {
		if !kind.Matches(p.After) {
			return IDRange{}, BadPageToken()
		}
		ids.Before = min(ids.Before, p.After)
	}
	return ids, period.Check()
}

// BeforePosition returns the position below which the page begins.
func (p Page) BeforePosition() (int64, error) {
	if p.After == "" {
		return math.MaxInt64, nil
	}
	position, err := strconv.ParseInt(p.After, 10, 64)
	if err != nil {
		return 0, BadPageToken()
	}
	return position, nil
}

// BadPageToken refuses a token that no page of the list gave out.
func BadPageToken() error {
	return Invalid("page_token", "is not from this list; pass the last page's next_page_token, or none to start again")
}
