package store

// A Stage says where a delivery stands in the queue. Callers of the API see all but the last as pending.
type Stage string

// The stages of a delivery.
const (
	Blocked   Stage = "blocked"   // Another delivery with its ordering key comes first.
	Waiting   Stage = "waiting"   // It waits for a slot for its first attempt.
	Replaying Stage = "replaying" // It is a replay's, and waits for a slot that no other delivery wants.
	Retrying  Stage = "retrying"  // It waits until its retry is due, and then for a slot.
	Admitted  Stage = "admitted"  // It has one of its webhook's slots, and a lease.
	Ended     Stage = "ended"     // It has left the queue for the log.
)
