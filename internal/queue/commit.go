package queue

import (
	"context"
	"strconv"
	"time"

	"github.com/redial-webhooks/redial/internal/queue/internal/queuedb"
	"github.com/redial-webhooks/redial/internal/queue/jobargs"
	"github.com/redial-webhooks/redial/internal/store/pg"
)

// A commit makes changes to the queue within a transaction. Its user calls read, write and
// end, in that order, and may add queries of its own to the trip before each of the first two.
type commit struct {
	queue *Queue
	now   time.Time
	trip  *pg.Trip
	sql   *queuedb.Queries // Its queries go on the trip.

	snapshot  snapshot
	made      []bool           // For each transition that was asked for, whether it was made.
	revisions map[string]int64 // By organization, for those that are publishing.
	plan      plan
	jobs      []jobargs.Job
	handovers []handover
}

func (q *Queue) newCommit(tx pg.BatchSender, now time.Time) *commit {
	trip := pg.NewTrip(tx)
	return &commit{queue: q, now: now, trip: trip, sql: queuedb.New(trip)}
}

// prepare must come before the queue's other statements. A zero lockTimeout means none.
func (c *commit) prepare(ctx context.Context, lockTimeout time.Duration) {
	c.trip.Add(func() error { return c.sql.Prepare(ctx, strconv.FormatInt(lockTimeout.Milliseconds(), 10)) })
}

// write plans the rest of the changes, and puts the plan on the trip without sending it.
func (c *commit) write(ctx context.Context, edits []edit, additions []Addition) error {
	c.plan = makePlan(c.snapshot, edits, additions)
	c.writeRecords(ctx)
	if err := c.cancelPausedReplays(ctx); err != nil {
		return err
	}
	c.writeDeliveries(ctx)
	if err := c.writeLanes(ctx); err != nil {
		return err
	}
	c.writePulls(ctx)
	return c.writeJobs(ctx)
}

// end must follow the end of the transaction, whatever became of it. It starts the
// attempts of the deliveries that were admitted under the leases of this node's jobs.
func (c *commit) end(committed bool) {
	for _, h := range c.handovers {
		if !committed {
			h.claim = nil // The commit may have been made and its answer lost, so the job looks.
		}
		h.lease.next <- h.claim
	}
	if committed {
		c.queue.inFlight.follow(c.plan.lanes)
	}
}

// readPrepared runs one of the queue's queries outside a commit, in one round trip.
func readPrepared[Row any](ctx context.Context, pool pg.BatchSender, query func(*queuedb.Queries) ([]Row, error)) (rows []Row, err error) {
	trip := pg.NewTrip(pool)
	sql := queuedb.New(trip)
	trip.Add(func() error { return sql.Prepare(ctx, "0") })
	trip.Add(func() (err error) {
		rows, err = query(sql)
		return err
	})
	err = trip.Send(ctx)
	return rows, err
}
