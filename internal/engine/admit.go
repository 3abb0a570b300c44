package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/redial-webhooks/redial/internal/jobargs"
	"github.com/redial-webhooks/redial/internal/store"
)

// organizationCap is how many requests one organization may have in flight, so
// that many hanging webhooks cannot do what one cannot. It is soft: it is read
// without a lock, and every webhook may always have one.
const organizationCap = 256

// ticketsPerJob is how many of the deliveries that are admitted together share a job.
// More would save little, and one node would get them all.
const ticketsPerJob = 32

// A turnKey is an ordering key within its webhook.
type turnKey struct{ webhookID, orderingKey string }

// unblock lets the first delivery of each ordering key join those that wait for a slot.
// Checking the order at admission instead would mean reading past every blocked one.
func (tx *Tx) unblock(ctx context.Context) error {
	if len(tx.turns) == 0 {
		return nil
	}
	var webhookIDs, orderingKeys []string
	for turn := range tx.turns {
		webhookIDs, orderingKeys = append(webhookIDs, turn.webhookID), append(orderingKeys, turn.orderingKey)
	}
	unblocked, err := tx.UnblockDeliveries(ctx, webhookIDs, orderingKeys)
	for _, d := range unblocked {
		tx.lanes[d.WebhookID].shift(store.Blocked, store.Waiting, store.Value(d.NextAttemptAt))
	}
	return err
}

// admit gives the locked lanes' free slots to their waiting deliveries. A delivery
// gets a job only with a slot, so a backlog costs other webhooks nothing.
//
// Nothing polls for waiting deliveries. A lane that has some and is not paused always
// has one in flight or a wake-up due, and either of those comes through here.
func (tx *Tx) admit(ctx context.Context) error {
	p, err := tx.allotSlots(ctx)
	if err != nil {
		return err
	}
	var admitted []store.AdmitDeliveriesRow
	if len(p.Slots) > 0 {
		p.SpareTickets = slices.Collect(maps.Keys(tx.spare))
		if admitted, err = tx.AdmitDeliveries(ctx, p); err != nil {
			return err
		}
	}
	var issued []int64
	for _, d := range admitted {
		l := tx.lanes[d.WebhookID]
		l.shift(store.Waiting, store.Admitted, store.Value(d.NextAttemptAt))
		l.bucket = l.bucket.Take(1, tx.Now)
		if m := tx.spare[d.Ticket]; m != nil {
			m.tookAnother = true
		} else {
			issued = append(issued, d.Ticket)
		}
	}
	for tickets := range slices.Chunk(issued, ticketsPerJob) {
		tx.Enqueue(jobargs.Deliver{Tickets: tickets})
	}

	for id, l := range tx.lanes {
		if l.room() > 0 && l.wanted() == 0 && l.wakeAt.IsZero() {
			l.wakeAt = l.bucket.NextAt()
			tx.Enqueue(jobargs.Wake{WebhookID: id, At: l.wakeAt})
		}
	}
	return nil
}

// allotSlots says how many deliveries each lane admits.
func (tx *Tx) allotSlots(ctx context.Context) (p store.AdmitDeliveriesParams, err error) {
	lanes := slices.DeleteFunc(slices.Collect(maps.Values(tx.lanes)), func(l *Lane) bool { return l.wanted() == 0 })
	headroom, err := tx.headroom(ctx, lanes)
	if err != nil {
		return p, err
	}
	for _, l := range lanes {
		if slots := min(l.wanted(), max(headroom[l.locked.OrganizationID], l.guaranteed())); slots > 0 {
			headroom[l.locked.OrganizationID] -= slots
			p.WebhookID, p.Slots, p.Front = append(p.WebhookID, l.locked.WebhookID), append(p.Slots, slots), append(p.Front, l.front)
		}
	}
	return p, nil
}

// room returns how many of the lane's waiting deliveries its window has room for.
func (l *Lane) room() int32 {
	if l.paused() {
		return 0
	}
	return int32(min(int64(max(l.window-l.inFlight, 0)), l.waiting))
}

// wanted returns how many of those its rate limit allows too.
func (l *Lane) wanted() int32 { return l.bucket.Allows(l.room(), l.tx.Now) }

// guaranteed returns how many it may admit however busy its organization is.
func (l *Lane) guaranteed() int32 { return max(1-l.inFlight, 0) }

// headroom returns how far below the cap the lanes' organizations are. It leaves
// out those for which that makes no difference.
func (tx *Tx) headroom(ctx context.Context, lanes []*Lane) (map[string]int32, error) {
	var organizations []string
	for _, l := range lanes {
		if l.wanted() > l.guaranteed() {
			organizations = append(organizations, l.locked.OrganizationID)
		}
	}
	headroom := make(map[string]int32)
	if len(organizations) == 0 {
		return headroom, nil
	}
	rows, err := tx.CountInFlight(ctx, distinct(organizations))
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		headroom[row.OrganizationID] = organizationCap - int32(row.InFlight)
	}
	// The slots that this transaction has freed are not saved yet.
	for _, l := range tx.lanes {
		headroom[l.locked.OrganizationID] += l.locked.InFlight - l.inFlight
	}
	return headroom, nil
}
