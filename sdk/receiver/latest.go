package receiver

import (
	"cmp"
	"time"
)

// A Latest is a value and the event that set it. Whatever the order in which it is given
// events, and however often, it ends up with the value of the one that occurred last.
// The zero Latest is ready for use. Keep all three fields, as JSON or in columns.
type Latest[T any] struct {
	Value     T         `json:"value"`
	Timestamp time.Time `json:"timestamp,omitzero"`
	EventID   string    `json:"event_id"`
}

// Update takes the value if its event is later than the one kept, and reports whether it
// did. Timestamps are compared to the microsecond, and a tie goes to the greater id.
func (l *Latest[T]) Update(event Event, value T) bool {
	order := cmp.Or(
		cmp.Compare(event.Timestamp.UnixMicro(), l.Timestamp.UnixMicro()),
		cmp.Compare(event.ID, l.EventID),
	)
	if order <= 0 {
		return false
	}
	// PostgreSQL would round any finer digits, and so could store a later microsecond.
	*l = Latest[T]{Value: value, Timestamp: event.Timestamp.Truncate(time.Microsecond), EventID: event.ID}
	return true
}
