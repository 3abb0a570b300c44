package webhook

import "time"

// Operator is the built-in organization whose webhooks get Redial's own events.
const Operator = "operator"

// What an organization has unless it is given something else.
const (
	DefaultRetention        = 3 * 24 * time.Hour
	defaultOwedRetention    = 30 * 24 * time.Hour
	DefaultDailyReplayQuota = 20
	DefaultMaxWebhooks      = 50
)

// An Organization is one of the operator's customers.
type Organization struct {
	ID                 string
	Position           int64  // Its place in the order of creation.
	ExternalID         string // The operator's id for it in another system. It may be empty.
	Name               string
	OwnerEmails        []string
	Policy             string
	Retention          time.Duration
	OwedRetention      time.Duration // The value in force; see [OwedRetention].
	GivenOwedRetention time.Duration // Zero means the default.
	MaxWebhooks        int32         // The value in force. It limits only the organization's own tokens.
	GivenMaxWebhooks   int32         // Zero means the default.
	DailyReplayQuota   int32
	Metadata           map[string]string
	CreatedAt          time.Time
}

// OwedRetention returns how long an event is kept while a webhook is owed it. A given value
// of zero means the default. A retention below the default asks for quick deletion, so
// nothing is then kept longer unless that is given.
func OwedRetention(retention, given time.Duration) time.Duration {
	if given == 0 && retention >= DefaultRetention {
		given = defaultOwedRetention
	}
	return max(retention, given)
}
