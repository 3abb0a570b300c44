package queue

import (
	"slices"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/queue/internal/queuedb"
	"github.com/redial-webhooks/redial/internal/queue/jobargs"
	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/store/pg"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A handover gives a delivery to a job that is already running on this node.
type handover struct {
	lease *Lease
	claim *Claim // Nil if the job must load it.
}

// writeDeliveries writes the plan's inserts and advances, and finds each admitted
// delivery a lease: its pull's, or that of an idle job on this node, or else a new job's.
func (c *commit) writeDeliveries() {
	var newLeaseIDs []int64
	leaseFor := func(id string, stage store.Stage, claim func(leaseID int64) *Claim) int64 {
		if pullLeaseID, pulled := c.plan.pullLeases[id]; pulled || stage != store.Admitted {
			return pullLeaseID
		}
		if lease := c.queue.leases.takeIdle(); lease != nil {
			c.handovers = append(c.handovers, handover{lease, claim(lease.ID)})
			return lease.ID
		}
		newLeaseIDs = append(newLeaseIDs, c.queue.leases.newID())
		return newLeaseIDs[len(newLeaseIDs)-1]
	}

	if advances := c.plan.advances; len(advances) > 0 {
		p := queuedb.AdvanceDeliveriesParams{
			ID:      list.Map(advances, func(a advance) string { return a.id }),
			Stage:   list.Map(advances, func(a advance) string { return string(a.stage) }),
			LeaseID: list.Map(advances, func(a advance) int64 { return leaseFor(a.id, a.stage, func(int64) *Claim { return nil }) }),
		}
		pg.Tell(c.trip, c.sql.AdvanceDeliveries, p)
	}
	if inserts := c.plan.inserts; len(inserts) > 0 {
		p := queuedb.InsertDeliveriesParams{
			Now:         c.now,
			ID:          list.Map(inserts, func(i insert) string { return i.ID }),
			WebhookID:   list.Map(inserts, func(i insert) string { return i.WebhookID }),
			EventID:     list.Map(inserts, func(i insert) string { return i.Event.ID }),
			EventType:   list.Map(inserts, func(i insert) string { return i.Event.Type }),
			Trigger:     list.Map(inserts, func(i insert) string { return string(i.Trigger) }),
			ReplayID:    list.Map(inserts, func(i insert) string { return i.ReplayID }),
			OrderingKey: list.Map(inserts, func(i insert) string { return i.OrderingKey }),
			Stage:       list.Map(inserts, func(i insert) string { return string(i.stage) }),
			LeaseID: list.Map(inserts, func(i insert) int64 {
				return leaseFor(i.ID, i.stage, func(leaseID int64) *Claim { return c.claimOf(i.Addition, leaseID) })
			}),
		}
		pg.Tell(c.trip, c.sql.InsertDeliveries, p)
	}

	// A new job gets a full set of leases, so that later commits find idle ones.
	for len(newLeaseIDs)%LeasesPerJob != 0 {
		newLeaseIDs = append(newLeaseIDs, c.queue.leases.newID())
	}
	for ids := range slices.Chunk(newLeaseIDs, LeasesPerJob) {
		c.jobs = append(c.jobs, jobargs.Deliver{LeaseIDs: ids})
	}
}

// claimOf spares a job the loading of a delivery whose event this commit stores.
func (c *commit) claimOf(a Addition, leaseID int64) *Claim {
	if a.Trigger != webhook.TriggerPublish {
		return nil
	}
	claim := &Claim{
		Delivery: a.Delivery(c.now),
		Event:    *a.Event,
		Size:     len(a.Event.Data),
		Revision: c.revisions[a.Event.OrganizationID],
		Epoch:    c.plan.byID[a.WebhookID].health.Epoch,
	}
	claim.Delivery.Stage, claim.Delivery.LeaseID = store.Admitted, leaseID
	if claim.Size > MaxClaimBytes {
		claim.Event.Data = nil
	}
	return claim
}
