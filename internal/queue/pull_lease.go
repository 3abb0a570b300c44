package queue

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"strings"
	"time"

	"github.com/redial-webhooks/redial/internal/queue/jobargs"
)

// A PullLease is the lease that all the deliveries of one pull are under. Their attempts
// begin at Start, and last until the consumer settles them, or until End.
//
// No table holds these terms. They travel in each ack id, and the lease's id, which the
// deliveries' rows hold, is their digest. An altered ack id therefore names no delivery.
type PullLease struct {
	ID         int64
	Start, End time.Time
	Epoch      int32 // The webhook's, at Start.

	encoded string
}

// pullTerms is a [PullLease] as an ack id carries it.
type pullTerms struct {
	Nonce       uint64
	StartMicros int64
	Millis      int32
	Epoch       int32
}

func (t pullTerms) lease() PullLease {
	packed, _ := binary.Append(nil, binary.BigEndian, t) // Its fields have fixed sizes.
	digest, start := sha256.Sum256(packed), time.UnixMicro(t.StartMicros).UTC()
	return PullLease{
		ID:      1<<62 | int64(binary.BigEndian.Uint64(digest[:])>>2), // The ids of leases are positive.
		Start:   start,
		End:     start.Add(time.Duration(t.Millis) * time.Millisecond),
		Epoch:   t.Epoch,
		encoded: base64.RawURLEncoding.EncodeToString(packed),
	}
}

// AckID names one of the deliveries under the lease.
func (l PullLease) AckID(deliveryID string) string { return deliveryID + "." + l.encoded }

// ParseAckID is the inverse of [PullLease.AckID].
func ParseAckID(ackID string) (_ PullLease, deliveryID string, ok bool) {
	deliveryID, encoded, _ := strings.Cut(ackID, ".")
	var terms pullTerms
	packed, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil {
		return PullLease{}, "", false
	}
	if n, err := binary.Decode(packed, binary.BigEndian, &terms); err != nil || n != len(packed) {
		return PullLease{}, "", false
	}
	return terms.lease(), deliveryID, true
}

func (l PullLease) job() jobargs.EndLease {
	return jobargs.EndLease{LeaseIDs: [1]int64{l.ID}, Start: l.Start, At: l.End, Epoch: l.Epoch}
}

// LeaseOf returns the lease that a job is to end. It makes no ack ids.
func LeaseOf(job jobargs.EndLease) PullLease {
	return PullLease{ID: job.LeaseIDs[0], Start: job.Start, End: job.At, Epoch: job.Epoch}
}
