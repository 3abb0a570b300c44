package svixapi

import (
	"iter"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/redial-webhooks/redial/internal/webhook"
)

// A logRow is an event, a delivery or an attempt. Its id sorts by the time at which it was made.
type logRow interface {
	proto.Message
	GetId() string
}

// A window asks one of Redial's logs for a page of the rows between two times, newest first.
type window struct {
	since, until *timestamppb.Timestamp
	pageSize     int32
	pageToken    string
}

// A log is one of Redial's lists that is too long to read whole.
type log[Row logRow] struct {
	request *request
	kind    webhook.IDKind
	fetch   func(window) (rows []Row, next string, err error)
}

// paginateLog is [paginate] for a [log], newest first.
func paginateLog[Row logRow](r *request, kind webhook.IDKind, fetch func(window) ([]Row, string, error), pack func(Row) (any, error)) (answer, error) {
	c, since, until := r.cursor(false), r.since, r.until
	if err := c.check(kind); err != nil {
		return answer{}, err
	}
	at := kind.Time(c.anchor)
	switch {
	case c.ascending && (since == nil || at.After(*since)):
		since = &at
	case !c.ascending && c.anchor != "" && (until == nil || at.Before(*until)):
		until = &at
	}
	l := log[Row]{request: r, kind: kind, fetch: fetch}
	rows := l.newestFirst(since, until)
	switch {
	case since != nil && until != nil && since.After(*until):
		rows = func(func(Row, error) bool) {}
	case c.ascending:
		rows = func(yield func(Row, error) bool) { l.oldestFirst(*since, until, yield) }
	}
	return paginate(r, c, rows, Row.GetId, pack)
}

func (l log[Row]) firstWindow(since, until *time.Time) window {
	// Beside the page, there is the anchor and the row that shows whether the list is done.
	return window{since: timestamp(since), until: timestamp(until), pageSize: int32(max(l.request.limit, defaultLimit) + 2)}
}

func (l log[Row]) newestFirst(since, until *time.Time) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		for w := l.firstWindow(since, until); ; {
			rows, next, err := l.fetch(w)
			if err != nil {
				yield(*new(Row), err)
				return
			}
			for _, row := range rows {
				if !yield(row, nil) {
					return
				}
			}
			if next == "" {
				return
			}
			w.pageToken = next
		}
	}
}

// oldestFirst halves a span until its rows fit on a page, since Redial lists only the newest
// first. It reports whether yield wants more.
func (l log[Row]) oldestFirst(since time.Time, until *time.Time, yield func(Row, error) bool) bool {
	rows, next, err := l.fetch(l.firstWindow(&since, until))
	if err != nil {
		yield(*new(Row), err)
		return false
	}
	if next == "" {
		for _, row := range slices.Backward(rows) {
			if !yield(row, nil) {
				return false
			}
		}
		return true
	}
	newest, oldest := l.kind.Time(rows[0].GetId()), l.kind.Time(rows[len(rows)-1].GetId())
	if newest.After(since) {
		middle := since.Add(oldest.Sub(since) / 2).Truncate(time.Microsecond)
		return l.oldestFirst(since, &middle, yield) && l.oldestFirst(middle.Add(time.Microsecond), &newest, yield)
	}
	// The rows of one microsecond, such as a batch's, cannot be split.
	for row, err := range inOrder(l.request, l.request.cursor(false), l.newestFirst(&since, &newest), Row.GetId) {
		if !yield(row, err) {
			return false
		}
	}
	return true
}

func timestamp(t *time.Time) *timestamppb.Timestamp {
	if t == nil {
		return nil
	}
	return timestamppb.New(*t)
}
