package queue

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/redial-webhooks/redial/internal/list"
	"github.com/redial-webhooks/redial/internal/queue/internal/queuedb"
	"github.com/redial-webhooks/redial/internal/queue/jobargs"
	"github.com/redial-webhooks/redial/internal/store"
)

// Repair gives new jobs to the work whose jobs are gone, whatever the reason, and returns
// how many deliveries, lanes and replays it repaired. Every node may call it.
func (q *Queue) Repair(ctx context.Context) (repaired int, err error) {
	floor, err := q.leaseFloor(ctx)
	if err != nil {
		return 0, err
	}
	var errs []error
	add := func(n int, err error) { repaired, errs = repaired+n, append(errs, err) }
	add(q.repairDeliveries(ctx, floor))
	if floor != 0 {
		add(q.repairSlots(ctx, floor))
	}
	add(q.repairLanes(ctx))
	add(q.repairJobs(ctx))
	return repaired, errors.Join(errs...)
}

// leaseFloor returns an id below the leases of all admitted deliveries. That is usually 0:
// retries snooze under negative leases, so that a search for admitted deliveries need not
// read them all. But a node of schema 2 also admits deliveries under those leases. So if the
// positive leases do not account for every lane's slots, all leases must be read.
func (q *Queue) leaseFloor(ctx context.Context) (int64, error) {
	miscounted, err := queuedb.New(q.db.General).ListMiscountedLanes(ctx, 0)
	if err != nil || len(miscounted) == 0 {
		return 0, err
	}
	return math.MinInt64, nil
}

func (q *Queue) repairDeliveries(ctx context.Context, leaseFloor int64) (int, error) {
	renew := func(d store.Delivery) Transition {
		t := Requeue(d)
		if d.Stage == store.Snoozed {
			t.to = store.Snoozed // With a new lease, and so a new job.
		}
		return t
	}
	return q.ApplyToAll(ctx, renew, func() ([]store.Delivery, error) {
		// The search is costly, so its batches are large.
		rows, err := queuedb.New(q.db.General).ListDeliveriesWithoutJobs(ctx, queuedb.ListDeliveriesWithoutJobsParams{
			Now: q.now(), LeaseFloor: leaseFloor, MaxRows: 8 * BatchSize,
		})
		return deliveries(rows), err
	})
}

// repairSlots frees the slots that no delivery holds.
func (q *Queue) repairSlots(ctx context.Context, leaseFloor int64) (repaired int, err error) {
	suspects, err := queuedb.New(q.db.General).ListMiscountedLanes(ctx, leaseFloor)
	if err != nil || len(suspects) == 0 {
		return 0, err
	}
	webhookIDs := list.Map(suspects, func(row queuedb.ListMiscountedLanesRow) string { return row.WebhookID })
	err = q.Transact(ctx, func(tx *Tx) error {
		if err := tx.Lock(ctx, webhookIDs); err != nil {
			return err
		}
		// Counted again under the locks, since another node may have just repaired them.
		rows, err := tx.sql.ListMiscountedLanes(ctx, leaseFloor)
		for _, row := range rows {
			if slices.Contains(webhookIDs, row.WebhookID) {
				repaired++
				tx.edit(row.WebhookID, func(l *lane, _ time.Time) { l.count(store.Admitted, row.Uncounted) })
			}
		}
		return err
	})
	return countIfDone(repaired, err)
}

// repairLanes runs admission for the lanes for which nothing else would.
func (q *Queue) repairLanes(ctx context.Context) (int, error) {
	stalled, err := queuedb.New(q.db.General).ListStalledLanes(ctx)
	if err != nil || len(stalled) == 0 {
		return 0, err
	}
	return countIfDone(len(stalled), q.Transact(ctx, func(tx *Tx) error {
		for _, id := range stalled {
			tx.edit(id, func(l *lane, _ time.Time) { l.wakeAt = time.Time{} })
		}
		return nil
	}))
}

// repairJobs inserts the missing jobs that start replays and unblock lanes.
func (q *Queue) repairJobs(ctx context.Context) (int, error) {
	sql := queuedb.New(q.db.General)
	replayIDs, err := sql.ListReplaysWithoutJobs(ctx)
	if err != nil {
		return 0, fmt.Errorf("list replays: %w", err)
	}
	webhookIDs, err := sql.ListLanesToUnblock(ctx)
	missing := len(replayIDs) + len(webhookIDs)
	if err != nil || missing == 0 {
		return 0, err
	}
	return countIfDone(missing, q.Transact(ctx, func(tx *Tx) error {
		for _, id := range replayIDs {
			tx.Enqueue(jobargs.Replay{ReplayID: id})
		}
		for _, id := range webhookIDs {
			tx.Enqueue(jobargs.Unblock{WebhookID: id})
		}
		return nil
	}))
}

func countIfDone(n int, err error) (int, error) {
	if err != nil {
		return 0, err
	}
	return n, nil
}
