package queue

import (
	"context"
	"time"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/queue/internal/queuedb"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// MaxClaimBytes is the size up to which a claim comes with its event's data.
const MaxClaimBytes = 16 << 10

// A Claim is the delivery under a lease, with what an attempt needs to know of the moment.
type Claim struct {
	Delivery store.Delivery
	// Event has its data only if the delivery is admitted and Size is at most [MaxClaimBytes].
	Event webhook.Event
	Size  int

	Revision  int64 // Of the organization's settings. The attempt must use none that are older.
	Paused    bool
	Epoch     int32 // See [webhook.Health].
	ResumedAt time.Time

	Acknowledged    bool // Another delivery of the event to this webhook has succeeded.
	ReplayCancelled bool
}

// Load returns the claim under a lease, or nil if no delivery is under it.
func (q *Queue) Load(ctx context.Context, lease *Lease) (*Claim, error) {
	return q.claims.Do(ctx, lease.ID)
}

func (q *Queue) loadClaims(ctx context.Context, leaseIDs []int64) ([]*Claim, error) {
	rows, err := query(ctx, q.db.Delivery, (*queuedb.Queries).LoadClaims, queuedb.LoadClaimsParams{MaxBytes: MaxClaimBytes, LeaseIDs: leaseIDs})
	claims := make(map[int64]*Claim, len(rows))
	for _, row := range rows {
		claims[row.Delivery.LeaseID] = newClaim(row)
	}
	return list.Map(leaseIDs, func(id int64) *Claim { return claims[id] }), err
}

func newClaim(row queuedb.LoadClaimsRow) *Claim {
	return &Claim{
		Delivery: store.Delivery(row.Delivery),
		Event: webhook.Event{
			ID:             row.Delivery.EventID,
			OrganizationID: row.OrganizationID,
			Type:           row.Delivery.EventType,
			OccurredAt:     row.OccurredAt,
			Data:           row.Data,
			OrderingKey:    row.OrderingKey,
			TraceParent:    row.TraceParent,
			Withdrawn:      row.Withdrawn,
		},
		Size:            int(row.Size),
		Revision:        row.Revision,
		Paused:          row.Status == webhook.Paused,
		Epoch:           row.Epoch,
		ResumedAt:       store.Value(row.ResumedAt),
		Acknowledged:    row.Acknowledged,
		ReplayCancelled: row.ReplayCancelled,
	}
}
