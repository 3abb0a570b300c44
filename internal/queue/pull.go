package queue

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/queue/internal/queuedb"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

const (
	// MaxPullBytes bounds the messages of one pull. It is within what gRPC clients take by default.
	MaxPullBytes = 4_000_000
	// messageBytes is what a pulled message is expected to take beside its event's data.
	messageBytes = 1 << 10
)

// A pull is a consumer's demand for deliveries. The lane of a pull webhook admits none
// without one, and all else about the lane is as for any other webhook.
type pull struct {
	lane  int32
	count int32
	reach int32 // How many waiting deliveries to read. Some may be passed over.
	lease time.Duration
	nonce uint64
}

// Pulled is what a pull was given.
type Pulled struct {
	Lease PullLease // Zero if Count is.
	Count int32
	Bytes int // Roughly, of the messages.
}

// Pull admits up to count deliveries under a new lease. The peek must show that there are some.
func (c *Committer) Pull(ctx context.Context, peek Peek, count int32, lease time.Duration) (Pulled, error) {
	count = min(count, peek.Available)
	try := func(reach int32) (Pulled, error) {
		p := &pull{lane: peek.lane, count: count, reach: reach, lease: lease, nonce: rand.Uint64()}
		reply, err := c.submit(ctx, trackFor(int(reach)), request{pull: p, lanes: []int32{p.lane}, weight: int(reach)})
		return reply.pulled, err
	}
	pulled, err := try(count)
	if err != nil || pulled.Count > 0 || peek.inFlight == 0 {
		return pulled, err
	}
	// The first may all be passed over, since their events are in flight. Each of
	// those events can have two more deliveries: a replay's and a resend.
	return try(count + 2*peek.inFlight)
}

// InUse reports whether any delivery is still under a lease.
func (q *Queue) InUse(ctx context.Context, lease PullLease) (bool, error) {
	found, err := query(ctx, q.db.Delivery, (*queuedb.Queries).FindDeliveryUnderLease, lease.ID)
	return len(found) > 0, err
}

// LoadPulled returns the claims of the deliveries that are still under a lease. They have
// their events' data only if withData is set.
func (q *Queue) LoadPulled(ctx context.Context, lease PullLease, withData bool) ([]*Claim, error) {
	rows, err := query(ctx, q.db.Delivery, (*queuedb.Queries).LoadClaims, []int64{lease.ID})
	claims := list.Map(rows, loadedClaim)
	if err != nil || !withData {
		return claims, err
	}
	large := make(map[store.ID]*Claim)
	for _, c := range list.Filter(claims, func(c *Claim) bool { return c.Size > MaxClaimBytes }) {
		large[c.Delivery.EventID] = c
	}
	if len(large) > 0 {
		events, err := query(ctx, q.db.Delivery, (*queuedb.Queries).ListEventData, slices.Collect(maps.Keys(large)))
		if err != nil {
			return nil, err
		}
		for _, e := range events {
			large[e.ID].packed = e.Data
		}
	}
	return claims, errors.Join(list.Map(claims, (*Claim).unpack)...)
}

// LoadLeased returns, by their ids, those of a pull webhook's deliveries that are admitted. The
// claims have only the delivery, and the event's id, type, time and trace.
func (q *Queue) LoadLeased(ctx context.Context, peek Peek, deliveryIDs []string) (map[string]*Claim, error) {
	p := queuedb.ListLeasedDeliveriesParams{IDs: store.IDsOf(webhook.DeliveryID, deliveryIDs), Lane: peek.lane}
	rows, err := query(ctx, q.db.Delivery, (*queuedb.Queries).ListLeasedDeliveries, p)
	claims := make(map[string]*Claim, len(rows))
	for _, row := range rows {
		d := row.Queued
		event := webhook.Event{ID: d.EventID.As(webhook.EventID), Type: d.EventType, OccurredAt: row.OccurredAt, TraceParent: row.TraceParent}
		claims[d.ID.As(webhook.DeliveryID)] = &Claim{Delivery: d, WebhookID: peek.WebhookID, Event: event}
	}
	return claims, err
}

// pullable returns, at most, how many deliveries a pull would be given.
func (l *lane) pullable(now time.Time) int32 {
	return int32(min(l.due(now), int64(l.bucket.Allows(l.room(), now))))
}

// becamePullable reports whether the plan, or the wake-up that it ends, gives the lane
// something for calls that are waiting.
func (l *lane) becamePullable(now time.Time) bool {
	woken := l.row.WakeAt != nil && !l.row.WakeAt.Equal(l.wakeAt)
	return l.row.Pull && l.pullable(now) > 0 && (woken || newLane(l.row).pullable(now) == 0)
}

// expect notes the commit's pulls, before any lane's slots are counted.
func (p *plan) expect(pulls []pull) {
	p.pulls, p.pulled = pulls, make([]Pulled, len(pulls))
	for i, asked := range pulls {
		if l := p.byNumber[asked.lane]; l != nil {
			l.pulls = append(l.pulls, i)
			l.demand += asked.count
			l.lookFurther += asked.reach - asked.count
		}
	}
}

// give puts a candidate under the lease of the first of its lane's pulls that has room for
// it, and reports whether one has.
func (p *plan) give(l *lane, e *entry) bool {
	for _, i := range l.pulls {
		asked, given, bytes := p.pulls[i], &p.pulled[i], e.size+messageBytes
		if given.Count == asked.count || given.Bytes+bytes > MaxPullBytes {
			continue
		}
		if given.Count == 0 {
			given.Lease = pullTerms{asked.nonce, p.now.UnixMicro(), int32(asked.lease.Milliseconds()), l.health.Epoch}.lease()
		}
		given.Count, given.Bytes = given.Count+1, given.Bytes+bytes
		e.LeaseID = given.Lease.ID
		return true
	}
	return false
}

// writePulls gives each new lease the job that ends it, and tells the calls that wait, on
// every node, of the lanes that now have something for them.
func (c *commit) writePulls() {
	for _, given := range c.plan.pulled {
		if given.Count > 0 {
			c.jobs = append(c.jobs, given.Lease.job())
		}
	}
	lanes := list.Filter(c.plan.lanes, func(l *lane) bool { return l.becamePullable(c.now) })
	tellAbout(c, len(lanes), c.sql.AnnouncePullable, list.Map(lanes, (*lane).webhookID))
}
