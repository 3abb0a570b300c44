package webhook

import (
	"bytes"
	"encoding/json"
	"errors"
	"time"
	"unicode/utf8"
)

// MaxDataBytes is the limit on an event's data.
const MaxDataBytes = 1 << 20

// ReservedTypePrefix begins the event types that only Redial may publish.
const ReservedTypePrefix = "redial."

// An Event is something that happened, which an organization's webhooks are told of.
type Event struct {
	ID             string
	OrganizationID string
	Type           string
	OccurredAt     time.Time
	Data           []byte // The publisher's JSON, byte for byte.
	Tags           []string
	Channels       []string
	Problem        string // How the data broke its type's schema. It may quote the data, so it must never be logged.
	IdempotencyKey string
	RequestID      string // Of the call that publishes it. It is not read back.
	OrderingKey    string
	TraceParent    string // The W3C trace context of the call that published the event.
	Withdrawn      bool
	Erased         bool // It is then withdrawn too, and has no data, tags, channels, keys or problem.
	CreatedAt      time.Time
}

// An EventType is an entry in the catalog that customers see.
type EventType struct {
	Name        string
	Position    int64 // The entry's place in the order of creation.
	Description string
	Example     []byte
	Schema      []byte // A JSON Schema for the data, or nil.
	Deprecated  bool
	Hidden      bool // Organizations' own tokens are not shown it.
	CreatedAt   time.Time
	UpdatedAt   time.Time
}

// ParseData checks that an event's data is JSON within the limit. No data means {}.
func ParseData(data []byte) ([]byte, *Error) {
	// A file saved on Windows may begin with a byte order mark, which is no part of its JSON.
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	switch {
	case len(data) == 0:
		return []byte("{}"), nil
	case len(data) > MaxDataBytes:
		return nil, Invalid("data", "is %d bytes, and the limit is 1 MiB (%d bytes); send a reference to large content instead",
			len(data), MaxDataBytes)
	case !utf8.Valid(data):
		return nil, Invalid("data", "is not valid UTF-8; encode it as UTF-8")
	}
	if syntax := JSONSyntaxError(data); syntax != nil {
		return nil, Invalid("data", `must be JSON text, such as {"id":1}: %v at byte %d`, syntax, syntax.Offset)
	}
	return data, nil
}

// JSONSyntaxError returns what is wrong with a JSON text, or nil if nothing is.
func JSONSyntaxError(text []byte) *json.SyntaxError {
	if json.Valid(text) {
		return nil
	}
	syntax, _ := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage)))
	return syntax
}

// TimestampLayout is the form of an event's time in a body. The time must be in UTC.
const TimestampLayout = "2006-01-02T15:04:05.000000Z"

// DataOf returns the data within a body that [Event.Body] has made, without copying it.
func (f BodyFormat) DataOf(body []byte) []byte {
	if f == FormatData {
		return body
	}
	_, data, _ := bytes.Cut(body, []byte(`","data":`))
	return bytes.TrimSuffix(data, []byte("}"))
}

// Body returns what a webhook with no transform is sent, which is the same every time.
func (e Event) Body(format BodyFormat) []byte {
	if format == FormatData {
		return e.Data
	}
	// An encoder would compact and escape the data. No character of a type needs escaping.
	const envelopeBytes = len(`{"type":"","timestamp":"2006-01-02T15:04:05.000000Z","data":}`)
	body := make([]byte, 0, envelopeBytes+len(e.Type)+len(e.Data))
	body = append(body, `{"type":"`...)
	body = append(body, e.Type...)
	body = append(body, `","timestamp":"`...)
	body = e.OccurredAt.UTC().AppendFormat(body, TimestampLayout)
	body = append(body, `","data":`...)
	body = append(body, e.Data...)
	return append(body, '}')
}

// EventErased refuses a call that needs the data of an erased event.
func EventErased(eventID string) error {
	return Errorf(ErrWrongState, "event %s has been erased by its sender, and its data is gone", eventID).Because(ReasonWithdrawn)
}
