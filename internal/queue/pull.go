package queue

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/queue/internal/queuedb"
	"github.com/redial-webhooks/redial/internal/store/pg"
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
	webhookID string
	count     int32
	reach     int32 // How many waiting deliveries to read. Some may be held back.
	lease     time.Duration
	nonce     uint64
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
		p := &pull{webhookID: peek.WebhookID, count: count, reach: reach, lease: lease, nonce: rand.Uint64()}
		reply, err := c.submit(ctx, trackFor(int(reach)), request{pull: p, webhookIDs: []string{p.webhookID}, weight: int(reach)})
		return reply.pulled, err
	}
	pulled, err := try(count)
	if err != nil || pulled.Count > 0 || peek.inFlight == 0 {
		return pulled, err
	}
	// The first in line may all be held back, since their events are in flight. Each of
	// those events can have two more deliveries: a replay's and a resend.
	return try(count + 2*peek.inFlight)
}

// LoadPulled returns the claims of the deliveries that are still under a lease. They have
// their events' data only if withData is set.
func (q *Queue) LoadPulled(ctx context.Context, lease PullLease, withData bool) ([]*Claim, error) {
	maxBytes := int32(-1)
	if withData {
		maxBytes = MaxPullBytes
	}
	rows, err := query(ctx, q.db.Delivery, (*queuedb.Queries).LoadClaims, queuedb.LoadClaimsParams{MaxBytes: maxBytes, LeaseIDs: []int64{lease.ID}})
	return list.Map(rows, newClaim), err
}

// InUse reports whether any delivery is still under a lease.
func (q *Queue) InUse(ctx context.Context, lease PullLease) (bool, error) {
	found, err := query(ctx, q.db.Delivery, (*queuedb.Queries).FindDeliveryUnderLease, lease.ID)
	return len(found) > 0, err
}

// LoadLeased returns, by their ids, those of a webhook's deliveries that are admitted. The
// claims hold only the delivery, and the event's id, type, time and trace.
func (q *Queue) LoadLeased(ctx context.Context, webhookID string, deliveryIDs []string) (map[string]*Claim, error) {
	rows, err := query(ctx, q.db.Delivery, (*queuedb.Queries).ListLeasedDeliveries, queuedb.ListLeasedDeliveriesParams{IDs: deliveryIDs, WebhookID: webhookID})
	claims := make(map[string]*Claim, len(rows))
	for _, row := range rows {
		claims[row.Delivery.ID] = newClaim(queuedb.LoadClaimsRow{Delivery: row.Delivery, OccurredAt: row.OccurredAt, TraceParent: row.TraceParent})
	}
	return claims, err
}

// pullable returns how many deliveries a pull would be given, rate limit aside. A lane
// that has run into that limit has none until its wake-up.
func pullable(status webhook.Status, waiting int64, freeSlots int32, wakeDue bool) int32 {
	if status == webhook.Paused || wakeDue {
		return 0
	}
	return int32(min(waiting, int64(max(freeSlots, 0))))
}

// becamePullable reports whether the plan gives the lane something for calls that are waiting.
func (l *lane) becamePullable() bool {
	return l.row.Pull &&
		pullable(l.row.Status, l.row.Waiting, l.row.MaxInFlight-l.row.InFlight, l.row.WakeAt != nil) == 0 &&
		pullable(l.health.Status, l.waiting, l.maxInFlight-l.inFlight, !l.wakeAt.IsZero()) > 0
}

// expect notes the commit's pulls, before any lane is filled.
func (p *plan) expect(pulls []pull) {
	if len(pulls) == 0 {
		return
	}
	p.pulls, p.pullsOf = pulls, make(map[string][]int)
	p.pulled, p.pullLeases = make([]Pulled, len(pulls)), make(map[string]int64)
	for i, asked := range pulls {
		p.pullsOf[asked.webhookID] = append(p.pullsOf[asked.webhookID], i)
		if l := p.byID[asked.webhookID]; l != nil {
			l.lookFurther += asked.reach - asked.count
		}
	}
}

// demand returns how many deliveries the commit's pulls want of a lane.
func (p *plan) demand(l *lane) (count int32) {
	for _, i := range p.pullsOf[l.id()] {
		count += p.pulls[i].count
	}
	return count
}

// give puts a candidate under the lease of the first of its lane's pulls that has room for
// it, and reports whether one has.
func (p *plan) give(l *lane, c candidate) bool {
	for _, i := range p.pullsOf[l.id()] {
		asked, given, bytes := p.pulls[i], &p.pulled[i], c.size+messageBytes
		if given.Count == asked.count || given.Bytes+bytes > MaxPullBytes {
			continue
		}
		if given.Count == 0 {
			given.Lease = pullTerms{asked.nonce, p.now.UnixMicro(), int32(asked.lease.Milliseconds()), l.health.Epoch}.lease()
		}
		given.Count, given.Bytes = given.Count+1, given.Bytes+bytes
		p.pullLeases[c.id] = given.Lease.ID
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
	lanes := list.Filter(c.plan.lanes, (*lane).becamePullable)
	tellAbout(c, len(lanes), c.sql.AnnouncePullable, list.Map(lanes, (*lane).id))
}

// A Peek is what a look at a lane, without its lock, has found.
type Peek struct {
	WebhookID string
	Found     bool // False if there is no such webhook.
	Pull      bool // Whether it is a pull webhook.
	Paused    bool
	Temporary bool  // Whether it is deleted once nobody pulls.
	Revision  int64 // Of its organization's settings.
	Available int32 // How many deliveries a pull could be given.

	inFlight int32
}

// Peek looks at a lane. Concurrent calls share a query, so a pull that finds nothing costs little.
func (q *Queue) Peek(ctx context.Context, webhookID string) (Peek, error) {
	return q.peeks.Do(ctx, webhookID)
}

func peekAt(ctx context.Context, conn pg.BatchSender, webhookIDs []string) ([]Peek, error) {
	rows, err := query(ctx, conn, (*queuedb.Queries).PeekAtLanes, webhookIDs)
	peeks := make(map[string]Peek, len(rows))
	for _, row := range rows {
		if row.Held {
			row.Waiting = 0 // None of them can be pulled.
		}
		peeks[row.WebhookID] = Peek{
			WebhookID: row.WebhookID,
			Found:     true,
			Pull:      row.Pull,
			Paused:    row.Status == webhook.Paused,
			Temporary: row.Temporary,
			Revision:  row.Revision,
			Available: pullable(row.Status, row.Waiting, row.MaxInFlight-row.InFlight, row.WakeAt != nil),
			inFlight:  row.InFlight,
		}
	}
	return list.Map(webhookIDs, func(id string) Peek { return peeks[id] }), err
}
