package queue

import (
	"slices"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/queue/internal/queuedb"
	"github.com/redial-webhooks/redial/internal/queue/jobargs"
	"github.com/redial-webhooks/redial/internal/store"
)

// A handover gives a delivery to a job that is already running on this node.
type handover struct {
	lease *Lease
	claim *Claim // Nil if the job must load it.
}

// writeDeliveries writes the plan's advances and inserts.
func (c *commit) writeDeliveries() {
	advances, inserts := c.plan.advances, c.plan.inserts
	c.giveLeases(advances, inserts)
	tellAbout(c, len(advances), c.sql.AdvanceDeliveries, queuedb.AdvanceDeliveriesParams{
		ID:        list.Map(advances, func(e *entry) store.ID { return e.ID }),
		Stage:     list.Map(advances, func(e *entry) string { return string(e.Stage) }),
		LeaseID:   list.Map(advances, func(e *entry) int64 { return e.LeaseID }),
		Lane:      list.Map(advances, func(e *entry) int32 { return e.Lane }),
		SeenStage: list.Map(advances, func(e *entry) string { return string(e.stored) }),
		Overtaken: list.Map(advances, func(e *entry) bool { return e.Overtaken }),
	})
	tellAbout(c, len(inserts), c.sql.InsertDeliveries, queuedb.InsertDeliveriesParams{
		Now:         c.now,
		ID:          list.Map(inserts, func(e *entry) store.ID { return e.ID }),
		EventID:     list.Map(inserts, func(e *entry) store.ID { return e.EventID }),
		LeaseID:     list.Map(inserts, func(e *entry) int64 { return e.LeaseID }),
		Position:    list.Map(inserts, func(e *entry) int64 { return e.Position }),
		Lane:        list.Map(inserts, func(e *entry) int32 { return e.Lane }),
		Stage:       list.Map(inserts, func(e *entry) string { return string(e.Stage) }),
		Trigger:     list.Map(inserts, func(e *entry) string { return string(e.Trigger) }),
		EventType:   list.Map(inserts, func(e *entry) string { return e.EventType }),
		ReplayID:    list.Map(inserts, func(e *entry) string { return e.ReplayID }),
		OrderingKey: list.Map(inserts, func(e *entry) string { return e.OrderingKey }),
	})
}

// giveLeases finds a lease for each admitted delivery that no pull has taken: that of an
// idle job on this node, or else a new job's.
func (c *commit) giveLeases(lists ...[]*entry) {
	var newLeaseIDs []int64
	for _, e := range slices.Concat(lists...) {
		if e.Stage != store.Admitted || e.LeaseID != 0 {
			continue
		}
		if lease := c.queue.leases.takeIdle(); lease != nil {
			e.LeaseID = lease.ID
			c.handovers = append(c.handovers, handover{lease, c.claimFor(e)})
		} else {
			e.LeaseID = c.queue.leases.newID()
			newLeaseIDs = append(newLeaseIDs, e.LeaseID)
		}
	}
	// A new job gets a full set of leases, so that later commits find idle ones.
	for len(newLeaseIDs)%LeasesPerJob != 0 {
		newLeaseIDs = append(newLeaseIDs, c.queue.leases.newID())
	}
	for ids := range slices.Chunk(newLeaseIDs, LeasesPerJob) {
		c.jobs = append(c.jobs, jobargs.Deliver{LeaseIDs: ids})
	}
}
