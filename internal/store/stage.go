package store

// A Stage says where a delivery stands in the queue. Callers of the API see the
// first four as pending.
type Stage string

// The stages of a delivery.
const (
	Blocked  Stage = "blocked"  // An earlier delivery with its ordering key has not ended.
	Waiting  Stage = "waiting"  // It is due, but has neither a slot nor a job.
	Admitted Stage = "admitted" // It holds one of its webhook's slots, and has a job.
	Snoozed  Stage = "snoozed"  // Its job sleeps until the retry is due. It holds no slot.
	Finished Stage = "finished"
)
