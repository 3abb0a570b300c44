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
func (k IDKind) New(t time.Time) string {
	return k.format(t, counter.Add(1)%(1<<counterBits), rand.Uint64())
}

// Floor returns a bound that sorts after the ids made before t, and before the rest.
func (k IDKind) Floor(t time.Time) string {
	if t.Before(time.Unix(0, 0)) {
		return string(k)
	}
	return k.format(t.Add(time.Microsecond-1), 0, 0)
}

// Ceiling returns a bound that sorts after the ids made at or before t, and
// before the rest.
func (k IDKind) Ceiling(t time.Time) string {
	return k.Floor(t.Add(time.Nanosecond))
}

// Matches reports whether id has the form of this kind's ids.
func (k IDKind) Matches(id string) bool {
	rest, ok := strings.CutPrefix(id, string(k))
	_, err := ulid.ParseStrict(rest)
	return ok && err == nil
}

// Time returns the microsecond in which one of this kind's ids was made.
func (k IDKind) Time(id string) time.Time {
	parsed, _ := ulid.Parse(strings.TrimPrefix(id, string(k))) // What is not an id gives the epoch.
	micros := binary.BigEndian.Uint32(parsed[6:]) >> counterBits
	return parsed.Timestamp().Add(time.Duration(micros) * time.Microsecond).UTC()
}

func (k IDKind) format(t time.Time, count uint32, random uint64) string {
	millis, micros := uint64(t.UnixMilli()), uint32(t.Nanosecond()/1000%1000)
	var id ulid.ULID
	binary.BigEndian.PutUint64(id[0:], min(millis, ulid.MaxTime())<<16)
	binary.BigEndian.PutUint64(id[8:], random)
	binary.BigEndian.PutUint32(id[6:], micros<<counterBits|count)
	return string(k) + id.String()
}
