package webhook

import "time"

// Operator is the built-in organization whose webhooks get Redial's own events.
const Operator = "operator"

// What an organization has unless it is given something else.
const (
	DefaultRetention        = 3 * 24 * time.Hour
	DefaultDailyReplayQuota = 20
)

// An Organization is one of the operator's customers.
type Organization struct {
	ID               string
	Position         int64 // Its place in the order of creation.
	Name             string
	OwnerEmails      []string
	Policy           string
	Retention        time.Duration
	DailyReplayQuota int32
	Metadata         map[string]string
	CreatedAt        time.Time
}
