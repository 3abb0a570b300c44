package webhook

import "time"

// A Hold is the operator's stop to all sending, or to one organization's. Events are
// queued meanwhile, which a pause does not do.
type Hold struct {
	OrganizationID string // Empty means all.
	Reason         string // Not for customers.
	CreatedAt      time.Time
}

// PastHolds are the times for which a webhook was held, in order and with no overlap. They
// are remembered for 400 days.
type PastHolds []PastHold

// A PastHold is the time from a hold to its release.
type PastHold struct{ From, Until time.Time }

// ReleasedAt returns when the last of them ended, or the zero time.
func (holds PastHolds) ReleasedAt() time.Time {
	if len(holds) == 0 {
		return time.Time{}
	}
	return holds[len(holds)-1].Until
}

// Unheld returns how much of the time between two moments was under none of them.
func (holds PastHolds) Unheld(from, until time.Time) time.Duration {
	length := until.Sub(from)
	unheld := length
	for _, h := range holds {
		unheld -= max(min(h.Until.Sub(from), length)-max(h.From.Sub(from), 0), 0)
	}
	return unheld
}

// A Stoppage holds what a webhook's own health does not say about why it is sent nothing.
type Stoppage struct {
	HeldSince *time.Time // Nil unless a [Hold] covers the webhook.
	Pause     AuditEntry // Who made a manual pause. It is zero if the audit log does not say.
}

// Holds sums up some of the holds that are in place.
type Holds struct {
	Count  int64
	Oldest time.Time // Zero if Count is.
}
