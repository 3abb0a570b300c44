package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"

	"github.com/redial-webhooks/redial/internal/store"
	"github.com/redial-webhooks/redial/internal/webhook"
)

// A Tx is a transaction that changes webhooks or their deliveries. Its user locks
// the lanes concerned and says what happened. Before it commits, the Tx draws the
// consequences: it stops the replays of lanes that were paused, gives free slots to
// waiting deliveries, saves the lanes and inserts the jobs. No path can forget one.
//
// A locked lane stalls every group that touches it, and so other webhooks too. Slow
// work, such as inserting many rows, therefore comes before [Tx.Lock].
type Tx struct {
	*store.Queries
	Now time.Time

	lanes     map[string]*Lane
	willLock  []string // Lanes that a later step needs, and the first Lock must therefore take.
	jobs      []river.InsertManyParams
	turns     map[turnKey]bool // The ordering keys whose first delivery may have changed.
	spare     map[int64]*move  // By ticket, the moves whose jobs would take on another delivery.
	pastHours store.AddToHoursParams
}

// Transact runs fn in a transaction, and commits if it returns nil.
func (e *Engine) Transact(ctx context.Context, fn func(*Tx) error) error {
	return e.transact(ctx, e.cfg.DB.General, fn)
}

func (e *Engine) transact(ctx context.Context, pool *pgxpool.Pool, fn func(*Tx) error) error {
	return e.cfg.DB.TransactOn(ctx, pool, func(raw pgx.Tx) error {
		tx := &Tx{Queries: store.New(raw), Now: e.cfg.Now(), lanes: map[string]*Lane{}, turns: map[turnKey]bool{}, spare: map[int64]*move{}}
		if err := fn(tx); err != nil {
			return err
		}
		if err := tx.stopPausedReplays(ctx); err != nil {
			return fmt.Errorf("cancel replays: %w", err)
		}
		if err := tx.unblock(ctx); err != nil {
			return fmt.Errorf("unblock deliveries: %w", err)
		}
		if err := tx.admit(ctx); err != nil {
			return fmt.Errorf("admit deliveries: %w", err)
		}
		if err := tx.saveLanes(ctx); err != nil {
			return fmt.Errorf("save lanes: %w", err)
		}
		if len(tx.jobs) == 0 {
			return nil
		}
		// Not InsertManyFastTx: during its COPY, a frozen node would keep its locks.
		if _, err := e.cfg.Jobs.InsertManyTx(ctx, raw, tx.jobs); err != nil {
			return fmt.Errorf("insert jobs: %w", err)
		}
		return nil
	})
}

// Lock locks the lanes of those of the webhooks that exist. To rule out deadlocks,
// a transaction names all its lanes in its first call, after locking any organization.
func (tx *Tx) Lock(ctx context.Context, webhookIDs []string) error {
	webhookIDs = slices.DeleteFunc(distinct(slices.Concat(webhookIDs, tx.willLock)), func(id string) bool { return tx.lanes[id] != nil })
	tx.willLock = nil
	if len(webhookIDs) == 0 {
		return nil
	}
	rows, err := tx.LockLanes(ctx, webhookIDs)
	if err != nil {
		return fmt.Errorf("lock lanes: %w", err)
	}
	for _, row := range rows {
		tx.lanes[row.WebhookID] = newLane(tx, row)
	}
	return nil
}

// LockOne is [Tx.Lock] for one webhook, which must exist.
func (tx *Tx) LockOne(ctx context.Context, webhookID string) (*Lane, error) {
	if err := tx.Lock(ctx, []string{webhookID}); err != nil {
		return nil, err
	}
	if lane := tx.lanes[webhookID]; lane != nil {
		return lane, nil
	}
	return nil, webhook.NotFound("webhook", webhookID)
}

// Enqueue inserts a job as part of the transaction.
func (tx *Tx) Enqueue(job river.JobArgs) {
	tx.jobs = append(tx.jobs, river.InsertManyParams{Args: job})
}

// distinct returns the values without repeats, in their first order.
func distinct[T comparable](values []T) []T {
	seen := make(map[T]bool)
	var kept []T
	for _, value := range values {
		if !seen[value] {
			seen[value] = true
			kept = append(kept, value)
		}
	}
	return kept
}

func each[In, Out any](values []In, convert func(In) Out) []Out {
	converted := make([]Out, len(values))
	for i, value := range values {
		converted[i] = convert(value)
	}
	return converted
}
