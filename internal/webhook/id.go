package webhook

import (
	"encoding/binary"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	"github.com/oklog/ulid/v2"
)

// An IDKind is the prefix of an id.
//
// After the prefix comes a ULID whose 80 low bits are the microsecond within the
// millisecond (10), a counter (22) and randomness (48). Ids therefore sort
// exactly by time, and one index on an id serves order, paging and time ranges.
// They are not secrets.
type IDKind string

// The kinds of id.
const (
	WebhookID  IDKind = "whk_"
	EventID    IDKind = "evt_"
	DeliveryID IDKind = "dlv_"
	AttemptID  IDKind = "att_"
	ReplayID   IDKind = "rpl_"
	RecoveryID IDKind = "rcv_"
	KeyID      IDKind = "key_"
	AuditID    IDKind = "aud_"
)

const counterBits = 22

// counter keeps the ids of one microsecond, such as a batch's, in the order made.
var counter atomic.Uint32

// New returns a fresh id for something made at t.
func (k IDKind) New(t time.Time) string { return k.Text(NewIDBits(t)) }

// Floor returns a bound that sorts after the ids made before t, and before the rest.
func (k IDKind) Floor(t time.Time) string { return k.Text(FloorBits(t)) }

// Ceiling returns a bound that sorts after the ids made at or before t, and
// before the rest.
func (k IDKind) Ceiling(t time.Time) string {
	return k.Floor(t.Add(time.Nanosecond))
}

// Matches reports whether id has the form of this kind's ids.
func (k IDKind) Matches(id string) bool {
	_, ok := k.Bits(id)
	return ok
}

// Time returns the microsecond in which one of this kind's ids was made. What is not an id gives the epoch.
func (k IDKind) Time(id string) time.Time {
	bits, _ := k.Bits(id)
	return TimeOfBits(bits)
}

// Text returns the id that has the given bits.
func (k IDKind) Text(bits [16]byte) string {
	var text [ulid.EncodedSize]byte
	_ = ulid.ULID(bits).MarshalTextTo(text[:]) // It fails only on a buffer of another size.
	return string(k) + string(text[:])
}

// Bits is the inverse of [IDKind.Text].
func (k IDKind) Bits(id string) (bits [16]byte, ok bool) {
	rest, ok := strings.CutPrefix(id, string(k))
	parsed, err := ulid.ParseStrict(rest)
	if !ok || err != nil || rest != strings.ToUpper(rest) {
		return bits, false
	}
	return parsed, true
}

// NewIDBits is [IDKind.New] without the text.
func NewIDBits(t time.Time) [16]byte { return pack(t, counter.Add(1)%(1<<counterBits), rand.Uint64()) }

// FloorBits is [IDKind.Floor] without the text.
func FloorBits(t time.Time) (bits [16]byte) {
	if t.Before(time.Unix(0, 0)) {
		return bits
	}
	return pack(t.Add(time.Microsecond-1), 0, 0)
}

// TimeOfBits is [IDKind.Time] without the text.
func TimeOfBits(bits [16]byte) time.Time {
	micros := binary.BigEndian.Uint32(bits[6:]) >> counterBits
	return ulid.ULID(bits).Timestamp().Add(time.Duration(micros) * time.Microsecond).UTC()
}

func pack(t time.Time, count uint32, random uint64) (bits [16]byte) {
	millis, micros := uint64(t.UnixMilli()), uint32(t.Nanosecond()/1000%1000)
	binary.BigEndian.PutUint64(bits[0:], min(millis, ulid.MaxTime())<<16)
	binary.BigEndian.PutUint64(bits[8:], random)
	binary.BigEndian.PutUint32(bits[6:], micros<<counterBits|count)
	return bits
}
