// Package operate is how the operator stops events: holds, withdrawals and erasures.
//
// Start at [Operations.Withdraw].
package operate

import (
	"time"

	"github.com/redial-webhooks/redial/internal/queue"
	"github.com/redial-webhooks/redial/internal/store"
)

// Operations is safe for concurrent use.
type Operations struct {
	db    *store.DB
	queue *queue.Queue
	now   func() time.Time
}

// New returns the operations on a queue and its database.
func New(db *store.DB, q *queue.Queue, now func() time.Time) *Operations {
	return &Operations{db: db, queue: q, now: now}
}
