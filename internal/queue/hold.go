package queue

import (
	"context"
	"fmt"
	"time"

	"github.com/redial-webhooks/redial/internal/queue/internal/queuedb"
)

// hold keeps the lane from admitting anything. Its receiver will get the backlog through
// the window that a new webhook has.
func (l *lane) hold() {
	l.held, l.window = true, min(l.window, initialWindow)
}

// Reopen runs admission for an organization's lanes after the release of a hold, or for all
// lanes if the organization is empty. It locks even those that seem to have no backlog,
// since a commit that saw the hold may be about to give them one.
func (q *Queue) Reopen(ctx context.Context, organizationID string) error {
	p := queuedb.ListLanesToReopenParams{OrganizationID: organizationID, MaxRows: BatchSize}
	for {
		numbers, err := queuedb.New(q.db.General).ListLanesToReopen(ctx, p)
		if err != nil || len(numbers) == 0 {
			return err
		}
		err = q.Transact(ctx, func(tx *Tx) error {
			lanes, err := tx.sql.LockLanes(ctx, numbers)
			for _, row := range lanes {
				if row.Pending > 0 {
					tx.edit(row.Number, func(*lane, time.Time) {})
				}
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("reopen lanes: %w", err)
		}
		p.After = numbers[len(numbers)-1]
	}
}
