package queue

import (
	"context"
	"time"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/queue/internal/queuedb"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/store/pg"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// MaxClaimBytes is the size up to which a claim comes with its event's data. The view
// redial.claims has the same number.
const MaxClaimBytes = 16 << 10

// A Claim is the delivery under a lease, with what an attempt needs to know of the moment.
type Claim struct {
	Delivery  Delivery
	WebhookID string
	Event     webhook.Event // It has its data only if Size is at most [MaxClaimBytes].
	Size      int
	HasLabels bool // Event has its tags and channels. See [Queue.LoadLabels].

	Revision  int64 // Of the organization's settings. The attempt must use none that are older.
	Paused    bool
	Epoch     int32 // See [webhook.Health].
	ResumedAt time.Time

	Acknowledged    bool // Another delivery of the event to this webhook has succeeded.
	ReplayCancelled bool

	packed []byte // The data as it is stored, until unpack.
}

// unpack is left to the claim's user, so that a commit that many share does not wait for it.
func (c *Claim) unpack() (err error) {
	if c != nil && c.packed != nil {
		c.Event.Data, err = store.Unpack(c.packed, int32(c.Size))
		c.packed = nil
	}
	return err
}

// Load returns the claim under a lease, or nil if no delivery is under it.
func (q *Queue) Load(ctx context.Context, lease *Lease) (*Claim, error) {
	claim, err := q.claims.Do(ctx, lease.ID)
	if err != nil {
		return nil, err
	}
	return claim, claim.unpack()
}

// LoadLabels gives claims their events' tags and channels. A claim is read without them,
// since only some transforms need them.
func (q *Queue) LoadLabels(ctx context.Context, claims []*Claim) error {
	ids := list.Map(claims, func(c *Claim) store.ID { return c.Delivery.EventID })
	rows, err := query(ctx, q.db.Delivery, (*queuedb.Queries).ListEventLabels, ids)
	if err != nil {
		return err
	}
	byEvent := make(map[store.ID]queuedb.ListEventLabelsRow, len(rows))
	for _, row := range rows {
		byEvent[row.ID] = row
	}
	for _, c := range claims {
		row, found := byEvent[c.Delivery.EventID]
		c.Event.Tags, c.Event.Channels, c.HasLabels = row.Tags, row.Channels, true
		// An event that has been erased since its claim was read must not go out with another body.
		c.Event.Withdrawn = c.Event.Withdrawn || !found
	}
	return nil
}

func (q *Queue) loadClaims(ctx context.Context, leaseIDs []int64) ([]*Claim, error) {
	trip := pg.NewTrip(q.db.Delivery)
	sql := queuedb.New(trip)
	pg.Tell(trip, sql.Prepare, "0")
	loaded := pg.Ask(trip, sql.LoadClaims, leaseIDs)
	// No claim may come from restored tables before they have their hold. The check comes last,
	// since the query may have waited for the restore's locks.
	pg.Tell(trip, store.New(trip).ExpectTables, q.db.TablesID())
	if err := trip.Send(ctx); err != nil {
		return nil, err
	}
	rows := loaded.Value
	byLease := make(map[int64]*queuedb.LoadClaimsRow, len(rows))
	for i := range rows {
		byLease[rows[i].Claim.LeaseID] = &rows[i]
	}
	return list.Map(leaseIDs, func(id int64) *Claim {
		if row := byLease[id]; row != nil {
			return loadedClaim(*row)
		}
		return nil
	}), nil
}

func loadedClaim(row queuedb.LoadClaimsRow) *Claim {
	c := claimOf(&row.Claim)
	c.WebhookID, c.Event.OrganizationID, c.Revision = row.WebhookID, row.OrganizationID, row.Revision
	c.Paused, c.Epoch, c.ResumedAt = row.Status == webhook.Paused, row.Epoch, store.Value(row.ResumedAt)
	return c
}

// claimFor returns the claim of a delivery that the commit admits, or nil if its job must load it.
func (c *commit) claimFor(e *entry) *Claim {
	var claim *Claim
	switch {
	case e.read != nil:
		claim = claimOf(e.read)
	case e.published != nil:
		claim = &Claim{Event: e.published.Event, Size: e.size, HasLabels: true}
		if claim.Size > MaxClaimBytes {
			claim.Event.Data = nil
		}
	default:
		return nil
	}
	l := c.plan.byNumber[e.Lane]
	claim.Delivery = e.Delivery
	claim.WebhookID, claim.Event.OrganizationID, claim.Revision = l.webhookID(), l.row.OrganizationID, c.revisions[e.Lane]
	claim.Epoch, claim.ResumedAt = l.health.Epoch, l.health.ResumedAt
	return claim
}

// claimOf leaves out what only the lane can tell.
func claimOf(row *queuedb.Claim) *Claim {
	return &Claim{
		Delivery: deliveryOf(row),
		Event: webhook.Event{
			ID:          row.EventID.As(webhook.EventID),
			Type:        row.EventType,
			OccurredAt:  row.OccurredAt,
			OrderingKey: row.EventOrderingKey,
			TraceParent: row.TraceParent,
			Withdrawn:   row.Withdrawn,
		},
		Size:            int(row.Size),
		Acknowledged:    row.Acknowledged,
		ReplayCancelled: row.ReplayCancelled,
		packed:          row.Data,
	}
}

func deliveryOf(row *queuedb.Claim) Delivery {
	return Delivery{
		ID: row.ID, EventID: row.EventID, Lane: row.Lane, Stage: row.Stage, LeaseID: row.LeaseID, DueAt: row.DueAt, Trigger: row.Trigger,
		AttemptCount: row.AttemptCount, EventType: row.EventType, ReplayID: row.ReplayID, OrderingKey: row.OrderingKey, Position: row.Position,
	}
}
