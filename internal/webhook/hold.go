package webhook

import "time"

// A Hold is the operator's stop to all sending, or to one organization's. Events are
// queued meanwhile, which a pause does not do.
type Hold struct {
	OrganizationID string // Empty means all.
	Reason         string // Not for customers.
	CreatedAt      time.Time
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
