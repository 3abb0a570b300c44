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

// admit gives the locked lanes' free slots to their waiting deliveries. A delivery
// gets a job only with a slot, so a backlog costs other webhooks nothing.
//
// Nothing polls for waiting deliveries. A lane that has some and is not paused
// always has one in flight too, and recording that one's result comes through here.
func (tx *Tx) admit(ctx context.Context) error {
	lanes := slices.DeleteFunc(slices.Collect(maps.Values(tx.lanes)), func(l *Lane) bool { return l.wanted() == 0 })
	if len(lanes) == 0 {
		return nil
	}
	headroom, err := tx.headroom(ctx, lanes)
	if err != nil {
		return err
	}
	p := store.AdmitDeliveriesParams{WithJob: slices.Collect(maps.Keys(tx.withJob))}
	for _, l := range lanes {
		slots := min(l.wanted(), max(headroom[l.locked.OrganizationID], l.guaranteed()))
		headroom[l.locked.OrganizationID] -= slots
		p.WebhookID = append(p.WebhookID, l.locked.WebhookID)
		p.Slots = append(p.Slots, slots)
	}

	admitted, err := tx.AdmitDeliveries(ctx, p)
	if err != nil {
		return err
	}
	for _, d := range admitted {
		tx.lanes[d.WebhookID].count(store.Waiting, -1)
		tx.lanes[d.WebhookID].count(store.Admitted, 1)
		if !tx.withJob[d.ID] {
			tx.Enqueue(jobargs.Deliver{DeliveryID: d.ID, Ticket: d.Ticket})
		}
	}
	return nil
}

// wanted returns how many deliveries the lane would admit if it were alone.
func (l *Lane) wanted() int32 {
	if l.paused() {
		return 0
	}
	return int32(min(int64(max(l.window-l.inFlight, 0)), l.waiting))
}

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
