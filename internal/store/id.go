package store

import (
	"bytes"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// An ID is the 128 bits of an event's, a delivery's or an attempt's id, as the large tables
// store it. IDs sort as their texts do, and so by time.
type ID [16]byte

// MaxID sorts after every id.
var MaxID = ID(bytes.Repeat([]byte{0xFF}, 16))

// NewID returns a fresh id for something made at t.
func NewID(t time.Time) ID { return webhook.NewIDBits(t) }

// IDOf returns the bits of an id, or zero, which no row has, if the text is no id of that kind.
func IDOf(kind webhook.IDKind, text string) ID {
	bits, _ := kind.Bits(text)
	return bits
}

// IDsOf is [IDOf] for each of the texts.
func IDsOf(kind webhook.IDKind, texts []string) []ID {
	return list.Map(texts, func(text string) ID { return IDOf(kind, text) })
}

// Floor returns a bound that sorts after the ids made before t, and before the rest.
func Floor(t time.Time) ID { return webhook.FloorBits(t) }

// Ceiling returns a bound that sorts after the ids made at or before t, and before the rest.
func Ceiling(t time.Time) ID { return Floor(t.Add(time.Nanosecond)) }

// As returns the id as the API shows it.
func (id ID) As(kind webhook.IDKind) string { return kind.Text(id) }

// Time returns the microsecond in which the id was made.
func (id ID) Time() time.Time { return webhook.TimeOfBits(id) }

// Compare orders ids as PostgreSQL does.
func (id ID) Compare(other ID) int { return bytes.Compare(id[:], other[:]) }

// UUIDValue implements [pgtype.UUIDValuer].
func (id ID) UUIDValue() (pgtype.UUID, error) { return pgtype.UUID{Bytes: id, Valid: true}, nil }

// ScanUUID implements [pgtype.UUIDScanner]. NULL gives the zero id.
func (id *ID) ScanUUID(v pgtype.UUID) error {
	*id = v.Bytes
	return nil
}
